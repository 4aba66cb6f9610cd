#!/usr/bin/env node
// The netclode command.
import { createProgram } from "./program.js";
import { runProgram } from "./run-program.js";

await runProgram(createProgram());
