// As much of Anthropic's Messages API as Claude Code needs.
import type { Dialect } from "./dialect.js";

const SHELL_TOOL = "Bash";

export const ANTHROPIC: Dialect = {
  path: /^\/v1\/messages(\?|$)/,
  isTurn: ({ tools = [] }) => tools.some(({ name }) => name === SHELL_TOOL),
  events(reply, id) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage };
    const { block, delta, stopReason } =
      "text" in reply
        ? { block: { type: "text", text: "" }, delta: { type: "text_delta", text: reply.text }, stopReason: "end_turn" }
        : {
            block: { type: "tool_use", id: `toolu_${id}`, name: SHELL_TOOL, input: {} },
            delta: { type: "input_json_delta", partial_json: JSON.stringify({ command: reply.command }) },
            stopReason: "tool_use",
          };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: stopReason }, usage },
      { type: "message_stop" },
    ];
  },
};
