// The coding agents under test: their versions, how to point each at the mock API, and what each says of itself.
//
// A setting here may choose the mock, skip a first-run dialog, keep a run from reaching out or leaving anything behind,
// or have the user asked about a command. None may touch status, titles or notifications, which must need no set-up.
import { ANTHROPIC } from "./mock/anthropic.js";
import type { Dialect } from "./mock/dialect.js";
import { GOOGLE } from "./mock/google.js";
import { OPENAI } from "./mock/openai.js";

const MADE_UP_KEY = "made-up-key";

/** What it takes to install a coding agent, and to run it as far as its prompt. */
export interface CodingAgent {
  name: string;
  npmPackage: string;
  version: string;
  /** The package's own script that finishes its install, if it needs one. */
  installScript?: string;
  /** The folder of `node_modules` that has the program, if it is not `.bin`. */
  programFolder?: string;
  program: string;
  args: string[];
  dialect: Dialect;
  /** Its variables, and the files of its home. `folder` is where it will run. */
  settings(apiUrl: string, folder: string): { env: Record<string, string>; files: Record<string, string> };
  /** What its screen shows once it takes a prompt. */
  readyScreen: RegExp;
}

/** A coding agent that reports its status. */
export interface ReportingAgent extends CodingAgent {
  /** The `app` of its activity. */
  app: string;
  /** Whether npm's command is a script that runs the real program as its child. */
  hasLauncher: boolean;
  permission: {
    /** What its screen shows once it takes an answer. */
    screen: string;
    /** The message of its activity while it asks about `command`. */
    message(command: string): string;
    /** Each of these keys allows the command, with no Return after it. */
    allowKeys: string[];
  };
  /** Its state after the user has refused a command or interrupted a turn. */
  stateAfterCancel: "idle" | "done";
  /** What its screen shows if Ctrl+Z has to be pressed again. */
  suspendHint?: string;
}

const CLAUDE_CODE: ReportingAgent = {
  name: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  version: "2.1.358",
  installScript: "install.cjs",
  program: "claude",
  // By default a model decides on each command, and the user is not asked.
  args: ["--permission-mode", "default"],
  dialect: ANTHROPIC,
  settings: (apiUrl, folder) => ({
    env: {
      ANTHROPIC_BASE_URL: apiUrl,
      ANTHROPIC_API_KEY: MADE_UP_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_AUTOUPDATER: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    },
    files: {
      ".claude.json": JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [MADE_UP_KEY], rejected: [] },
        projects: { [folder]: { hasTrustDialogAccepted: true } },
      }),
    },
  }),
  readyScreen: /^❯/m,
  app: "claude-code",
  hasLauncher: false,
  permission: { screen: "1. Yes", message: (command) => `approve Bash: ${command}`, allowKeys: ["\r", "1"] },
  stateAfterCancel: "idle",
};

const CODEX: ReportingAgent = {
  name: "Codex",
  npmPackage: "@openai/codex",
  version: "0.177.3",
  program: "codex",
  args: [],
  dialect: OPENAI,
  settings: (apiUrl, folder) => ({
    env: { MOCK_API_KEY: MADE_UP_KEY },
    files: {
      ".codex/config.toml": `
        model = "mock"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        otel.metrics_exporter = "none"
        features.plugins = false
        # Its background server would outlive the terminal.
        features.daemon_auto_start = false
        model_providers.mock = { name = "mock", base_url = "${apiUrl}/v1", env_key = "MOCK_API_KEY" }
        projects."${folder}".trust_level = "trusted"`,
    },
  }),
  readyScreen: /mock default/,
  app: "codex",
  hasLauncher: true,
  permission: { screen: "1. Yes, proceed", message: () => "", allowKeys: ["\r", "1", "y"] },
  stateAfterCancel: "idle",
};

const GEMINI_CLI: ReportingAgent = {
  name: "Gemini CLI",
  npmPackage: "@google/gemini-cli",
  version: "0.72.0",
  program: "gemini",
  args: [],
  dialect: GOOGLE,
  settings: (apiUrl, folder) => ({
    // With a model named, it does not first ask another model which one to use.
    env: { GOOGLE_GEMINI_BASE_URL: apiUrl, GEMINI_API_KEY: MADE_UP_KEY, GEMINI_MODEL: "mock" },
    files: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
      }),
      ".gemini/trustedFolders.json": JSON.stringify({ [folder]: "TRUST_FOLDER" }),
    },
  }),
  readyScreen: /Type your message/,
  app: "gemini",
  hasLauncher: true,
  permission: { screen: "1. Allow once", message: () => "Action Required (project)", allowKeys: ["\r", "1"] },
  // Its title is the same after a turn that was cut short as after one that has finished.
  stateAfterCancel: "done",
  suspendHint: "Press Ctrl+Z again",
};

const OPENCODE: CodingAgent = {
  name: "opencode",
  npmPackage: "opencode-ai",
  version: "1.19.5",
  // Its install script would run the program outside a sandbox.
  programFolder: `opencode-linux-${process.arch}/bin`,
  program: "opencode",
  args: [],
  dialect: ANTHROPIC,
  settings: (apiUrl) => ({
    env: {
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        autoupdate: false,
        share: "disabled",
        model: "anthropic/mock",
        enabled_providers: ["anthropic"],
        provider: { anthropic: { options: { baseURL: `${apiUrl}/v1`, apiKey: MADE_UP_KEY }, models: { mock: {} } } },
      }),
    },
  }),
  readyScreen: /Ask anything/,
};

/** opencode is not among these, because it reports no status. */
export const REPORTING_AGENTS = [CLAUDE_CODE, CODEX, GEMINI_CLI];
export const CODING_AGENTS: CodingAgent[] = [...REPORTING_AGENTS, OPENCODE];
