// As much of Google's Gemini API as Gemini CLI needs.
import type { Dialect } from "./dialect.js";

const SHELL_TOOL = "run_shell_command";

export const GOOGLE: Dialect = {
  path: /:streamGenerateContent(\?|$)/,
  isTurn: ({ tools = [] }) => tools.some((tool) => tool.functionDeclarations?.some(({ name }) => name === SHELL_TOOL)),
  events(reply) {
    const part = "text" in reply ? reply : { functionCall: { name: SHELL_TOOL, args: reply } };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};
