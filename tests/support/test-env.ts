// The variables that the vitest configs give to the tests, and so to each program that a test starts.

/**
 * If NODE_EXTRA_CA_CERTS names a file, Node 20 parses all its certificates at each start, which doubles the time of a
 * short command. Only the install tests need that setting, to reach the registry. The rest stay on this machine or in
 * the cluster, and name their own certificates.
 */
export const TEST_ENV = { NODE_EXTRA_CA_CERTS: "" };
