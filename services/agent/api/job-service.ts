// JobService: commands that need no client.
import { KIB } from "#proto/limits.js";
import { JobService } from "#proto/netclode/v1/job_pb.js";
import type { Jobs } from "../jobs/jobs.js";
import { commandBytes } from "../jobs/new-job.js";
import { jobMessage } from "./job-message.js";
import type { AgentRouter } from "./router.js";
import { watchJob } from "./watch-job.js";

/** A page ends once its commands take this much. With their other fields and the warnings, it fits in a message. */
const PAGE_BYTES = 400 * KIB;
const MAX_WARNINGS = 20;

export function addJobService(router: AgentRouter, jobs: Jobs): void {
  const { method } = JobService;
  router.unary(method.runJob, async (request) => ({ job: jobMessage(await jobs.run(request)) }));
  router.unary(method.listJobs, async ({ pageToken }) => {
    const page = [];
    let bytes = 0;
    let nextPageToken = "";
    for (const { key, job } of await jobs.list(pageToken)) {
      page.push(jobMessage(job));
      bytes += commandBytes(job.record);
      if (bytes < PAGE_BYTES) continue;
      nextPageToken = key;
      break;
    }
    return { jobs: page, nextPageToken, warnings: pageToken ? [] : jobs.warnings().slice(0, MAX_WARNINGS) };
  });
  router.stream(method.watchJob, (stream) => watchJob(stream, jobs));
  router.unary(method.stopJob, async ({ name }) => ({ job: jobMessage(await jobs.stopJob(name)) }));
  router.unary(method.deleteJob, async ({ name }) => {
    await jobs.delete(name);
    return {};
  });
}
