// The tag of a costly test of a rare case, or of one that varies another. `.ci/run` has time for these only with --all.

export const EXTRA_TAG = { name: "extra" };

/** The options that mark such a test. */
export const EXTRA = { tags: [EXTRA_TAG.name] };
