// What every part of the page shares.
import type { ReadonlySignal, Signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Client, Session, Snapshot } from "#clients/sdk/index.js";
import type { BrowserPush } from "./notifications/browser-push.js";
import type { Preferences } from "./preferences.js";
import type { Router } from "./router.js";
import type { UnsentInput } from "./session-page/terminal/unsent-input.js";
import type { LiveSessions } from "./shared/live-sessions.js";
import type { Account } from "./sign-in/account.js";
import type { SnapshotTasks } from "./snapshots/snapshot-tasks.js";
import type { Transfers } from "./transfers/transfers.js";
import type { Questions } from "./ui/questions.js";
import type { Toasts } from "./ui/toasts.js";

/** What exists from the start, whether or not anyone is signed in. */
export interface PageContext {
  account: Account;
  router: Router;
  preferences: Preferences;
  toasts: Toasts;
  questions: Questions;
  /** False while the page is in the background, where it must do as little as it can. */
  isVisible: ReadonlySignal<boolean>;
  /** False while another window has the keyboard, even if this page can still be seen. */
  hasFocus: ReadonlySignal<boolean>;
  /** True where panels cover the screen, as on a phone. */
  isNarrow: ReadonlySignal<boolean>;
  /** Set on a session's page. It opens a URL on that session's own loopback, and returns false for any other. */
  openIfInSession?(url: string): boolean;
}

/** What `useApp` gives to the screens behind the sign-in. */
export interface SignedInContext extends PageContext {
  client: Client;
  user: string;
  sessions: LiveSessions;
  push: BrowserPush;
  snapshotTasks: SnapshotTasks;
  unsentInput: UnsentInput;
  transfers: Transfers;
  /** Set while the form for a fork is open, which it can be over any screen. */
  forking: Signal<ForkOrigin | undefined>;
  /** The session whose variables are shown in a dialog, over any screen. */
  editingVariables: Signal<Session | undefined>;
  /** The same, for its network. */
  editingNetwork: Signal<Session | undefined>;
  /** The same, for its ports. */
  showingPorts: Signal<Session | undefined>;
  /** The same, for its shares. */
  sharing: Signal<Session | undefined>;
}

export interface ForkOrigin {
  session: Session;
  /** Without one, the fork gets the files as they are now. */
  snapshot?: Snapshot;
  /** Set if the fork is made in order to give it network rules. */
  isToBeFenced?: boolean;
}

export const AppContext = createContext<SignedInContext | undefined>(undefined);

export function useApp(): SignedInContext {
  return useContext(AppContext) as SignedInContext;
}
