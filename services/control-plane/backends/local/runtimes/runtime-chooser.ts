// Chooses the runtime of a local session. A session keeps the one that it was made with, and one that was isolated
// never loses that by accident.
import { NetclodeError } from "#lib/base/errors.js";
import { ContainerEngine, ENGINE_NAMES, type EngineName } from "#lib/host/container-engine.js";
import type { Logger } from "#lib/host/logger.js";
import { type ChosenImage, currentRef, type Images } from "../../images.js";
import type { Size } from "../../sandboxes.js";
import type { SessionRecord } from "../session-folder.js";
import type { StoredSession } from "../stored-sessions.js";
import { BUBBLEWRAP } from "./bubblewrap.js";
import { findProgram, isBubblewrapInstalled } from "./bubblewrap-options.js";
import { AgentImage } from "./container/agent-image.js";
import { ContainerRuntime } from "./container/container-runtime.js";
import type { Runtime } from "./runtime.js";
import type { RuntimeSettings } from "./runtime-settings.js";
import { UNCONFINED } from "./unconfined.js";

const REQUIRED = 'NETCLODE_ISOLATION is "required", but no sandbox can be made';

interface Choice {
  runtime: Runtime;
  /** Set if the runtime does not isolate. */
  whyNotIsolated?: string;
}

/** What a new session's record says of its runtime. */
type RuntimeFields = Pick<SessionRecord, "runtime" | "isolated" | "whyNotIsolated" | "container" | "image">;

export class RuntimeChooser {
  /** Only success is remembered, so that installing bubblewrap needs no restart. */
  private hasBubblewrapWorked = false;
  private lastChosen: Runtime | undefined;
  /** By the engine's name and the image's reference. */
  private readonly containers = new Map<string, ContainerRuntime>();
  private readonly closing = new AbortController();

  constructor(
    private readonly settings: RuntimeSettings,
    private readonly log: Logger,
  ) {}

  get images(): Images {
    return this.settings.NETCLODE_IMAGES;
  }

  /** Whether NETCLODE_ISOLATION has taken bubblewrap away, even from the sessions that were made with it. */
  get isBubblewrapOff(): boolean {
    return this.settings.NETCLODE_ISOLATION === "off";
  }

  /** Whether the next session is likely to be in a container. Asking an engine would take too long for each caller. */
  get expectsContainer(): boolean {
    const { NETCLODE_RUNTIME: wanted } = this.settings;
    if (this.lastChosen) return this.lastChosen.name === "container";
    if (wanted !== "auto" || this.isBubblewrapOff) return wanted === "container";
    return !isBubblewrapInstalled() && this.engineNames().some(findProgram);
  }

  /** The runtime in which a stored session last ran. Even with a damaged record, its volumes are known. */
  ofStored({ folder, record, wasIsolated }: StoredSession): Runtime {
    const engine = record.container?.engine ?? folder.readVolumesEngine();
    if (engine) return this.containerOn(engine, record.image);
    return wasIsolated ? BUBBLEWRAP : UNCONFINED;
  }

  /** `source` is the runtime of the session that it is a fork of. */
  async forNewSession(size: Size, isFenced: boolean, source?: Runtime, image?: ChosenImage): Promise<RuntimeFields> {
    let choice: Choice;
    if (image) choice = await this.chooseForImage(image, source);
    else choice = source ? await this.chooseForFork(source) : await this.choose(isFenced);
    const { runtime, whyNotIsolated } = choice;
    if (isFenced && whyNotIsolated) throw cannotFence(whyNotIsolated);
    const fields = { runtime: runtime.name, isolated: runtime.isolates, whyNotIsolated };
    if (whyNotIsolated) this.log.warn({ reason: whyNotIsolated }, "session is not isolated");
    if (!(runtime instanceof ContainerRuntime)) return fields;
    const limits = await runtime.enforceableSize({
      cpus: size.cpus || this.settings.NETCLODE_DEFAULT_CPUS,
      memoryBytes: size.memoryBytes || (this.settings.NETCLODE_DEFAULT_MEMORY ?? 0),
    });
    return { ...fields, image, container: { engine: runtime.engine.name, ...limits } };
  }

