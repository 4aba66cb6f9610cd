// Makes an activity of the hosts that the gateway has refused, so that the user hears of them.
import { MAX_MESSAGE_LENGTH } from "#lib/activity/activity.js";
import { printable } from "#lib/base/printable.js";
import { patternFor } from "#lib/network/host-patterns.js";
import { decidingRule, type Rule } from "#lib/network/rules.js";
import type { Target } from "#lib/network/target.js";
import type { ActivityBoard } from "../activity/activity-board.js";
import { Attention } from "../terminal/status/attention.js";
import type { Terminals } from "../terminal/terminals.js";

/** Past this many in one boot, further hosts show only in the gateway's log. */
const MAX_HOSTS = 1000;
const MAX_NAMED = 3;
/** The message is added later. If it were part of the status, each further host would cause a notification. */
const BLOCKED = { state: "blocked", kind: "network", message: "", app: "" } as const;

export class Refusals {
  /** Many programs keep trying a host that they do not need. So each host is news only once in a boot. */
  private readonly told = new Set<string>();
  private unseen: Target[] = [];
  private readonly attention: Attention;

  constructor(
    terminals: Terminals,
    private readonly board: ActivityBoard,
  ) {
    this.attention = new Attention(
      "",
      () => terminals.hasFocusedViewer,
      () => this.publish(),
    );
    terminals.followViewers({ looked: () => this.keep([]), focusChanged: () => this.attention.update() });
  }

  add(target: Target): void {
    const name = patternFor(target);
    if (this.told.has(name) || this.told.size >= MAX_HOSTS) return;
    this.told.add(name);
    this.keep([...this.unseen, target]);
  }

  /** Drops the hosts that these new rules decide about. */
  settle(rules: Rule[]): void {
    this.keep(this.unseen.filter((target) => !decidingRule(rules, target)));
  }

  private keep(unseen: Target[]): void {
    if (unseen.length === this.unseen.length) return;
    this.unseen = unseen;
    this.attention.setStatus(unseen.length > 0 ? BLOCKED : undefined);
    this.publish();
  }

  private publish(): void {
    const { activity } = this.attention;
    const named = this.unseen.slice(0, MAX_NAMED).map(patternFor).join(", ");
    const more = this.unseen.length - MAX_NAMED;
    const message = printable(`The network refused ${named}${more > 0 ? ` and ${more} more` : ""}`, MAX_MESSAGE_LENGTH);
    this.board.set("network", activity && { ...activity, message });
  }
}
