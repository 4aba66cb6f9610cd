// As much of OpenAI's Responses API as Codex needs.
import type { Dialect } from "./dialect.js";

const SHELL_TOOL = "exec_command";

export const OPENAI: Dialect = {
  path: /^\/v1\/responses$/,
  // A side question asks for its answer in a given format.
  isTurn: ({ tools = [], text }) => !text?.format && tools.some(({ name }) => name === SHELL_TOOL),
  events(reply, id) {
    const item =
      "text" in reply
        ? { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: reply.text }] }
        : { type: "function_call", call_id: `call_${id}`, name: SHELL_TOOL, arguments: argumentsOf(reply.command) };
    const response = { id: `resp_${id}` };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response },
    ];
  },
};

/** Codex asks its user only about a command that is to run outside its own sandbox. */
function argumentsOf(cmd: string) {
  return JSON.stringify({ cmd, sandbox_permissions: "require_escalated", justification: "May I make a file?" });
}