  /** Throws if a new session could not be fenced. */
  async requireFence(): Promise<void> {
    const { whyNotIsolated } = await this.choose(true);
    if (whyNotIsolated) throw cannotFence(whyNotIsolated);
  }

  /** The runtime for a session's next agent or copier. Throws if that must be isolated and cannot be. */
  async forNextStart(record: SessionRecord, previous: Runtime): Promise<Runtime> {
    // An engine that is not running says so at the first command of the start.
    if (previous.name === "container") return previous;
    if (this.isBubblewrapOff) return UNCONFINED;
    const isRequired = this.settings.NETCLODE_ISOLATION === "required";
    if (!previous.isolates && !isRequired && !record.fence && this.staysUnconfined(record)) return UNCONFINED;
    const cause = await this.whyNoBubblewrap();
    if (cause === undefined) return BUBBLEWRAP;
    if (record.fence) throw cannotFence(cause);
    if (isRequired) throw new NetclodeError("failed", `${REQUIRED}: ${cause}.`);
    if (!previous.isolates) return UNCONFINED;
    throw new NetclodeError(
      "failed",
      `It is an isolated session, but no sandbox can be made: ${cause}. Get bubblewrap working, and resume it. Or, to let its programs reach all your files, run \`netclode server stop\` and then \`NETCLODE_ISOLATION=off netclode sessions resume ${record.name}\`. That setting holds for every session, until the next \`netclode server stop\`.`,
    );
  }

  /** Like `forNextStart`, but it also throws if the session is fenced and its agent would not be. */
  async forNextAgent(record: SessionRecord, previous: Runtime): Promise<Runtime> {
    const runtime = await this.forNextStart(record, previous);
    if (record.fence && !runtime.isolates) throw cannotFence('NETCLODE_ISOLATION is "off"');
    return runtime;
  }

  /** Call it when an agent has failed to start. If that is because its runtime has stopped working, it says so. */
  async explainFailedStart(record: SessionRecord, runtime: Runtime): Promise<NetclodeError | undefined> {
    if (!runtime.isolates) return undefined;
    this.hasBubblewrapWorked = false;
    try {
      await this.forNextStart(record, runtime);
      return undefined;
    } catch (error) {
      return NetclodeError.from(error);
    }
  }

  /** Ends any build of an image. */
  close(): void {
    this.closing.abort();
  }

  private async choose(isFenced: boolean): Promise<Choice> {
    const { NETCLODE_RUNTIME: wanted, NETCLODE_ISOLATION: isolation } = this.settings;
    if (isolation === "off") return { runtime: UNCONFINED, whyNotIsolated: 'NETCLODE_ISOLATION is "off"' };
    if (wanted === "none") return { runtime: UNCONFINED, whyNotIsolated: 'NETCLODE_RUNTIME is "none"' };
    const candidates = [BUBBLEWRAP, ...this.engineNames().map((name) => this.containerOn(name))];
    const causes: string[] = [];
    for (const runtime of candidates.filter(({ name }) => wanted === "auto" || name === wanted)) {
      const cause = runtime === BUBBLEWRAP ? await this.whyNoBubblewrap() : await runtime.whyUnavailable();
      if (cause === undefined) {
        this.lastChosen = runtime;
        return { runtime };
      }
      causes.push(cause);
    }
    const whyNotIsolated = causes.join("; ");
    if (!isFenced && (wanted !== "auto" || isolation === "required")) {
      const demand = wanted === "auto" ? REQUIRED : `NETCLODE_RUNTIME is "${wanted}", but no sandbox can be made`;
      throw new NetclodeError("session-failed", `${demand}: ${whyNotIsolated}.`);
    }
    this.lastChosen = UNCONFINED;
    return { runtime: UNCONFINED, whyNotIsolated };
  }

