// Draws the headline terminal measures as an SVG: one group of bars for each, on a scale of its own.
import { type Comparison, figure } from "./report.js";

/** The titles of the comparisons that are drawn, in the chart's order. */
const HEADLINES = [
  /^Keys shown .*, in (bash|Claude Code)$/,
  /^Keystroke echo on loopback$/,
  /^cat of .*, on loopback$/,
  /^Ctrl\+C to prompt/,
  /^Launch to prompt, on a running session$/,
];
/** These are in the tables only. */
const LEFT_OUT = ["ssh -J with tmux", "bare PTY"];

/** A phone shows this width nearly unscaled. All lengths are in pixels. */
const WIDTH = 400;
const MARGIN = 12;
const LINE_HEIGHT = 16;
const GROUP_GAP = 8;
const BAR_LEFT = 80;
const BAR_HEIGHT = 10;
/** It leaves room for the figure after the longest bar. */
const LONGEST_BAR = 235;
/** As many characters as fit in the width, in a wide font. */
const TITLE_COLUMNS = 52;

/** The chart paints its own background, since a page's theme need not be the system's. */
const STYLE = `
  svg { font: 12px system-ui, sans-serif; --paper: #fff; --ink: #1f2328; --own: #0969da; --other: #8c959f }
  @media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e6edf3; --own: #58a6ff; --other: #6e7681 } }
  text { fill: var(--ink) }
  .title { font-weight: 600 }
  .paper { fill: var(--paper) }
  .own { fill: var(--own) }
  .other { fill: var(--other) }
`;

function escapeXml(text: string) {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function wrap(text: string) {
  return text.match(new RegExp(`\\S.{0,${TITLE_COLUMNS - 1}}(?= |$)|\\S+`, "g"));
}

function textAt(x: number, y: number, text: string, className?: string) {
  return `<text x="${x}" y="${y}"${className ? ` class="${className}"` : ""}>${escapeXml(text)}</text>`;
}

/** Returns the lines of one comparison. Each draws itself on the baseline `y`. */
function linesOf({ title, unit, medians }: Comparison) {
  const bars = Object.entries(medians).filter(([name]) => !LEFT_OUT.includes(name));
  const largest = Math.max(...bars.map(([, value]) => value));
  const heading = wrap(`${title} (${unit === "ms" ? "less" : "more"}\u00a0is\u00a0better)`);
  const headingLines = heading.map((text) => (y: number) => textAt(MARGIN, y, text, "title"));
  const barLines = bars.map(([name, value], index) => (y: number) => {
    const length = value > 0 ? Math.ceil((LONGEST_BAR * value) / largest) : 0;
    const box = `x="${BAR_LEFT}" y="${y - BAR_HEIGHT + 1}" width="${length}" height="${BAR_HEIGHT}"`;
    const bar = `<rect ${box} class="${index === 0 ? "own" : "other"}"/>`;
    return textAt(MARGIN, y, name) + bar + textAt(BAR_LEFT + length + 5, y, `${figure(value)} ${unit}`);
  });
  return [...headingLines, ...barLines];
}

/** Throws if a headline is missing from `comparisons`, so that a partial run cannot replace the whole chart. */
export function drawChart(comparisons: Comparison[], machine: string) {
  const elements: string[] = [];
  let y = GROUP_GAP;
  for (const headline of HEADLINES) {
    const matching = comparisons.filter(({ title }) => headline.test(title));
    if (matching.length === 0) throw new Error(`The chart needs a comparison like ${headline}. Run its part too.`);
    for (const comparison of matching) {
      for (const drawLine of linesOf(comparison)) {
        y += LINE_HEIGHT;
        elements.push(drawLine(y));
      }
      y += GROUP_GAP;
    }
  }
  for (const text of wrap(machine)) {
    y += LINE_HEIGHT;
    elements.push(textAt(MARGIN, y, text));
  }
  const size = `width="${WIDTH}" height="${y + MARGIN}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${WIDTH} ${y + MARGIN}" role="img">`,
    "<title>netclode's terminal beside mosh, ssh and an earlier release</title>",
    `<style>${STYLE}</style>`,
    `<rect ${size} rx="6" class="paper"/>`,
    ...elements,
    "</svg>\n",
  ].join("\n");
}
