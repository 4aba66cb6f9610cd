// Storing, listing and deleting secrets.
import { type Secret as SecretMessage, SecretService } from "#proto/netclode/v1/secret_pb.js";
import type { CallOptions, Rpc } from "./transport/rpc.js";

const { method } = SecretService;

/** A secret, without its value. Nothing gives the value back. */
export interface Secret {
  /** Also the name of the variable that holds its placeholder in a session. */
  name: string;
  /** The only hosts to which the value is sent. */
  hosts: string[];
}

export interface SetSecretOptions extends CallOptions {
  /**
   * Such as "api.example.com", "*.example.com" or "HOST:PORT". Default: the hosts that the secret has already, or the
   * usual ones of a well-known name such as ANTHROPIC_API_KEY.
   */
  hosts?: string[] | undefined;
}

/** Your own secrets. A session that is created with one gets a placeholder, which the gateway swaps for the value. */
export class Secrets {
  /** @internal */
  constructor(private readonly rpc: Rpc) {}

  /** Stores a value, which must be one line. If the secret exists, running sessions use the new value at once. */
  async set(name: string, value: string, options: SetSecretOptions = {}): Promise<Secret> {
    await this.rpc.require("network", options);
    const { secret } = await this.rpc.callRetrying(method.setSecret, { name, value, hosts: options.hosts }, options);
    return { name, hosts: secret?.hosts ?? [] };
  }

  /** Returns your secrets, by name. */
  async list(options?: CallOptions): Promise<Secret[]> {
    await this.rpc.require("network", options);
    return (await this.rpc.callRetrying(method.listSecrets, {}, options)).secrets.map(toSecret);
  }

  /** Forgets a secret. Sessions keep their placeholders, which stand for nothing until you set it again. */
  async delete(name: string, options?: CallOptions): Promise<void> {
    await this.rpc.require("network", options);
    await this.rpc.call(method.deleteSecret, { name }, options);
  }
}

export function toSecret({ name, hosts }: SecretMessage): Secret {
  return { name, hosts };
}
