// Where the user is told that a session needs them: this browser, their other browsers, and webhooks.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { NotificationTarget } from "#clients/sdk/index.js";
import { parseWebhookFormat, WEBHOOK_FORMATS } from "#lib/activity/notification.js";
import { useApp } from "../context.js";
import { Dialog, DoneAction } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { useSubmit } from "../ui/form.js";
import { Loading, Problem } from "../ui/notices.js";
import { Select } from "../ui/select.js";
import { shortTime } from "../ui/time.js";
import { useLoaded, useReloaded } from "../ui/use-loaded.js";
import { currentSubscription, pushObstacle, unsubscribeBrowser } from "./browser-push.js";

export function NotificationsDialog({ onClose }: { onClose(): void }): VNode {
  const { client, account } = useApp();
  const { value, problem, reload } = useReloaded(async (signal) => {
    const targets = await client.notifications.list({ signal });
    const own = targets.find(({ tokenId }) => tokenId === account.current.value?.tokenId);
    const isSubscribed = (await currentSubscription()) !== undefined;
    return { own: isSubscribed ? own : undefined, others: targets.filter((target) => target !== own) };
  }, []);
  return (
    <Dialog title="Notifications" onClose={onClose}>
      <p class="hint">
        You are told when a session of yours is blocked, done or in error, and nobody is looking at it.
      </p>
      <Problem text={problem} />
      {!value && !problem && <Loading text="Loading…" />}
      {value && (
        <>
          <ul class="items">
            {value.own && <TargetRow target={value.own} isOwn onChange={reload} />}
            {!value.own && <TurnOnRow onChange={reload} />}
            {value.others.map((target) => (
              <TargetRow key={target.id} target={target} isOwn={false} onChange={reload} />
            ))}
          </ul>
          <WebhookForm onAdded={reload} />
        </>
      )}
      <DoneAction onClose={onClose} />
    </Dialog>
  );
}

function TurnOnRow({ onChange }: { onChange(): void }): VNode {
  const { push } = useApp();
  const obstacle = pushObstacle();
  const setUp = useLoaded(
    async (signal) => {
      if (obstacle) return undefined;
      // The browser may still hold a subscription that the server has dropped as dead, and would hand that out again.
      await unsubscribeBrowser();
      return push.prepare(signal);
    },
    [obstacle],
  );
  const turnOn = useSubmit(async () => {
    if (setUp.value) await push.turnOn(setUp.value);
    onChange();
  });
  return (
    <li>
      <div>
        <strong>This browser</strong>
        <small>{obstacle ?? "Off"}</small>
        {!obstacle && <Problem text={turnOn.problem ?? setUp.problem} />}
      </div>
      {!obstacle && (
        <button type="button" class="button primary" disabled={!setUp.value || turnOn.isBusy} onClick={turnOn.submit}>
          Turn on
        </button>
      )}
    </li>
  );
}

function TargetRow({
  target,
  isOwn,
  onChange,
}: {
  target: NotificationTarget;
  isOwn: boolean;
  onChange(): void;
}): VNode {
  const { client, push, questions, toasts } = useApp();
  const { id, format, url, createdAt, lastFailure } = target;
  const isBrowser = format === "push";
  const otherName = isBrowser ? `Browser of ${shortTime(createdAt)}` : `Webhook (${format})`;
  const name = isOwn ? "This browser" : otherName;
  const test = useSubmit(async () => {
    const [result] = await client.notifications.test({ id });
    if (result?.delivered) toasts.info("The test was sent.");
    else toasts.fail(result?.lastFailure?.message ?? "The test was not delivered.");
    onChange();
  });
  const remove = useSubmit(async () => {
    const text = isBrowser ? "It gets no more notifications." : "To add it again, you need its whole URL.";
    const question = { title: `Remove this ${isBrowser ? "browser" : "webhook"}?`, text, detail: url };
    if (isOwn) await push.turnOff(id);
    else if (await questions.ask({ ...question, action: "Remove", isDangerous: true }))
      await client.notifications.remove(id);
    onChange();
  });
  const failure = lastFailure ? `${shortTime(lastFailure.at)}: ${lastFailure.message}` : undefined;
  return (
    <li aria-label={name}>
      <div>
        <strong>{name}</strong>
        <small>{isOwn ? "On" : url}</small>
        <Problem text={remove.problem ?? test.problem ?? failure} />
      </div>
      <button type="button" class="button" aria-disabled={test.isBusy} onClick={test.submit}>
        Test
      </button>
      <button type="button" class="button" onClick={remove.submit}>
        {isOwn ? "Turn off" : "Remove"}
      </button>
    </li>
  );
}

function WebhookForm({ onAdded }: { onAdded(): void }): VNode {
  const { client } = useApp();
  const [url, setUrl] = useState("");
  const [format, setFormat] = useState("json");
  const { submit, isBusy, problem } = useSubmit(async () => {
    await client.notifications.add(url.trim(), { format: parseWebhookFormat(format) });
    setUrl("");
    onAdded();
  });
  return (
    <form class="webhook-form" onSubmit={submit}>
      <Field label="Webhook URL" placeholder="https://ntfy.sh/my-topic" value={url} onChange={setUrl} isRequired />
      <div class="field-row">
        <Select
          label="Format"
          value={format}
          options={WEBHOOK_FORMATS.map((known) => [known, known])}
          onChange={setFormat}
        />
        <button type="submit" class="button" aria-disabled={isBusy}>
          Add webhook
        </button>
      </div>
      <Problem text={problem} />
    </form>
  );
}
