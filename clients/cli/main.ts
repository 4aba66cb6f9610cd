#!/usr/bin/env -S node --
// The netclode command. Without the `--` above, Node would itself act on an --env-file among the arguments.
import { createProgram } from "./program.js";
import { runProgram } from "./run-program.js";

await runProgram(createProgram());
