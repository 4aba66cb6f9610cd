// A TCP or Unix-socket proxy that can cut, stall and delay the connections through it.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Socket } from "node:net";

/** What one direction may hold while it is delayed, like a router's buffer. */
const MAX_DELAYED_BYTES = 16 * 1024 * 1024;

export class NetworkProxy {
  /** Added to each direction, so a round trip takes twice this. */
  delayMs = 0;
  /** While set, new connections are reset at once. */
  isRefusing = false;
  /** Closes new connections once they have carried nothing for this long. Zero never does. */
  idleTimeoutMs = 0;
  accepted = 0;
  /** While set, nothing that the target sends gets through. */
  isOneWay = false;
  private isStalled = false;
  /** Set during `hold`. Each function passes on what one direction has kept. */
  private held: Set<() => void> | undefined;
  private readonly sockets = new Set<Socket>();
  private readonly stalled = new WeakSet<Socket>();
  private readonly server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => this.accept(socket));

  private constructor(private readonly target: NetConnectOpts) {}

  /** Listens on a free loopback port, or on the Unix socket `path`. */
  static async start(target: NetConnectOpts, path?: string) {
    const proxy = new NetworkProxy(target);
    await once(proxy.server.listen(path ? { path } : { host: "127.0.0.1", port: 0 }), "listening");
    return proxy;
  }

  get port() {
    return (this.server.address() as AddressInfo).port;
  }

  /** Closes every connection, losing what is in flight. */
  cut() {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Stops relaying for good on every connection, closing none. New ones are stalled too, until `mend`. */
  stall() {
    this.isStalled = true;
    for (const socket of this.sockets) this.stalled.add(socket);
  }

  /** Keeps all data back, in both directions, until `release`. */
  hold() {
    this.held ??= new Set();
  }

  release() {
    const { held = [] } = this;
    this.held = undefined;
    for (const flush of held) flush();
  }

  /** Cuts every connection and refuses new ones, until `mend`. */
  down() {
    this.isRefusing = true;
    this.cut();
  }

  /** Lets new connections through again. */
  mend() {
    this.isStalled = false;
    this.isRefusing = false;
  }

  close() {
    this.server.close();
    this.cut();
  }

  private accept(near: Socket) {
    this.accepted++;
    if (this.isRefusing) {
      near.destroy();
      return;
    }
    near.setTimeout(this.idleTimeoutMs, () => near.destroy());
    const far = connect({ ...this.target, allowHalfOpen: true, noDelay: true });
    this.relay(near, far, false);
    this.relay(far, near, true);
  }

  private relay(from: Socket, to: Socket, isFromTarget: boolean) {
    this.sockets.add(from);
    if (this.isStalled) this.stalled.add(from);
    // One queue and one timer, since separate timers could reorder the stream.
    const queue: { due: number; bytes: number; act(): void }[] = [];
    let queuedBytes = 0;
    const applyBackpressure = () => {
      if (queuedBytes > MAX_DELAYED_BYTES || to.writableNeedDrain) from.pause();
      else from.resume();
    };
    const flush = () => {
      if (this.held) {
        this.held.add(flush);
        return;
      }
      while (queue.length > 0 && queue[0].due <= performance.now()) {
        const { bytes, act } = queue.shift();
        queuedBytes -= bytes;
        if (!this.stalled.has(from)) act();
      }
      if (queue.length > 0) setTimeout(flush, queue[0].due - performance.now());
      applyBackpressure();
    };
    const enqueue = (bytes: number, act: () => void) => {
      queuedBytes += bytes;
      queue.push({ due: performance.now() + this.delayMs, bytes, act });
      if (queue.length === 1) flush();
      else applyBackpressure();
    };
    to.on("drain", applyBackpressure);
    from.on("data", (data) => {
      if (!(this.isOneWay && isFromTarget)) enqueue(data.length, () => to.write(data));
    });
    from.on("end", () => enqueue(0, () => to.end()));
    from.on("error", () => {});
    from.on("close", () => {
      this.sockets.delete(from);
      enqueue(0, () => to.destroySoon());
    });
  }
}
