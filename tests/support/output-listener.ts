// For a test that needs an output filter, and not what it hears.

export const DEAF_LISTENER = { query() {}, modeSet() {}, sequence() {}, bell() {}, prompt() {} };
