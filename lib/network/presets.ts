// The lists of hosts that a rule can name with one word. A rule stores the word, so it follows changes to its list.

export interface Preset {
  description: string;
  hosts: string[];
}

export const PRESETS: Readonly<Record<string, Preset>> = {
  "@anthropic": {
    description: "Claude's API and sign-in",
    hosts: ["api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"],
  },
  "@apt": {
    description: "Debian's and Ubuntu's packages",
    hosts: ["deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"],
  },
  "@crates": {
    description: "Rust's crates and toolchains",
    hosts: ["crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"],
  },
  "@gemini": {
    description: "Gemini's API and sign-in",
    hosts: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
  },
  "@github": {
    description: "GitHub's repositories, API and downloads",
    hosts: ["github.com", "api.github.com", "codeload.github.com", "uploads.github.com", "*.githubusercontent.com"],
  },
  "@go": { description: "Go's modules", hosts: ["proxy.golang.org", "sum.golang.org"] },
  "@npm": { description: "npm's and Yarn's packages", hosts: ["registry.npmjs.org", "registry.yarnpkg.com"] },
  "@openai": {
    description: "OpenAI's API, and Codex's sign-in",
    hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com"],
  },
  "@pypi": { description: "Python's packages", hosts: ["pypi.org", "files.pythonhosted.org"] },
  "@rubygems": { description: "Ruby's gems", hosts: ["rubygems.org", "index.rubygems.org"] },
};
