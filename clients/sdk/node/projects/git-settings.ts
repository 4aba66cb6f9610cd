// Reads git's settings on this machine, and chooses those that a copy of a repository gets.
import { toText } from "#lib/archive/entry.js";
import type { Git } from "#lib/git/git.js";
import type { Author } from "#lib/git/objects.js";
import { withoutCredentials } from "#lib/git/repo-url.js";

/** A list of what is safe, since other settings can name programs, or hold tokens. */
const CARRIED = [
  /^remote\..+\.(url|pushurl|fetch|tagopt|promisor|partialclonefilter)$/,
  /^branch\..+\.(remote|pushremote|merge|rebase)$/,
  /^submodule\..+\.(url|active)$/,
  /^(remote\.pushdefault|submodule\.active|core\.sparsecheckout(cone)?)$/,
];

export class GitSettings {
  /** In git's order, in which the last value of a key counts. */
  private constructor(private readonly entries: [key: string, value: string][]) {}

  static async read(git: Git, ...options: string[]): Promise<GitSettings> {
    const entries: [string, string][] = [];
    for await (const record of git.records(["config", ...options, "--list", "-z"])) {
      const [, key = "", value = "true"] = /^([^\n]*)(?:\n(.*))?$/s.exec(toText(record)) ?? [];
      entries.push([key, value]);
    }
    return new GitSettings(entries);
  }

  get(key: string): string | undefined {
    return this.entries.findLast(([candidate]) => candidate === key)?.[1];
  }

  valuesOf(keyForm: RegExp): string[] {
    return this.entries.filter(([key]) => keyForm.test(key)).map(([, value]) => value);
  }

  isOff(key: string): boolean {
    return /^(false|no|off|0|)$/i.test(this.get(key) ?? "true");
  }

  /** Who git would name as the author of a commit. A part that the user has not set is "". */
  author(): Author {
    const { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, EMAIL } = process.env;
    return {
      name: GIT_AUTHOR_NAME || this.get("author.name") || this.get("user.name") || "",
      email: GIT_AUTHOR_EMAIL || this.get("author.email") || this.get("user.email") || EMAIL || "",
    };
  }

  /** The settings for a copy, as lines of a config file. */
  carried(): string {
    const { name, email } = this.author();
    const lines = this.entries
      .filter(([key]) => CARRIED.some((form) => form.test(key)))
      .map(([key, value]) => configLines(withoutCredentialsInKey(key), withoutCredentials(value)));
    if (name) lines.push(configLines("user.name", name));
    if (email) lines.push(configLines("user.email", email));
    return lines.join("");
  }
}

/** A partial fetch from a bare URL makes a remote whose name is that URL. */
function withoutCredentialsInKey(key: string): string {
  return key.replace(/(?<=^remote\.).+(?=\.)/, withoutCredentials);
}

function configLines(key: string, value: string): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [, section, subsection, name] = /^([^.]+)\.(?:(.+)\.)?([^.]+)$/.exec(key) ?? [];
  return `[${section}${subsection ? ` ${quote(subsection)}` : ""}]\n\t${name} = ${quote(value)}\n`;
}
