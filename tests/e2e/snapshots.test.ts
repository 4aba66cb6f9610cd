// Snapshots and forks on the local backend. tests/stress/snapshot-details.test.ts has the finer points.
import { forksSuite } from "../suites/forks.js";
import { snapshotsSuite } from "../suites/snapshots.js";
import { useLocalHost } from "../support/local-host.js";

const host = useLocalHost();

snapshotsSuite(() => host.remote());
forksSuite(() => host.remote());
