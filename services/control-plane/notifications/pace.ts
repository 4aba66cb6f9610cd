// How quickly notifications are sent and tried again. Tests use a quicker pace.

export const PACE = {
  /** Notices that come within this time of the first make one notification. */
  burstMs: 1_000,
  /** The time between a session's notifications. It doubles for as long as notices keep coming inside it. */
  firstGapMs: 5_000,
  maxGapMs: 60_000,
  /** How long a target has to answer, from the lookup of its name on. */
  answerMs: 10_000,
  /** The wait before a retry doubles each time. All the attempts together take about ten minutes. */
  firstRetryMs: 2_000,
  maxRetryMs: 300_000,
  maxAttempts: 10,
  /** A notification that is this old is given up, whatever has held it back. It also bounds a Retry-After. */
  lifetimeMs: 3_600_000,
};

export type Pace = typeof PACE;
