// A session's jobs, over its terminals: their list, or one job with its log.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Job, Session } from "#clients/sdk/index.js";
import { ActivityMark } from "../../activity/activity-mark.js";
import { unseenJobResults } from "../../activity/attention.js";
import { useApp } from "../../context.js";
import { Dialog } from "../../ui/dialog.js";
import { Icon, IconButton } from "../../ui/icons.js";
import { Menu, type MenuItem } from "../../ui/menu.js";
import { Loading, Placeholder, Problem } from "../../ui/notices.js";
import { JobLog } from "./job-log.js";
import { commandOf, hasFailed, statusOf, timesOf } from "./job-text.js";
import { RunDialog } from "./run-dialog.js";
import { useJobs } from "./use-jobs.js";

export function JobsScreen({ session }: { session: Session }): VNode {
  const { client, router, questions, toasts } = useApp();
  const { value, problem, reload } = useJobs(session);
  const [isAdding, setAdding] = useState(false);
  const shownName = router.route.value.job;
  const shown = value?.jobs.find(({ name }) => name === shownName);
  const close = (): void => router.change({ jobs: undefined, job: undefined });
  const showJob = (name: string | undefined): void => router.change({ job: name });

  const change = async (action: "stop" | "delete", name: string): Promise<void> => {
    const question =
      action === "stop"
        ? {
            title: `Stop ${name}?`,
            text: "Its run ends, and its schedule is cancelled. Its log stays.",
            action: "Stop",
          }
        : { title: `Delete ${name}?`, text: "It is stopped, and its log is deleted.", action: "Delete" };
    if (!(await questions.ask({ ...question, isDangerous: true }))) return;
    if (action === "delete" && name === shownName) showJob(undefined);
    await client.jobs[action](session.id, name, { keepPaused: true }).catch((error: unknown) => toasts.fail(error));
    reload();
  };
  const menuOf = ({ name, status }: Job): VNode => {
    const items: MenuItem[] = [];
    if (status === "running" || status === "scheduled") items.push({ label: "Stop", run: () => change("stop", name) });
    items.push({ label: "Delete", isDangerous: true, run: () => change("delete", name) });
    return <Menu label={`Actions for ${name}`} items={items} />;
  };
  const onStarted = ({ name, status }: Job): void => {
    setAdding(false);
    reload();
    if (status !== "scheduled") showJob(name);
  };

  return (
    <Dialog title="Jobs" kind="full" onClose={close}>
      <header class="bar list-bar jobs-bar">
        {shownName && <IconButton icon="back" label="All jobs" onClick={() => showJob(undefined)} />}
        <h2>{shownName ?? `Jobs of ${session.name}`}</h2>
        {shown && menuOf(shown)}
        {!shownName && (
          <>
            <IconButton icon="refresh" label="Refresh" onClick={reload} />
            <button type="button" class="button primary" aria-label="New job" onClick={() => setAdding(true)}>
              <Icon name="plus" /> New
            </button>
          </>
        )}
        <IconButton icon="close" label="Close jobs" onClick={close} />
      </header>
      {shownName && (
        <div class="job">
          {shown && <JobSummary job={shown} session={session} />}
          <JobLog key={shownName} sessionId={session.id} name={shownName} onJobChange={reload} />
        </div>
      )}
      {!shownName && (
        <div class="list">
          {!value && !problem && <Loading text="Loading…" />}
          {!value && problem && <Placeholder title="Cannot show the jobs" text={problem} />}
          {value && <Problem text={problem ?? value.warnings.join(" ")} />}
          {value?.jobs.length === 0 && (
            <Placeholder
              title="No jobs"
              text="A job is a command that runs with nobody attached, once or on a schedule."
            />
          )}
          <ul aria-label="Jobs">
            {value?.jobs.toReversed().map((job) => (
              <li key={job.name} class="session-row">
                <button type="button" class="job-button" onClick={() => showJob(job.name)}>
                  <JobSummary job={job} session={session} isNamed />
                </button>
                {menuOf(job)}
              </li>
            ))}
          </ul>
        </div>
      )}
      {isAdding && <RunDialog sessionId={session.id} onStarted={onStarted} onClose={() => setAdding(false)} />}
    </Dialog>
  );
}

function JobSummary({ job, session, isNamed }: { job: Job; session: Session; isNamed?: boolean }): VNode {
  const unseen = unseenJobResults(session).find(({ app }) => app === job.name);
  return (
    <>
      <span class="headline">
        {isNamed && <strong>{job.name}</strong>}
        {isNamed && unseen && (
          <span class="unseen-result">
            <ActivityMark state={unseen.state} /> new
          </span>
        )}
        <span class={`status ${hasFailed(job) ? "error" : job.status}`}>{statusOf(job)}</span>
      </span>
      <span class="message command">{commandOf(job)}</span>
      <small>{timesOf(job)}</small>
    </>
  );
}
