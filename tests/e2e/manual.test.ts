// The manual points only at pages, headings and source files that exist.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "#lib/host/package-path.js";

const PARTS = ["proto", "lib", "services", "clients", "tests", "deploy", "scripts"];
/** The deploying guide has its reader make this. */
const READERS_OWN = "deploy/k8s/overlays/mine/";
const inDocs = readdirSync(packagePath("docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", ...inDocs.map((name) => `docs/${name}`)];

/** Without its blocks of code. */
const proseOf = (page: string) => readFileSync(packagePath(page), "utf8").replace(/^```.*?^```/gms, "");
const capturesIn = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, captured]) => captured);

/** As GitHub makes them. */
function anchorsOf(page: string) {
  const headings = capturesIn(proseOf(page), /^#+ (.*)/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("each link leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap((page) => capturesIn(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).map((to) => [page, to]));
  const broken = links.filter(([page, to]) => {
    const [file, anchor] = to.split("#");
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(packagePath(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(links).toContainEqual(["README.md", "docs/cli.md"]);
  expect(broken).toEqual([]);
});

test("each source file that is named exists", () => {
  const files = PARTS.flatMap((part) => readdirSync(packagePath(part), { recursive: true }));
  const fileNames = new Set(files.map((path) => basename(path)));
  const named = PAGES.flatMap((page) => capturesIn(proseOf(page), /`([\w./-]+)`/g));
  const paths = named.filter((name) => name.includes("/") && PARTS.includes(name.split("/")[0]));
  expect(paths).toContain("lib/rpc/channel.ts");
  expect(paths.filter((path) => !path.startsWith(READERS_OWN) && !existsSync(packagePath(path)))).toEqual([]);
  expect(named.filter((name) => /^[\w.-]+\.tsx?$/.test(name) && !fileNames.has(name))).toEqual([]);
});
