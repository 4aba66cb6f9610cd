// Holds idle attachments, each on a connection of its own, spread over the sessions in its arguments.
// It sends a message once all are attached, and answers any message with how often one has broken.
import { connect } from "#clients/sdk/node/index.js";

/** As many as a session may have. */
const TERMINALS = 16;

const [url, token, count, ...sessions] = process.argv.slice(2);
let breaks = 0;
const listeners = { onOutput() {}, onDisconnect: () => breaks++ };
await Promise.all(
  sessions.map(async (session) => {
    for (let viewer = 0; viewer < Number(count) / sessions.length; viewer++) {
      await connect({ url, token }).terminals.attach(session, { terminal: `t${viewer % TERMINALS}`, ...listeners });
    }
  }),
);
process.send("attached");
process.on("message", () => process.send(breaks));
process.once("disconnect", () => process.exit());
