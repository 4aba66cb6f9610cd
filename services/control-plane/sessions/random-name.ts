// Names for sessions whose owner gave none: short, and easy to type on a phone.
import { randomInt } from "node:crypto";

const ADJECTIVES = `amber bold brisk calm clear coral crisp deft eager fair fleet glad golden grand jolly keen kind
  lucky merry mild misty neat noble quick quiet rapid snowy sunny swift tidy vivid warm`.split(/\s+/);
const NOUNS = `badger birch brook cedar cliff comet crane delta dune falcon fern finch fjord fox grove harbor
  heron lark lynx maple meadow moss otter owl pine raven reef ridge robin seal willow wren`.split(/\s+/);

/** After a few collisions the name gets a number, so that an owner never runs out. */
export function randomName(attempt: number): string {
  const name = `${ADJECTIVES[randomInt(ADJECTIVES.length)]}-${NOUNS[randomInt(NOUNS.length)]}`;
  return attempt < 2 ? name : `${name}-${randomInt(1000, 10_000)}`;
}
