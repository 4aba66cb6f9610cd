// The services' log: one JSON object a line, on stdout. Terminal data, tokens and variables never go into it.
import { writeSync } from "node:fs";
import { type Logger, pino, stdTimeFunctions } from "pino";

export type { Logger };

export function createLogger(level: string, base: Record<string, string> = {}): Logger {
  const write = (line: string): void => {
    try {
      writeSync(1, line);
    } catch {
      // The line is dropped. A full disk or a stalled log collector must not end a session.
    }
  };
  return pino(
    { level, base, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    { write },
  );
}
