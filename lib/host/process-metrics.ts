// The Prometheus metrics that every service has.
import { readdirSync } from "node:fs";
import { Counter, Gauge, type Registry } from "prom-client";
import { VERSION } from "#lib/base/version.js";

/** The library's own set samples the event loop every 10 ms, which would keep an idle service awake. */
export function addProcessMetrics(registers: Registry[]): void {
  new Gauge({ name: "netclode_build_info", help: "The version.", labelNames: ["version"], registers }).set(
    { version: VERSION },
    1,
  );
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge("process_resident_memory_bytes", "Resident memory.", () => process.memoryUsage.rss());
  gauge("process_open_fds", "Open file descriptors.", () => readdirSync("/dev/fd").length - 1);
  gauge("process_start_time_seconds", "When the process started.", () => Math.round(performance.timeOrigin / 1000));
  new Counter({
    name: "process_cpu_seconds_total",
    help: "User and system processor time.",
    registers,
    collect() {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
}
