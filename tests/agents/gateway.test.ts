// Real coding agents in a fenced session, which has only a placeholder and may reach nothing but the mock API.
import { expect, onTestFinished, test } from "vitest";
import { gatewaySettings } from "../support/gateway-host.js";
import { TestHost, useTestCa } from "../support/https-hosts.js";
import { useLocalHost } from "../support/local-host.js";
import { SessionFiles } from "../support/session-files.js";
import { copyInstall } from "./agent-home.js";
import { CODING_AGENTS } from "./coding-agents.js";
import { MockApi } from "./mock/mock-api.js";

const ca = useTestCa();
const host = useLocalHost(gatewaySettings(ca));

/** Runs `script`, which gives the coding agent a task. Returns the HTTPS server in front of the mock. */
async function completeTurn(program: string, secret: string, value: string, script: (url: string) => string) {
  const agent = CODING_AGENTS.find((agent) => agent.program === program);
  const api = await MockApi.start(agent.dialect);
  const front = await TestHost.start({ tls: ca.issue("host.netclode.internal") });
  onTestFinished(() => front.close());
  front.on("/", (request, response) => api.handle(request, response).catch(() => response.destroy()));
  // The mock has no WebSocket, and this answer sends Codex back to plain requests.
  front.server.removeAllListeners("upgrade").on("upgrade", (request, socket) => {
    front.requests.push(request);
    socket.on("error", () => {}).end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n");
  });

  const client = host.client();
  await client.secrets.set(secret, value, { hosts: [front.target] });
  const session = new SessionFiles(client, await host.session({ secrets: [secret], allow: [] }));
  copyInstall(agent, host.workspace(session.id));

  const [output] = await Promise.all([
    session.sh(`PATH=$PWD/installed/node_modules/.bin:$PATH; ${script(front.url)}`),
    api.reply({ text: "Through the gateway." }),
  ]);
  expect(output).toContain("Through the gateway.");
  expect(await session.sh(`printenv ${secret}`)).toMatch(/^sk-.*netclode/);
  const refused = (await client.network.log(session.id)).filter(({ allowed }) => !allowed);
  console.log(`${agent.name} was refused: ${refused.map(({ host }) => host).join(", ") || "nothing"}`);
  return front;
}

test("Claude Code completes a turn", async () => {
  const value = "sk-ant-api03-made-up";
  const script = (url: string) => `ANTHROPIC_BASE_URL=${url} claude -p 'Do the task'`;
  const { requests } = await completeTurn("claude", "ANTHROPIC_API_KEY", value, script);
  const keys = requests.filter(({ method }) => method === "POST").map(({ headers }) => headers["x-api-key"]);
  expect(new Set(keys)).toEqual(new Set([value]));
});

test("Codex completes a turn, and its WebSocket trusts the gateway too", async () => {
  const value = "sk-proj-made-up";
  const script = (url: string) => `codex exec --skip-git-repo-check -m mock -c model_provider=mock \\
    -c 'model_providers.mock={name="mock", base_url="${url}/v1", env_key="OPENAI_API_KEY", supports_websockets=true}' \\
    'Do the task'`;
  const { requests } = await completeTurn("codex", "OPENAI_API_KEY", value, script);
  for (const isUpgrade of [true, false]) {
    const matching = requests.filter(
      ({ url, headers }) => url === "/v1/responses" && "upgrade" in headers === isUpgrade,
    );
    expect(new Set(matching.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${value}`]));
  }
});
