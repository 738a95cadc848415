// Makes long names fit. What tells them apart is at the end, so text wraps and a drawing drops the start.

import { html } from "./dom.mjs";

const PIXELS_PER_LETTER = 7;
const LABEL_INDENT = 5;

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
 * Drops qualifiers, and then letters, until `name` has no more than so many `letters`.
 * @param {string} name
 * @param {number} letters
 */
export function shortened(name, letters) {
  const parts = partsOf(name);
  while (parts.length > 1 && parts.join("").length > letters) parts.shift();
  const rest = [...parts.join("")];
  return rest.length > letters ? `…${rest.slice(rest.length - letters + 1).join("")}` : rest.join("");
}

/**
 * Returns the label of a box that is so many `pixels` wide.
 * @param {string} name
 * @param {number} pixels
 */
export const fitted = (name, pixels) => shortened(name, Math.floor((pixels - LABEL_INDENT) / PIXELS_PER_LETTER));
