// What the SDK exports in Node and in browsers alike.
export { type ErrorReason, NetclodeError } from "#lib/base/errors.js";
export type { Activity, ActivityState } from "./activity.js";
export type { WaitForOptions } from "./activity-wait.js";
export type { AttachEnd, AttachOptions, PredictMode, Silence, TerminalSize } from "./attach/attach-options.js";
export type { Attachment } from "./attach/attachment.js";
export type { Audit, AuditEntry, AuditTrail, ReadAuditOptions } from "./audit.js";
export type { Client } from "./client.js";
export type { Content } from "./content.js";
export type { ExecOptions, ExecResult } from "./exec.js";
export type { ChangedFile, FileDiff } from "./file-diff.js";
export type { Files, ReadOptions, WriteOptions } from "./files.js";
export type { ForkSource } from "./fork-source.js";
export type { FilePart, FollowedPart } from "./growing-file.js";
export type { Job, JobOutcome, JobStatus } from "./job.js";
export type {
  JobLog,
  JobLogOptions,
  JobOptions,
  Jobs,
  ListJobsOptions,
  RunJobOptions,
  WaitForJobOptions,
} from "./jobs.js";
export type { Network, NetworkLogEntry, NetworkRule, Networks } from "./networks.js";
export type {
  AddWebhookOptions,
  BrowserSubscription,
  Notifications,
  NotificationTarget,
  NotificationTest,
  TestNotificationsOptions,
  WebhookFormat,
} from "./notifications.js";
export type { PastePictureOptions, Pictures, UploadPictureOptions } from "./pictures.js";
export type { OpenPort, Ports, WatchPortsOptions } from "./ports.js";
export type {
  PreviewLink,
  PreviewLinkOptions,
  PreviewOptions,
  Previews,
  PublicPreview,
  PublicPreviews,
} from "./previews.js";
export type {
  ChangesOptions,
  DiffOptions,
  ListProjectsOptions,
  Project,
  Projects,
  RevertOptions,
  RevertResult,
  UnpulledWork,
} from "./projects.js";
export type { Secret, Secrets, SetSecretOptions } from "./secrets.js";
export type { Session, SessionRef, SessionRole, SessionStatus } from "./session.js";
export type { CreateOptions, DeleteOptions, GetOptions, Sessions, WaitOptions, WatchOptions } from "./sessions.js";
export type { NewShare, Share, ShareOptions, Shares, WatchLink, WatchLinkOptions } from "./shares.js";
export type { BeginSignOnOptions, BegunSignOn, SignOn, SignOnProvider } from "./sign-on.js";
export type { Snapshot, SnapshotRef } from "./snapshot.js";
export type {
  CreateSnapshotOptions,
  DiffSnapshotOptions,
  ListSnapshotsOptions,
  PatchSnapshotOptions,
  PathChange,
  RestoreResult,
  RestoreScope,
  RestoreSnapshotOptions,
  ReviewSnapshotOptions,
  SnapshotScope,
  Snapshots,
  UndoOptions,
} from "./snapshots.js";
export type {
  ListTerminalsOptions,
  NextTerminalOptions,
  PasteOptions,
  StartOptions,
  TerminalInfo,
  TerminalOptions,
  Terminals,
} from "./terminals.js";
export type { Caller, CreateTokenOptions, NewToken, SignInCode, Token, Tokens } from "./tokens.js";
export type { CallOptions } from "./transport/rpc.js";
export type { Variables } from "./variables.js";
export type { Viewer } from "./viewer.js";
export type {
  FindFilesOptions,
  FolderEntry,
  FolderPage,
  FoundEntry,
  FoundFiles,
  ListFolderOptions,
  ReadAllOptions,
  ReadFileOptions,
  UploadFileOptions,
  Workspace,
  WorkspaceOptions,
} from "./workspace.js";
