// Makes long names fit. What tells them apart is at the end, so text wraps and a drawing drops the start.

import { html } from "./dom.mjs";

const PIXELS_PER_LETTER = 7;
const LABEL_INDENT = 5;
/** What follows a name to say where it is: ` [b.wasm]`, ` (file.py:12)`. */
const PLACE = /(?<=\S)(?: \[[^[\]]*\]| \((?:[^()]|\([^()]*\))*\))+$/;

/**
 * Leaves only the package's name of each of Go's import paths.
 * @param {string} text
 */
export const withoutImportPaths = (text) => text.replace(/(?<![\w./-])[\w-]+(?:\.[\w-]+)+\/(?:[\w.~-]+\/)*/g, "");

/** @param {string} name */
const partsOf = (name) => name.split(/(?<=::|[./])(?=[\p{L}_]|\(\*)(?!func\d|gowrap\d|c$)/u);

/**
 * Returns `name` so that it wraps after a qualifier, if it has to.
 * @param {string} name
 */
export const wrappable = (name) => partsOf(name).flatMap((part, position) => (position > 0 ? [html("wbr"), part] : [part]));

/**
 * Returns `name` with fewer and fewer qualifiers. Those within brackets are an argument's, and stay.
 * @param {string} name
 */
function tailsOf(name) {
  const tails = [];
  let [start, depth] = [0, 0];
  for (const part of partsOf(name)) {
    if (depth <= 0) tails.push(name.slice(start));
    start += part.length;
    depth += part.split(/[<([]/).length - part.split(/[>)\]]/).length;
  }
  return tails;
}

/**
 * Drops the place, qualifiers, arguments and then letters, until `name` has no more than so many `letters`.
 * @param {string} name
 * @param {number} letters
 */
export function shortened(name, letters) {
  if (name.length <= letters) return name;
  const tails = tailsOf(name.replace(PLACE, ""));
  const rest = [...(tails.find((tail) => tail.length <= letters) ?? tails[tails.length - 1].replace(/(?<=\w)[<(].*[>)]$/, ""))];
  return rest.length > letters ? `…${rest.slice(rest.length - letters + 1).join("")}` : rest.join("");
}

/** @param {number} pixels */
const lettersIn = (pixels) => Math.floor((pixels - LABEL_INDENT) / PIXELS_PER_LETTER);

/**
 * Returns the pixels that a `label` takes.
 * @param {string} label
 */
export const widthOf = (label) => LABEL_INDENT + label.length * PIXELS_PER_LETTER;

/**
 * Returns the label of a box that is so many `pixels` wide.
 * @param {string} name
 * @param {number} pixels
 */
export const fitted = (name, pixels) => shortened(name, lettersIn(pixels));

/**
 * Does the same for a sentence or a route, which is told by its start.
 * @param {string} text
 * @param {number} pixels
 */
export function clipped(text, pixels) {
  const [all, letters] = [[...text], lettersIn(pixels)];
  return all.length > letters ? `${all.slice(0, letters - 1).join("")}…` : text;
}
