// Makes and describes files in a session, for the tests of snapshots and forks.
import { expect } from "vitest";
import type { Client } from "#clients/sdk/api.js";

/** Fills the current folder with what a careless copy would get wrong. */
export const AWKWARD_FILES = String.raw`
  mkdir -p src/deep empty read-only/inner private
  echo one >src/one; echo two >src/deep/two; echo secret >private/key; echo kept >read-only/inner/kept
  printf '#!/bin/sh\n' >run; head -c 300000 /dev/urandom >binary; : >nothing
  for name in 'two words' ./-rf '*' '[a]' 'back\slash' '"quoted"' 'é日本' $'new\nline' $'\e[31mred' $'latin\xe9'; do
    echo odd >"$name"
  done
  ln -s src/one relative; ln -s /etc absolute; ln -s nowhere dangling; ln -s loop loop
  chmod 755 run; chmod 600 private/key; chmod 700 private; chmod 444 read-only/inner/kept
  chmod 555 read-only/inner read-only
  touch -d 2020-02-02T02:02:02Z src/one`;

const DESCRIBE = String.raw`{
  find . -mindepth 1 -printf '%p %y %m %l\0'
  find . -type f -printf '%p %Ts\0'
  find . -type f -exec sha1sum --zero {} +
} | LC_ALL=C sort -z | cat -v`;

export class SessionFiles {
  constructor(
    private readonly client: Client,
    readonly id: string,
  ) {}

  /** Runs a script that must succeed, in the workspace, and returns its trimmed stdout. */
  async sh(script: string) {
    const { code, stdout, stderr } = await this.client.exec(this.id, ["bash", "-ec", script]);
    expect(code, `${script}\n${stderr}`).toBe(0);
    return stdout.trim();
  }

  /** The name, kind and mode of everything in a folder, the target of each link, and each file's time and content. */
  async describe(folder = "~/workspace") {
    return (await this.sh(`cd ${folder}; ${DESCRIBE}`)).split("^@");
  }
}
