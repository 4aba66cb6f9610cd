// A notifier in the test's own process, at a quick pace, with real records and real HTTP. The test plays the sessions.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { randomId } from "#lib/host/random-id.js";
import { StateFolder } from "#lib/host/state-folder.js";
import { StoredActivities } from "#services/control-plane/activity/stored-activities.js";
import { TOKEN_RECORDS } from "#services/control-plane/auth/token-record.js";
import { LocalRecordStore } from "#services/control-plane/backends/local/local-record-store.js";
import { Notifier } from "#services/control-plane/notifications/notifier.js";
import { OUTBOX_RECORDS } from "#services/control-plane/notifications/outbox-record.js";
import { PACE } from "#services/control-plane/notifications/pace.js";
import { readControlPlaneSettings } from "#services/control-plane/settings.js";
import { NotificationReceiver } from "./notification-receiver.js";

const QUICK = { ...PACE, burstMs: 10, firstGapMs: 20, maxGapMs: 80, firstRetryMs: 5, maxRetryMs: 20, answerMs: 60_000 };

/** A blocked terminal whose message is its notice's id. */
export function notice(noticeId: string, fields = {}) {
  const activity = { state: "blocked", kind: "", app: "", terminal: "main", message: noticeId, since: Date.now() };
  return { ...activity, noticeId, ...fields };
}

export class NotifierRig {
  readonly folder = mkdtempSync(join(tmpdir(), "ncl-"));
  readonly logged: string[] = [];
  /** Each value that an outbox has had. */
  readonly outboxWrites = [];
  receiver: NotificationReceiver;
  notifier: Notifier;
  outboxes;
  tokens;
  private activities: StoredActivities;
  private store: LocalRecordStore;
  private term = new AbortController();
  private readonly sessions = new Map();
  private readonly sessionListeners = new Set<(id: string) => void>();

  constructor(private readonly pace = {}) {
    onTestFinished(() => {
      this.stepDown();
      rmSync(this.folder, { recursive: true, maxRetries: 5 });
    });
  }

  /** The user is "ada", and her session is "api". */
  async start() {
    this.receiver = await NotificationReceiver.start();
    this.store = await LocalRecordStore.open(new StateFolder(this.folder));
    this.activities = await StoredActivities.open(this.store);
    this.outboxes = await this.store.open(OUTBOX_RECORDS);
    this.outboxes.watch((_id, record) => this.outboxWrites.push(record));
    this.tokens = await this.store.open(TOKEN_RECORDS);
    await this.addToken();
    this.addSession("api");
    await this.lead();
    return this;
  }

  /** Replaces the leader with a new one, which knows only what is stored. */
  async lead(env = {}) {
    this.stepDown();
    const sandboxes = {
      list: () => [...this.sessions.values()],
      get: (id) => this.sessions.get(id),
      refresh: async (id) => this.sessions.get(id),
      watch: (listener) => {
        this.sessionListeners.add(listener);
        return () => this.sessionListeners.delete(listener);
      },
    };
    const options = {
      backend: { sandboxes, records: this.store },
      activities: this.activities,
      settings: readControlPlaneSettings(env),
      pageUrl: () => "https://code.example.org",
      log: pino({}, { write: (line) => this.logged.push(line) }),
    };
    this.notifier = await Notifier.open(options, { ...QUICK, ...this.pace });
    this.term = new AbortController();
    this.notifier.lead(this.term.signal);
  }

  stepDown() {
    this.term.abort();
  }

  async addToken(fields = {}) {
    const token = { id: randomId(), hash: "", kind: "token", user: "ada", admin: false, createdAt: 0, ...fields };
    await this.tokens.add(token);
    return token;
  }

  addSession(id: string, owner = "ada") {
    this.sessions.set(id, { id, name: id, owner, state: { kind: "running", boot: "1" } });
  }

  deleteSession(id: string) {
    this.sessions.delete(id);
    for (const listener of this.sessionListeners) listener(id);
  }

  report(activities: object[], id = "api") {
    return this.activities.write({ id, boot: "1", activities });
  }

  async addWebhook(user = "ada") {
    const inbox = this.receiver.webhook();
    const { id } = await this.notifier.targets.addWebhook(user, inbox.url, "json");
    return Object.assign(inbox, { id, messages: () => inbox.received.map(({ json }) => json.message) });
  }

  async subscribe(token) {
    const inbox = this.receiver.browser(this.notifier.vapid().publicKey);
    const { id } = await this.notifier.targets.addSubscription(token, inbox.url, inbox.subscription.keys);
    return Object.assign(inbox, { id });
  }

  outbox(id = "api") {
    return this.outboxes.list().find((record) => record.id === id);
  }
}
