// WorkspaceService: a read-only view of the workspace.
import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import { KIB } from "../../../proto/limits.js";
import { WorkspaceService } from "../../../proto/netclode/v1/workspace_pb.js";
import type { AgentRouter } from "../server.js";
import { readFolderPage } from "../workspace/folder-page.js";
import { withOpened } from "../workspace/open-inside.js";

const MAX_READ_BYTES = 512 * KIB;

export function addWorkspaceService(router: AgentRouter, workspace: string): void {
  const { method } = WorkspaceService;
  router.unary(method.listFolder, (request, { signal }) =>
    withOpened(workspace, request.path, "folder", (folder) => readFolderPage(folder, request, signal)),
  );
  router.unary(method.readFile, ({ path, offset, length }) =>
    withOpened(workspace, path, "file", async ({ handle }) => {
      const { size, mtime } = await handle.stat();
      const start = Number(offset);
      const data = Buffer.alloc(Math.max(0, Math.min(length || MAX_READ_BYTES, MAX_READ_BYTES, size - start)));
      let filled = 0;
      while (filled < data.length) {
        const { bytesRead } = await handle.read(data, filled, data.length - filled, start + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return { data: data.subarray(0, filled), sizeBytes: BigInt(size), modifiedAt: timestampFromDate(mtime) };
    }),
  );
}
