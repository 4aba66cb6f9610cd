// Holds 1,000 idle attachments, each on a connection of its own, spread over the sessions in its arguments.
import { connect } from "#clients/sdk/node/index.js";

const [url, token, ...sessions] = process.argv.slice(2);
for (let viewer = 0; viewer < 1000; viewer++) {
  const terminal = `t${Math.floor(viewer / sessions.length) % 4}`;
  await connect({ url, token }).terminals.attach(sessions[viewer % sessions.length], { terminal, onOutput() {} });
}
process.send("attached");
process.once("disconnect", () => process.exit());
