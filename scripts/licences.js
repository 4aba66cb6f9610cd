// The licences of the libraries that are bundled into dist/, which must travel with their code.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** `metafiles` are esbuild's lists of what went into each bundle. */
export async function licencesOf(metafiles) {
  const inputs = metafiles.flatMap(({ outputs }) =>
    Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs)),
  );
  const folders = new Set(inputs.map(packageFolderOf).filter(Boolean));
  const notices = await Promise.all([...folders].sort().map(noticeOf));
  return notices.join(`\n\n${"-".repeat(80)}\n\n`).concat("\n");
}

/** Undefined for a file of our own. */
function packageFolderOf(path) {
  return /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0];
}

async function noticeOf(folder) {
  const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (!license && files.length === 0) throw new Error(`${name} names no licence, so it cannot be bundled.`);
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return [`${name} ${version} (${license ?? "see below"})`, ...texts.map((text) => text.trim())].join("\n\n");
}
