// Sizes and times that both ends of the wire must agree on.

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** Sent in the first frame of an attach, so that either end can adapt to an older peer. */
export const PROTOCOL_REVISION = 1;

/** The largest message of any RPC. A longer one is refused as soon as its header has been read. */
export const MAX_MESSAGE_BYTES = 1024 * KIB;

/** Short enough to keep a stream open through proxies that close idle ones. */
export const HEARTBEAT_INTERVAL_MS = 5_000;
/** Three missed heartbeats. */
export const DEAD_CONNECTION_MS = 15_000;
/** How long a copy, a forwarded connection or ssh waits for a new link, after a proxy has cut the last. */
export const CARRIED_WAIT_MS = 60_000;
/** After this long without an answer, the user is told what the wait is for. */
export const SLOW_ANSWER_MS = 2_000;

export const DEFAULT_IMAGE = "default";
export const DEFAULT_TERMINAL = "main";
/** Terminals that are not running count too, but one of them is dropped when a new terminal needs the room. */
export const MAX_TERMINALS = 16;
/** With the scrollback's limit, these bound an emulator's memory. A cell takes 12 bytes, or about one once packed. */
export const MAX_COLS = 1000;
export const MAX_ROWS = 500;
/** Credit does not bound the copy of a screen that prediction needs. Only a huge one in many colours is larger. */
export const MAX_SHADOW_BYTES = 256 * KIB;
export const MAX_SCROLLBACK_LINES = 10_000;
/** Restoring more lines would make every attach slower, and they are seldom read. */
export const DEFAULT_SCROLLBACK_LINES = 1_000;

/** How much input a client may send beyond what has reached the terminal. */
export const INPUT_WINDOW_BYTES = 256 * KIB;
/** Output and input are acknowledged only in steps of this size, so that a keystroke costs one frame each way. */
export const ACKNOWLEDGE_BYTES = 8 * KIB;
/** Input that has waited this long is dropped, so that old keys never run late. */
export const STALE_INPUT_MS = 90_000;

/** The largest picture or other file that can be pasted. A phone's largest photos take about half of this. */
export const MAX_PICTURE_BYTES = 50 * MIB;
export const MAX_PICTURES_AT_ONCE = 20;

/** The most data in one frame of a copy, a command's input or a tunnel. */
export const BULK_FRAME_BYTES = 256 * KIB;
/** The largest file that WorkspaceService takes. */
export const MAX_WORKSPACE_UPLOAD_BYTES = 2048 * MIB;
/** 24 days, because a timer cannot be set for more than 2³¹ milliseconds. */
export const MAX_EXEC_TIMEOUT_MS = 24 * 86_400_000;
/** How long a command and its client wait for each other after a break. */
export const DEFAULT_EXEC_RECONNECT_MS = 60_000;
export const MAX_EXEC_RECONNECT_MS = 3_600_000;
/** How much of a command's input, or of its output, may be unacknowledged. It equals an HTTP/2 stream's window. */
export const EXEC_WINDOW_BYTES = 4 * MIB;
export const EXEC_ACKNOWLEDGE_BYTES = 256 * KIB;
/** What a frame counts for in those two besides its data, so that tiny frames are bounded too. */
export const EXEC_FRAME_OVERHEAD_BYTES = 128;
/** The exit code of a command whose time has run out, as timeout(1) gives. */
export const TIMED_OUT_CODE = 124;
export const MAX_PORT = 65_535;
/** For a list of a session's ports, and for the command that it gives with each. */
export const MAX_LISTED_PORTS = 256;
export const MAX_COMMAND_LENGTH = 200;

/** The longest patch of one file that a review has. It fits in a message. */
export const MAX_FILE_PATCH_BYTES = 1_000_000;
/** The same for all of a review's patches together. */
export const MAX_REVIEW_BYTES = 8_000_000;

/** The last day that ISO 8601 writes with a year of four digits. A later time from a sandbox is cut to this. */
export const MAX_TIME_MS = Date.UTC(9999, 11, 31);
