// The client with which a program inside a session calls that session's agent. It needs no token.
import { realpath } from "node:fs/promises";
import { fileError } from "#lib/host/file-error.js";
import { TerminalService } from "#proto/netclode/v1/terminal_pb.js";
import { Jobs } from "../jobs.js";
import type { TerminalOptions } from "../terminals.js";
import { Rpc, type WaitListener } from "../transport/rpc.js";
import { NodeTransport } from "./transport/node-transport.js";

/** @internal */
export class OwnSession {
  /** Its methods ignore the session that they are given. */
  readonly jobs: Jobs;
  private readonly transport: NodeTransport;
  private readonly rpc: Rpc;

  constructor(socket: string, onWait: WaitListener) {
    this.transport = new NodeTransport({
      label: "this session's agent",
      advice: "Pause and resume the session to restart it.",
      async locate() {
        // The path may be a link, and itself too long to connect to.
        const socketPath = await realpath(socket).catch((error: unknown) => {
          throw fileError("reach this session's agent at", socket, error);
        });
        return { url: "http://agent", token: "", socketPath };
      },
      close: () => {},
    });
    this.rpc = new Rpc(this.transport, onWait);
    this.jobs = new Jobs(this.rpc, async () => "");
  }

  async notify(message: string, options: TerminalOptions): Promise<void> {
    await this.rpc.call(TerminalService.method.notify, { terminal: options.terminal, message }, options);
  }

  close(): void {
    this.transport.close();
  }
}
