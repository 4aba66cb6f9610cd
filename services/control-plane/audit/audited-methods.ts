// Which calls the audit trail has a line for, and what it calls them. A refusal gets a line whatever its method.
import type { DescMethod } from "@bufbuild/protobuf";

/** By the method's name, which is unique among the services. */
const EVERY_CALL: Readonly<Record<string, string>> = {
  RedeemSignInCode: "sign-in",
  FinishSignOn: "sign-in",
  CreateSignInCode: "create-sign-in-link",
  CreateToken: "create-token",
  RevokeToken: "revoke-token",
  ReadAudit: "read-audit",

  CreateSession: "create",
  PauseSession: "pause",
  ResumeSession: "resume",
  DeleteSession: "delete",
  ShareSession: "share",
  CreateWatchLink: "share",
  UnshareSession: "unshare",

  Attach: "attach",
  SetUpTerminal: "set-up-terminal",
  CloseTerminal: "close-terminal",
  Exec: "exec",
  Serve: "ssh",
  RunJob: "run-job",
  StopJob: "stop-job",
  DeleteJob: "delete-job",

  GetFile: "copy-out",
  Download: "copy-out",
  ExportWork: "copy-out",
  PutFile: "copy-in",
  Upload: "copy-in",
  UploadFile: "copy-in",
  UploadPicture: "copy-in",
  ImportProject: "copy-in",

  RevertFile: "revert",
  CreateSnapshot: "snapshot",
  RestoreSnapshot: "restore",
  DeleteSnapshot: "delete-snapshot",

  CreatePreviewLink: "preview",
  MakePreviewPublic: "make-public",
  MakePreviewPrivate: "make-private",

  SetSecret: "set-secret",
  DeleteSecret: "delete-secret",
  ChangeNetwork: "change-rules",
  ChangeVariables: "change-variables",
  AddWebhook: "add-notifications",
  AddPushSubscription: "add-notifications",
  RemoveNotificationTarget: "remove-notifications",
};

/** Clients make these calls many times a minute, so equal ones share a line. */
const REPEATED: Readonly<Record<string, string>> = {
  SendToTerminal: "send",
  PasteToTerminal: "send",
  PeekTerminal: "peek",
  WatchJob: "read",
  ReadFile: "read",
  DiffProject: "diff",
  ReviewProject: "diff",
  DiffSnapshot: "diff",
  CompareSnapshot: "diff",
  Dial: "forward",
};

export interface AuditRule {
  action: string;
  /** Which calls get a line, besides those that are refused. */
  lines: "each" | "one-a-minute" | "none";
}

export function auditRuleOf({ name }: DescMethod): AuditRule {
  if (EVERY_CALL[name]) return { action: EVERY_CALL[name], lines: "each" };
  if (REPEATED[name]) return { action: REPEATED[name], lines: "one-a-minute" };
  return { action: name.replace(/\B[A-Z]/g, "-$&").toLowerCase(), lines: "none" };
}
