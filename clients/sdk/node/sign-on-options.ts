// The options of `signOn`. They are public, so they may need none of Node's types.
import type { BegunSignOn } from "../sign-on.js";
import type { CallOptions } from "../transport/rpc.js";

export interface SignOnOptions extends CallOptions {
  /** Called once. Open `url` in a browser on this machine, or tell the user to type `code` at `codeUrl`, or do both. */
  onPrompt(prompt: Pick<BegunSignOn, "url" | "codeUrl" | "code">): void;
  /** The environment that proxy settings are read from. Default: `process.env`. */
  env?: Record<string, string | undefined> | undefined;
}
