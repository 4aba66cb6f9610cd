// One port in the list of a session's ports.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { OpenPort, PublicPreview, Session } from "#clients/sdk/index.js";
import { mayManage } from "#clients/sdk/session.js";
import { useApp } from "../context.js";
import { questionsAbout } from "../shared/session-actions.js";
import { writeClipboard } from "../ui/clipboard.js";
import { errorText } from "../ui/error-text.js";
import { Icon } from "../ui/icons.js";
import { Menu, type MenuItem } from "../ui/menu.js";
import { Problem } from "../ui/notices.js";
import { shortTime } from "../ui/time.js";
import { openPreview } from "./open-preview.js";

const PUBLIC_TIMES = { "an hour": "1h", "a day": "1d", "a week": "7d" };

export interface PortRowProps {
  session: Session;
  port: number;
  /** Unset if nothing listens. */
  open: OpenPort | undefined;
  /** Set if the port is public. */
  preview: PublicPreview | undefined;
  mayBePublic: boolean;
  onChange(): void;
}

export function PortRow({ session, port, open, preview, mayBePublic, onChange }: PortRowProps): VNode {
  const app = useApp();
  const { previews } = app.client;
  const [problem, setProblem] = useState<string | undefined>(undefined);
  const attempt = (work: Promise<unknown>): void => {
    setProblem(undefined);
    work.catch((error: unknown) => setProblem(errorText(error)));
  };
  const makePublic = async (time: string, duration: string): Promise<void> => {
    const text = `For ${time}, anyone who has its address can use the app, with no sign-in. A dev server may also show them the project's files.`;
    const question = { title: `Make port ${port} public?`, text, action: "Make public", isDangerous: true };
    if (await questionsAbout(app, session).ask(question)) await previews.makePublic(session, port, duration);
  };
  const copy = async (url: string): Promise<void> => {
    if (await writeClipboard(url)) app.toasts.info("The address is copied.");
    else setProblem("The browser did not allow copying. Select the address instead.");
  };
  const items: MenuItem[] = [];
  if (preview) {
    items.push({ label: "Copy the public address", run: () => copy(preview.url) });
    if (mayManage(session))
      items.push({ label: "Make private", run: () => attempt(previews.makePrivate(session, port).finally(onChange)) });
  }
  for (const [time, duration] of mayBePublic ? Object.entries(PUBLIC_TIMES) : []) {
    items.push({ label: `Make public for ${time}`, run: () => attempt(makePublic(time, duration).finally(onChange)) });
  }
  return (
    <li>
      <div>
        <button type="button" class="port" onClick={() => attempt(openPreview(app, session, port))}>
          <Icon name="external" />
          <strong>{port}</strong> <span class="command">{open ? open.command : "Nothing listens"}</span>
        </button>
        {preview && (
          <small class="public-note">
            Public until {shortTime(preview.until)}, at <span>{preview.url}</span>
          </small>
        )}
        <Problem text={problem} />
      </div>
      {items.length > 0 && <Menu label={`Actions for port ${port}`} items={items} />}
    </li>
  );
}
