// The ports, paths and names on which the gateway, the control plane and the agents must agree.

/** In a fenced sandbox, the agent serves the proxy on this port of the loopback. */
export const PROXY_PORT = 17070;
/** Counts every connection of one session to one gateway, idle ones too. */
export const MAX_CONNECTIONS_PER_SESSION = 2048;
/** A refusal has this header, with HOST:PORT, unless the user has denied the host. The agent then tells the user. */
export const REFUSED_HEADER = "netclode-refused";

/** In a fenced sandbox: the certificate of the gateway's authority, and the system's roots together with it. */
export const AUTHORITY_FILE = "/etc/ssl/netclode-gateway.crt";
export const ALL_ROOTS_FILE = "/etc/ssl/netclode-roots.crt";

/** On Kubernetes: the ports to which agents and the control plane connect, and the Secret with the gateway's key. */
export const GATEWAY_PORTS = { sessions: 7080, control: 7081 } as const;
export const GATEWAY_KEY_SECRET = "gateway-key";
