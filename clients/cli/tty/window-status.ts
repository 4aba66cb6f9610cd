// Shows what the terminal's program is doing on the user's own window: in its title, and as a status report.
//
// A program's own reports are in its output, and so reach the user's terminal as they are. For any other status, such
// as that of a long command, a report is made here.
import type { Activity } from "#clients/sdk/api.js";
import { CLEAR_STATUS, type TerminalModes } from "#lib/terminal/modes.js";

export const SAVE_TITLE = "\x1b[22;0t";
export const RESTORE_TITLE = "\x1b[23;0t";
/** The sequences that set a title, or bring a saved one back. */
const CHANGES_TITLE = /^\x1b(\][02];|\[23[\d;]*t)/;

export class WindowStatus {
  private activity: Activity | null = null;
  private isReported = false;
  /** Whether the window's title has been given a state. */
  private isTitleMarked = false;
  private isTitleStale = false;
  private isReportStale = false;

  /** `fallbackTitle` is shown beside the state if the program has set no title. */
  constructor(private readonly fallbackTitle: string) {}

  set(activity: Activity | null, isReported: boolean): void {
    this.activity = activity;
    this.isReported = isReported;
    this.invalidate();
  }

  /** Has everything written again, as after a reset of the screen. */
  invalidate(): void {
    this.isTitleStale = true;
    this.isReportStale = true;
  }

  /** Takes each sequence of the program's output. */
  observe(sequence: string): void {
    if (this.isTitleMarked && CHANGES_TITLE.test(sequence)) this.isTitleStale = true;
  }

  /** What to write to bring the window up to date, with one character for each byte. `modes` learns of it too. */
  takeUpdate(modes: TerminalModes): string {
    const update = (this.isTitleStale ? this.title(modes) : "") + (this.isReportStale ? this.reports(modes) : "");
    this.isTitleStale = false;
    this.isReportStale = false;
    return update;
  }

  private title({ title }: TerminalModes): string {
    const state = this.activity?.state ?? "idle";
    const wasMarked = this.isTitleMarked;
    this.isTitleMarked = state !== "idle";
    if (this.isTitleMarked) return `\x1b]2;[${state}] ${title || this.fallbackTitle}\x07`;
    if (!wasMarked) return "";
    return title === undefined ? RESTORE_TITLE + SAVE_TITLE : `\x1b]2;${title}\x07`;
  }

  private reports(modes: TerminalModes): string {
    if (this.isReported) return "";
    const reports = modes.hasStatusReports ? [CLEAR_STATUS] : [];
    if (this.activity) reports.push(reportOf(this.activity));
    for (const report of reports) modes.observe(report);
    return reports.join("");
  }
}

function reportOf({ state, kind, app, message }: Activity): string {
  const fields = [`state=${state}`];
  // The sandbox chooses these, so only plain words go into the sequence as they are.
  if (kind && /^[a-z]+$/.test(kind)) fields.push(`kind=${kind}`);
  if (app && /^[\w.+-]{1,32}$/.test(app)) fields.push(`app=${app}`);
  if (message) fields.push(`msg=${Buffer.from(message).toString("base64")}`);
  return `\x1b]7501;${fields.join(":")}\x1b\\`;
}
