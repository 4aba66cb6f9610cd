// What a fenced session's traffic costs, beside the same curl with a direct connection to the same server.
import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { connect } from "#clients/sdk/node/index.js";
import { LocalHost } from "../support/local-host.js";
import { inTurns, report, reportFacts } from "./report.js";
import type { Testbed } from "./testbed.js";

const HOST = "host.netclode.internal";
const LARGE_MIB = 1024;
const CONNECTIONS = 1000;

/** Opens the connections, makes a request on each, says so, and keeps them all open until it is ended. */
const HOLD_CONNECTIONS = `import http.client, os, ssl, sys, time
context = ssl.create_default_context()
context.load_verify_locations("server.crt")
held = []
for _ in range(${CONNECTIONS}):
    connection = http.client.HTTPSConnection(os.environ["https_proxy"][len("http://"):], context=context)
    connection.set_tunnel("${HOST}", int(sys.argv[1]))
    connection.request("GET", "/", headers={"x-api-key": os.environ["KEY"]})
    connection.getresponse().read()
    held.append(connection)
print("open", flush=True)
time.sleep(60)`;

export const gatewayParts = {
  async gateway(testbed: Testbed) {
    const [key, certificate] = ["server.key", "server.crt"].map((name) => join(testbed.home, name));
    const subject = ["-subj", "/CN=bench", "-addext", `subjectAltName=DNS:${HOST}`];
    const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key];
    execFileSync("openssl", ["req", "-x509", ...newKey, "-out", certificate, ...subject], { stdio: "ignore" });
    const [tunnelPort, secretPort] = await testbed.script("https-server.ts", key, certificate, `${LARGE_MIB}`);
    const host = new LocalHost({ NODE_EXTRA_CA_CERTS: certificate });
    const client = connect({ env: host.env });
    try {
      await client.secrets.set("KEY", "real", { hosts: [`${HOST}:${secretPort}`] });
      const session = await client.sessions.create({ secrets: ["KEY"], allow: [`${HOST}:${tunnelPort}`] });
      await client.files.write(session, "server.crt", readFileSync(certificate));
      const inSession = async (script: string) => (await client.exec(session, ["bash", "-c", script])).stdout;
      const onHost = async (script: string) => (await promisify(execFile)("bash", ["-c", script])).stdout;

      /** Has curl fetch `path` each way, and gives the figures that `field` names. The first request opens the connection. */
      const compare = (rounds: number, path: string, field: string, scale: number) => {
        const curl = (run: typeof onHost, port: number, options: string) => async () => {
          const output = await run(
            `curl -sS ${options} -w '\\n%{http_code} %{${field}}\\n' 'https://${HOST}:${port}${path}'`,
          );
          const figures = [...output.matchAll(/^200 (.*)$/gm)].map(([, figure]) => Number(figure) * scale);
          if (figures.length === 0) throw new Error(`No request succeeded: ${output.slice(0, 200)}`);
          return figures.length > 1 ? figures.slice(1) : figures;
        };
        const output = path === "/large" ? "-o /dev/null" : "";
        const direct = `--cacert ${certificate} --noproxy '*' --resolve ${HOST}:${tunnelPort}:127.0.0.1`;
        return inTurns(rounds, {
          tunnelled: curl(inSession, tunnelPort, `${output} --cacert server.crt -H 'x-api-key: real'`),
          swapped: curl(inSession, secretPort, `${output} -H "x-api-key: $KEY"`),
          direct: curl(onHost, tunnelPort, `${output} ${direct} -H 'x-api-key: real'`),
        });
      };
      const downloads = await compare(7, "/large", "speed_download", 1e-6);
      report(`Download of ${LARGE_MIB} MiB over HTTPS, tunnelled`, "MB/s", downloads);
      const compareSwapped = async (title: string, path: string, field: string) => {
        const { swapped, ...others } = await compare(5, path, field, 1000);
        report(title, "ms", { swapped, ...others });
      };
      await compareSwapped("A request on a kept connection", "/[0-400]", "time_total");
      await compareSwapped("The first byte of a stream that lasts 50 ms", "/stream[0-20]", "time_starttransfer");

      const memory: Record<string, string> = {};
      for (const [name, port] of Object.entries({ tunnelled: tunnelPort, swapped: secretPort })) {
        // The gateway ends with its last session, so each measure has a new one.
        await client.sessions.resume(await client.sessions.pause(session));
        const { pid } = host.gatewayProcesses().gateway;
        const before = residentMib(pid);
        const opened = new AbortController();
        const onStdout = () => {
          memory[name] = `${residentMib(pid)} MiB, from ${before} MiB with none`;
          opened.abort();
        };
        const holding = client.exec(session, ["python3", "-c", HOLD_CONNECTIONS, `${port}`], {
          onStdout,
          signal: opened.signal,
        });
        const failure = await holding.catch(() => undefined);
        if (!memory[name]) throw new Error(`The connections were not opened: ${failure?.stderr}`);
      }
      reportFacts(`The gateway's resident memory with ${CONNECTIONS} open connections`, memory);
    } finally {
      client.close();
      await host.dispose();
    }
  },
};

function residentMib(pid: number) {
  return Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024);
}
