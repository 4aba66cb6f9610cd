#!/usr/bin/env -S node --
// The netclode command. Without the `--` above, Node would itself act on an --env-file among the arguments.
import { compileEarly } from "#lib/rpc/node/compile-early.js";
import { createProgram } from "./program.js";
import { runProgram } from "./run-program.js";

compileEarly();
await runProgram(createProgram());
