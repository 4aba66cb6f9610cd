// WorkspaceService: a read-only view of the workspace.
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { WorkspaceService } from "#proto/netclode/v1/workspace_pb.js";
import { readFileRange } from "../workspace/file-range.js";
import { readFolderPage } from "../workspace/folder-page.js";
import { withOpened } from "../workspace/open-inside.js";
import type { AgentRouter } from "./router.js";

export function addWorkspaceService(router: AgentRouter, workspace: string): void {
  const { method } = WorkspaceService;
  router.unary(method.listFolder, (request, { signal }) =>
    withOpened(workspace, request.path, "folder", (folder) => readFolderPage(folder, request, signal)),
  );
  router.unary(method.readFile, ({ path, offset, length }) =>
    withOpened(workspace, path, "file", async ({ handle }) => {
      const { data, size, mtime } = await readFileRange(handle, Number(offset), length);
      return { data, sizeBytes: BigInt(size), modifiedAt: timestampFromDate(mtime) };
    }),
  );
}
