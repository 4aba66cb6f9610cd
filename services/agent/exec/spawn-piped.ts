// Starts a process whose standard streams are real pipes.
//
// Node gives a child sockets, which Linux cannot open by name, so `echo x >/dev/stderr` would fail. Node has no
// pipe() either: a short-lived shell makes the pipes, and the agent opens their ends through /proc.
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { type Command, SHELL } from "../processes/launcher.js";

const { O_RDONLY, O_WRONLY } = constants;
/** Opens three pipes, prints a line when they are ready, and holds them until its stdin closes. */
const HOLD_PIPES = "exec 3< <(:) 4< <(:) 5< <(:); wait; echo; read";

export interface PipedProcess {
  pid: number;
  child: ChildProcess;
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

interface Pipe {
  read: number;
  write: number;
}

export interface PipedOptions extends SpawnOptions {
  /** Sends the errors through `stdout`, which keeps the two in order. Without real pipes, they stay on `stderr`. */
  mergesErrors?: boolean;
}

/** The process leads a Unix session of its own. */
export async function spawnPiped(
  [program, ...args]: Command,
  { mergesErrors, ...options }: PipedOptions,
): Promise<PipedProcess> {
  const [input, output, errors] = process.platform === "linux" ? await makePipes() : [];
  if (!input || !output || !errors) {
    const child = spawn(program, args, { ...options, detached: true, stdio: "pipe" });
    return { pid: await pidOf(child), child, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr };
  }
  const childEnds = [input.read, output.write, errors.write];
  try {
    const stdio = mergesErrors ? [input.read, output.write, output.write] : childEnds;
    const child = spawn(program, args, { ...options, detached: true, stdio });
    return {
      pid: await pidOf(child),
      child,
      stdin: new Socket({ fd: input.write, readable: false, writable: true }),
      stdout: new Socket({ fd: output.read, readable: true, writable: false }),
      stderr: new Socket({ fd: errors.read, readable: true, writable: false }),
    };
  } catch (error) {
    for (const fd of [input.write, output.read, errors.read]) closeSync(fd);
    throw error;
  } finally {
    for (const fd of childEnds) closeSync(fd);
  }
}

async function pidOf(child: ChildProcess): Promise<number> {
  await once(child, "spawn");
  return child.pid as number;
}

/** Three pipes, or none where /proc does not allow it. */
async function makePipes(): Promise<Pipe[]> {
  const holder = spawn(SHELL, ["--norc", "-pc", HOLD_PIPES], { env: {}, stdio: ["pipe", "pipe", "ignore"] });
  const opened: number[] = [];
  const open = (fd: number, flags: number): number => {
    const own = openSync(`/proc/${holder.pid}/fd/${fd}`, flags);
    opened.push(own);
    return own;
  };
  try {
    await pidOf(holder);
    await once(holder.stdout, "readable");
    return [3, 4, 5].map((fd) => ({ write: open(fd, O_WRONLY), read: open(fd, O_RDONLY) }));
  } catch {
    for (const fd of opened) closeSync(fd);
    return [];
  } finally {
    holder.stdin?.destroy();
    holder.stdout?.destroy();
  }
}
