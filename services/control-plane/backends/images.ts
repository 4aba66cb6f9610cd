// The images that the operator offers besides the default one.
import * as v from "valibot";
import { NetclodeError } from "#lib/base/errors.js";
import { printable } from "#lib/base/printable.js";
import { itemsOf, parsedWith } from "#lib/host/settings.js";
import { DEFAULT_IMAGE } from "#proto/limits.js";

const MAX_IMAGES = 64;
const ENTRY_FORM = /^([a-z0-9][a-z0-9._-]{0,62})\s*=\s*["']?(\w[\w./:@-]{0,511})$/i;

/** References by name. */
export type Images = ReadonlyMap<string, string>;

/** What a session stores of its image. */
export interface ChosenImage {
  name: string;
  /** The reference that the name had when the session was made. */
  firstRef: string;
}

/** NAME=REFERENCE, divided by commas or line breaks. */
export const IMAGES_SETTING = v.optional(parsedWith(parseImages), "");

function parseImages(text: string): Images {
  const images = new Map<string, string>();
  for (const entry of itemsOf(text.replace(/#.*/g, ""))) {
    const [, typed, ref] = ENTRY_FORM.exec(entry) ?? [];
    if (!typed || !ref) throw new Error(`"${entry}" is not NAME=REFERENCE, as in rust=example.com/team/rust:1.`);
    const name = typed.toLowerCase();
    if (name === DEFAULT_IMAGE) throw new Error(`the name "${name}" stands for NETCLODE_AGENT_IMAGE.`);
    if (images.has(name)) throw new Error(`it has the name "${name}" twice.`);
    images.set(name, ref);
  }
  if (images.size > MAX_IMAGES) throw new Error(`it may list ${MAX_IMAGES} images.`);
  return images;
}

/** Undefined for the default image. Throws if the operator offers none of that name. */
export function chooseImage(images: Images, typed: string): ChosenImage | undefined {
  const name = typed.trim().toLowerCase() || DEFAULT_IMAGE;
  if (name === DEFAULT_IMAGE) return undefined;
  const firstRef = images.get(name);
  if (firstRef) return { name, firstRef };
  const advice =
    images.size > 0
      ? `Choose one of ${[DEFAULT_IMAGE, ...images.keys()].join(", ")}.`
      : "The operator lists none in NETCLODE_IMAGES.";
  throw new NetclodeError("invalid", `There is no image "${printable(name, 80)}". ${advice}`);
}

/** A session follows its image's name to a new reference. If the name is no longer listed, it still starts. */
export function currentRef(images: Images, { name, firstRef }: ChosenImage): string {
  return images.get(name) ?? firstRef;
}
