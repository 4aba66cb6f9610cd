// Takes samples in turns, and prints them.

export type Samples = Record<string, number[]>;

export interface Comparison {
  title: string;
  unit: string;
  /** By contestant. The first is netclode's. */
  medians: Record<string, number>;
}

/** All that `report` has printed in this run, for the chart. */
export const reported: Comparison[] = [];

function quantile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
}

/** Each round starts with another contestant, so that none always follows the same one. */
export async function inTurns(rounds: number, contestants: Record<string, () => Promise<number | number[]>>) {
  const names = Object.keys(contestants);
  const samples: Samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const turn of names.keys()) {
      const name = names[(turn + round) % names.length];
      samples[name].push(...[await contestants[name]()].flat());
    }
  }
  return samples;
}

export const figure = (value: number) => `${Number(value.toPrecision(3))}`;

/** The first row is netclode's. */
export function report(title: string, unit: string, samples: Samples) {
  console.log(`\n${title}`);
  const rows = Object.entries(samples);
  const own = quantile(rows[0][1], 0.5);
  const medians = Object.fromEntries(rows.map(([name, values]) => [name, quantile(values, 0.5)]));
  reported.push({ title, unit, medians });
  for (const [index, [name, values]] of rows.entries()) {
    const [low, median, high] = [0.25, 0.5, 0.75].map((share) => quantile(values, share));
    const spread = values.length > 1 ? `${figure(low)} to ${figure(high)}` : "";
    const ratio = index === 0 || median === 0 ? "" : `${(own / median).toFixed(2)} ×`;
    console.log(`  ${name.padEnd(22)}${`${figure(median)} ${unit}`.padStart(14)}  ${spread.padEnd(18)}${ratio}`);
  }
}

export function reportFacts(title: string, facts: Record<string, string>) {
  console.log(`\n${title}`);
  for (const [name, value] of Object.entries(facts)) console.log(`  ${name.padEnd(36)}${value}`);
}

export async function elapsedMs(work: () => Promise<unknown>) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
