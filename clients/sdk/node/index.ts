// The SDK in Node.

import type { NewToken } from "../tokens.js";
import type { ConnectOptions } from "./connect-options.js";
import { chooseEndpoint } from "./endpoints/choose-endpoint.js";
import { NodeClient } from "./node-client.js";
import type { SignOnOptions } from "./sign-on-options.js";
import { NodeTransport } from "./transport/node-transport.js";

export * from "../api.js";
export type { CopyOptions, CopyProgress, CopyResult } from "./copy-options.js";
export type { Dotfiles, DotfilesOptions, DotfilesResult } from "./dotfiles/dotfiles.js";
export type {
  Forward,
  ForwardChange,
  ForwardedPort,
  ForwardOpenPortsOptions,
  ForwardOptions,
  PortMapping,
} from "./forward-options.js";
export type { NodeProjects } from "./projects/node-projects.js";
export type { ProjectOptions, PullOptions, PullResult, SessionWithProject } from "./projects/project-options.js";
export type { ConnectOptions, NodeClient, SignOnOptions };

/**
 * Returns a client, which connects on first use. It chooses a control plane as the CLI does, from the first of these
 * that is set: the options, NETCLODE_URL and NETCLODE_TOKEN, and the saved login. With none of them it uses the local
 * control plane, and starts that if need be.
 */
export function connect(options: ConnectOptions = {}): NodeClient {
  return new NodeClient(new NodeTransport(chooseEndpoint(options)), options.onWait);
}

/** Gets a token from the control plane at `url` by single sign-on, for `connect`. It saves nothing. */
export async function signOn(url: string, options: SignOnOptions): Promise<NewToken> {
  return (await import("./sign-on.js")).signOn(url, options);
}
