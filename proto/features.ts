// What a control plane can do that an older one cannot. GetCaller lists these words, and none is ever withdrawn.
//
// A server ignores the fields that it does not know. So before the SDK relies on a newer field or meaning, it calls
// `Rpc.require` with the feature's word, which fails on an old server. Otherwise that server would silently do
// something other than what was asked.

/** Each text completes "The control plane is too old to ...". */
export const FEATURES = {
  "browser-families": "revoke what a browser has signed in, or let users manage their own browsers",
  "owner-names": "find a session by OWNER/NAME",
  "guarded-delete": "check that a session was never used before deleting it",
  activity: "tell what sessions are doing",
  "terminal-set-up": "start a command in a terminal, or bring terminals back after a pause",
  jobs: "run jobs",
  pictures: "upload pictures, or paste into a terminal",
  previews: "list a session's ports, or show one in a browser",
  projects: "copy a project in, clone a branch, or bring work back",
  notifications: "send notifications",
  snapshots: "take snapshots",
  forks: "fork a session",
  "workspace-tools": "find files in a workspace, or upload into it",
  changes: "show the changes inside files, revert one, or restore several paths",
  variables: "list or change a session's variables",
  network: "keep secrets, or limit what a session can reach",
  "exec-resume": "resume a command after a broken connection",
  "cluster-checks": "check its storage class and its NetworkPolicies, or say why DNS fails",
  teams: "share a session, limit a token to a session or to watching, or keep an audit trail",
  images: "offer a choice of images",
} as const;

export type Feature = keyof typeof FEATURES;
