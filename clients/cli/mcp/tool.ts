// What a tool is: its schemas, its marks, and the function that does its work.
import type { ToolAnnotations } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { NodeClient } from "#clients/sdk/node/index.js";
import type { Reach } from "./reach.js";
import type { SessionMaker } from "./session-maker.js";

/** What a tool may use during one call. */
export interface Call {
  /** Give it only sessions that came from `reach` or `maker`, never a name that the model typed. */
  client: NodeClient;
  reach: Reach;
  maker: SessionMaker;
  /** Aborts when the MCP client cancels the call, or goes away. */
  signal: AbortSignal;
  /** Sets the message of the next progress notification. */
  onProgress(text: string): void;
}

export interface Tool {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  inputSchema: z.ZodObject;
  outputSchema: z.ZodObject;
  /** `input` has passed `inputSchema`. */
  run(input: unknown, call: Call): Promise<Record<string, unknown>>;
}

interface Definition<Input extends z.ZodRawShape, Output extends z.ZodRawShape> {
  name: string;
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  output: Output;
  run(input: z.output<z.ZodObject<Input>>, call: Call): Promise<z.input<z.ZodObject<Output>>>;
}

const CHANGES_NOTHING = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
const ADDS = { ...CHANGES_NOTHING, readOnlyHint: false, idempotentHint: false };
const DESTROYS = { ...ADDS, destructiveHint: true };

/** Each kind of tool has all four hints, so that no client has to guess one. */
export const MARKS = {
  reads: CHANGES_NOTHING,
  adds: ADDS,
  addsOnce: { ...ADDS, idempotentHint: true },
  /** It may clone from the network. */
  makesSession: { ...ADDS, openWorldHint: true },
  destroys: DESTROYS,
  destroysOnce: { ...DESTROYS, idempotentHint: true },
  /** A program can do whatever the session can, on the network too. */
  runsPrograms: { ...DESTROYS, openWorldHint: true },
} satisfies Record<string, ToolAnnotations>;

/** Older clients cannot compile a schema that names JSON Schema 2020-12. Newer ones assume it if none is named. */
const NO_DIALECT = { $schema: undefined };

/** An argument that `input` lacks is refused. A field of the result that `output` lacks is left out. */
export function defineTool<Input extends z.ZodRawShape, Output extends z.ZodRawShape>({
  input,
  output,
  run,
  ...listed
}: Definition<Input, Output>): Tool {
  const outputSchema = z.object(output).meta(NO_DIALECT);
  return {
    ...listed,
    inputSchema: z.strictObject(input).meta(NO_DIALECT),
    outputSchema,
    run: async (given, call) => outputSchema.parse(await run(given as z.output<z.ZodObject<Input>>, call)),
  };
}
