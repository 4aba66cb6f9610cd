import { afterAll } from "vitest";
import { createLogger } from "../../proto/node/logger.js";
import { LocalBackend } from "../../services/control-plane/backends/local/local-backend.js";
import { backendContract } from "../support/backend-contract.js";
import { LocalHost } from "../support/local-host.js";

const host = new LocalHost();
host.server.files.prepare();
afterAll(() => host.dispose());

backendContract(() => LocalBackend.open(host.server.files, "auto", createLogger("silent")));
