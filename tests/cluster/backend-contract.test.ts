import { afterAll } from "vitest";
import { backendContract } from "../suites/sandboxes-contract.js";
import { scratchNamespace } from "./support/scratch-backend.js";

const place = await scratchNamespace();
afterAll(() => place.remove());

backendContract(() => place.open({ NETCLODE_POOL_SIZE: "1" }));