  /** Only a container has an image, so this takes one even where bubblewrap works. */
  private async chooseForImage({ name }: ChosenImage, source: Runtime | undefined): Promise<Choice> {
    const { NETCLODE_RUNTIME: wanted, NETCLODE_ISOLATION: isolation } = this.settings;
    const refusal = (cause: string): NetclodeError =>
      new NetclodeError(
        "failed",
        `The image ${name} needs a container, and ${cause}. Leave the image out, or give "default".`,
      );
    if (source?.name === "container") return { runtime: source };
    if (source) throw refusal("a fork keeps its files outside one if its source does");
    if (isolation === "off") throw refusal('NETCLODE_ISOLATION is "off"');
    if (wanted !== "auto" && wanted !== "container") throw refusal(`NETCLODE_RUNTIME is "${wanted}"`);
    const causes: string[] = [];
    for (const runtime of this.engineNames().map((engine) => this.containerOn(engine))) {
      const cause = await runtime.whyUnavailable();
      if (cause === undefined) return { runtime };
      causes.push(cause);
    }
    throw refusal(causes.join("; "));
  }

  /** A copier cannot copy between a folder and an engine's volumes, so a fork keeps its files where its source does. */
  private async chooseForFork(source: Runtime): Promise<Choice> {
    if (source.name === "container") return { runtime: source };
    const { NETCLODE_RUNTIME: wanted, NETCLODE_ISOLATION: isolation } = this.settings;
    if (isolation === "off") return this.choose(false);
    if (source.isolates || isolation === "required") return { runtime: BUBBLEWRAP };
    if (wanted === "none") return this.choose(false);
    const cause = await this.whyNoBubblewrap();
    if (cause === undefined) return { runtime: BUBBLEWRAP };
    const whyNotIsolated = `it is a fork of a plain folder, and ${cause}`;
    if (wanted === "auto") return { runtime: UNCONFINED, whyNotIsolated };
    throw new NetclodeError(
      "session-failed",
      `NETCLODE_RUNTIME is "${wanted}", but this session could not be isolated: ${whyNotIsolated}. Make a new session, and copy the files into it with \`netclode cp\`.`,
    );
  }

  /** A record of an earlier release names no runtime. Such a session gains bubblewrap as soon as that can be had. */
  private staysUnconfined({ runtime }: SessionRecord): boolean {
    if (runtime) return runtime === "none";
    return this.settings.NETCLODE_RUNTIME === "none" || this.settings.NETCLODE_RUNTIME === "container";
  }

  private engineNames(): readonly EngineName[] {
    const { NETCLODE_CONTAINER_ENGINE: wanted } = this.settings;
    return wanted === "auto" ? ENGINE_NAMES : [wanted];
  }

  private containerOn(name: EngineName, chosen?: ChosenImage): ContainerRuntime {
    const ref = chosen ? currentRef(this.images, chosen) : this.settings.NETCLODE_AGENT_IMAGE;
    const key = `${name} ${ref ?? ""}`;
    let runtime = this.containers.get(key);
    if (!runtime) {
      const engine = new ContainerEngine(name);
      runtime = new ContainerRuntime(engine, new AgentImage(engine, ref, this.log, this.closing.signal));
      this.containers.set(key, runtime);
    }
    return runtime;
  }

  private async whyNoBubblewrap(): Promise<string | undefined> {
    if (this.hasBubblewrapWorked) return undefined;
    const cause = await BUBBLEWRAP.whyUnavailable();
    this.hasBubblewrapWorked = cause === undefined;
    return cause?.replace(/\.$/, "");
  }
}

function cannotFence(cause: string): NetclodeError {
  return new NetclodeError(
    "failed",
    `A session with network rules or secrets needs isolation, and there is none: ${cause}. Without it, a program could get past the gateway, and read the secrets. Use Docker, podman, Linux with bubblewrap, or a cluster.`,
  );
}
