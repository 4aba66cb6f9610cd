// The files of netclode's own that an import sends along with those of a .git folder. The agent uses and removes them.

/** Settings to add to the repository's config. */
export const SETTINGS_FILE = "netclode-settings";
/** The modes that git does not record. Each record is the mode in octal, a space and the path, and ends with NUL. */
export const MODES_FILE = "netclode-modes";
/** The most repositories in one project, counting submodules at any depth. */
export const MAX_REPOSITORIES = 500;
/** The most commits that a pull may name as known. */
export const MAX_KNOWN_COMMITS = 2000;
