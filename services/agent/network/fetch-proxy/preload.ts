// Every Node in a fenced session loads this first. Before 22.21 and 24, `fetch` ignores NODE_USE_ENV_PROXY, and would
// find no network. So on those versions this gives it a dispatcher that uses the proxy.
import type { Dispatcher } from "undici";

/** Where undici, and so Node's `fetch`, looks for its dispatcher. */
const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
const usesProxyItself = major >= 24 || (major === 22 && minor >= 21);

if (major >= 18 && !usesProxyItself && process.env.NODE_USE_ENV_PROXY === "1" && process.env.https_proxy) {
  const proxy = process.env.https_proxy;
  const noProxy = process.env.no_proxy ?? "";
  let loaded: Dispatcher | undefined;
  // Most programs never fetch, and must not pay for loading the library.
  const load = (): Dispatcher => {
    loaded ??= require(`${__dirname}/dispatcher.cjs`).createDispatcher(proxy, noProxy) as Dispatcher;
    return loaded;
  };
  const onDemand = new Proxy(
    {},
    {
      get(_target, name) {
        const member = Reflect.get(load(), name);
        return typeof member === "function" ? member.bind(load()) : member;
      },
    },
  );
  Object.defineProperty(globalThis, GLOBAL_DISPATCHER, { value: onDemand, writable: true });
}
