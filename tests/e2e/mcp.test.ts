// `netclode mcp` on the local backend, and what needs no cluster: its flags, its protocol, and how it starts and ends.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";
import { mcpSuite } from "../suites/mcp.js";
import { ownLocalHost, useLocalHost } from "../support/local-host.js";
import { McpAgent } from "../support/mcp-agent.js";

const host = useLocalHost({ NETCLODE_AUTO_SNAPSHOTS: "0" });

mcpSuite(() => host);

test("the user's flags decide which other sessions it reaches, and what new ones get", async () => {
  const client = host.client();
  await host.session({ name: "base", env: { INHERITED: "yes" } });
  await client.secrets.set("API_KEY", "the-real-value", { hosts: ["api.example.com"] });
  const flags = "--session base --session absent --fork base --secret API_KEY --allow none --max-sessions 1";
  const [agent, wide] = await Promise.all([
    McpAgent.forTest(host, flags.split(" ")),
    McpAgent.forTest(host, ["--all-sessions"], { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  ]);
  expect(await agent.call("list_sessions")).toMatchObject({
    sessions: [{ name: "base" }],
    warnings: [expect.stringContaining("--session absent")],
  });

  for (const choice of [{ secret: ["API_KEY"] }, { allow: ["*"] }, { from: "." }, { fork: "base" }]) {
    expect(await agent.refusal("create_session", choice)).toMatch(/Unrecognized key/);
  }
  const both = await Promise.all([1, 2].map(() => agent.client.callTool({ name: "create_session", arguments: {} })));
  expect(both.filter(({ isError }) => isError)).toHaveLength(1);
  const { id, name, fenced } = both.find(({ isError }) => !isError).structuredContent.session;
  host.deleteLater(id);
  expect(fenced).toBe(true);
  const { stdout } = await agent.call("exec", { session: id, command: 'echo "$INHERITED $API_KEY"' });
  expect(stdout).toMatch(/^yes \S+\n$/);
  expect(stdout).not.toContain("the-real-value");
  expect(await wide.reached()).toEqual(["base", name]);

  // A tool that is marked as read-only starts nothing.
  await wide.call("pause_session", { session: "base" });
  expect(await agent.refusal("read_file", { session: "base", path: "a" })).toContain("Call resume_session");
  expect(await agent.call("resume_session", { session: "base" })).toMatchObject({ session: { status: "ready" } });
});

test("a session that could read the user's files is refused, unless the user allows that", async () => {
  const plain = ownLocalHost({ NETCLODE_ISOLATION: "off" });
  const [agent, allowed] = await Promise.all([
    McpAgent.forTest(plain),
    McpAgent.forTest(plain, ["--allow-unisolated"]),
  ]);
  expect(await agent.refusal("create_session")).toMatch(/is not isolated.*--allow-unisolated.*\n.*deleted again/);
  expect(await plain.client().sessions.list()).toEqual([]);
  expect(await allowed.call("create_session")).toMatchObject({ session: { status: "ready" } });
});

test("it starts without its control plane, lists its tools with their marks, and recovers", async () => {
  const { proxy, user } = await host.behindProxy();
  proxy.down();
  const agent = await McpAgent.forTest(user);
  const { tools } = await agent.client.listTools();
  const marked = (hint: string) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect(marked("readOnlyHint").join(" ")).toBe(
    "list_sessions wait list_jobs read_file list_folder peek_terminal list_terminals diff list_snapshots",
  );
  expect(marked("destructiveHint").join(" ")).toBe(
    "pause_session delete_session exec run_job stop_job delete_job write_file start_terminal send_to_terminal " +
      "close_terminal restore_snapshot delete_snapshot",
  );
  const manual = readFileSync(packagePath("docs/mcp.md"), "utf8");
  expect(tools.filter(({ name }) => !manual.includes(`\`${name}\``))).toEqual([]);

  expect(await agent.refusal("exec", { session: "a", command: "true", maxBytes: 1e6 })).toMatch(/maxBytes.*262144/);
  expect(await agent.refusal("fork_session", { session: "a", snapshot: "b/c" })).toContain("has no slash");
  expect(await agent.refusal("list_sessions")).toMatch(/^unavailable: .*control plane/);
  proxy.mend();
  expect(await agent.reached()).toEqual([]);
});

test.each(["2024-11-05", "2025-03-26", "2025-06-18"])("a client of revision %s can use it", async (revision) => {
  const agent = await McpAgent.forTest(host, [], { supportedProtocolVersions: [revision] });
  expect(agent.client.getNegotiatedProtocolVersion()).toBe(revision);
  // The validators of that time fail on a schema that names today's dialect.
  expect(JSON.stringify(await agent.client.listTools())).not.toContain("$schema");
  expect(await agent.reached()).toEqual([]);
});

test("when stdin closes, it ends the commands of open calls, keeps the session, and exits with 0", async () => {
  const session = await host.session();
  const sh = async (script: string) => (await host.client().exec(session, ["bash", "-c", script])).stdout;
  const server = host.spawn(["mcp", "--session", session]);
  const ended = Promise.all([text(server.stdout), once(server, "close")]);
  const send = (message: object) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  try {
    const clientInfo = { name: "test", version: "1" };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
    server.stdin.write("This line is not JSON.\n");
    const input = { session, command: "echo $$ >pid; exec sleep 600" };
    send({ id: 2, method: "tools/call", params: { name: "exec", arguments: input } });
    await expect.poll(() => sh("cat pid")).toMatch(/\d+/);
  } finally {
    server.stdin.end();
  }

  const [stdout, [code]] = await ended;
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: { serverInfo: { name: "netclode" } } });
  expect(await sh('kill -0 "$(<pid)" || echo gone')).toBe("gone\n");
});

test.each([
  [["--from", "/no/such/folder"], "/no/such/folder"],
  [["--allow", "a b/c"], "b/c"],
])("a mistake in %j stops it at the start", async (flags, cause) => {
  expect(await host.run(["mcp", ...flags])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

test("only the chunk that `mcp` imports as it runs holds the MCP SDK or zod", () => {
  const chunks = readdirSync(packagePath("dist/cli")).map((name) => ({
    name,
    code: readFileSync(packagePath(`dist/cli/${name}`), "utf8"),
  }));
  const namesOf = (found: typeof chunks) => found.map(({ name }) => name);
  // The bundler starts each module with a comment that gives its path.
  const heavy = namesOf(chunks.filter(({ code }) => /^\/\/ node_modules\/(@modelcontextprotocol|zod)\//m.test(code)));
  expect(heavy).toEqual([expect.stringMatching(/^serve-/)]);
  const mentions = chunks.flatMap(({ code }) => code.split("\n").filter((line) => line.includes(heavy[0])));
  expect(mentions).toEqual([expect.stringContaining("const { serve } = await import(")]);
});
