// A coding agent's side of `netclode mcp`: the MCP SDK's own client, connected to the built CLI.
import { Client, type ClientOptions } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished } from "vitest";
import type { User } from "./user.js";

export class McpAgent {
  private constructor(
    readonly client: Client,
    private readonly protocolErrors: Error[],
  ) {}

  /** Starts `netclode mcp FLAGS`. The caller closes it. */
  static async start(user: User, flags: string[] = [], options: ClientOptions = {}) {
    const [command, script] = user.cli;
    const transport = new StdioClientTransport({
      command,
      args: [script, "mcp", ...flags],
      env: user.env,
      stderr: "ignore",
    });
    const client = new Client({ name: "test", version: "1" }, options);
    const protocolErrors: Error[] = [];
    client.onerror = (error) => protocolErrors.push(error);
    await client.connect(transport);
    // From now on, the client checks each result against its tool's output schema.
    await client.listTools();
    return new McpAgent(client, protocolErrors);
  }

  /** Like `start`, but it is closed when the test ends. */
  static async forTest(user: User, flags?: string[], options?: ClientOptions) {
    const agent = await McpAgent.start(user, flags, options);
    onTestFinished(() => agent.close());
    return agent;
  }

  /** Calls a tool that must succeed, and returns its result. */
  async call(name: string, input = {}, options = {}) {
    const { isError, content, structuredContent } = await this.client.callTool({ name, arguments: input }, options);
    expect(isError, `${name}: ${content[0].text}`).toBeFalsy();
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  }

  /** Calls a tool that must fail, and returns what the model is told. */
  async refusal(name: string, input = {}): Promise<string> {
    const { isError, content } = await this.client.callTool({ name, arguments: input });
    expect(isError, `${name}: ${content[0].text}`).toBe(true);
    return content[0].text;
  }

  /** The names of the sessions that it reaches. */
  async reached() {
    return (await this.call("list_sessions")).sessions.map(({ name }) => name);
  }

  async close() {
    await this.client.close();
    expect(this.protocolErrors).toEqual([]);
  }
}
