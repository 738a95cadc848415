// Makes long names fit, by dropping their starts: what tells them apart is at the end.

const PIXELS_PER_LETTER = 7;

/**
 * Leaves only the package's name of each of Go's import paths.
 * @param {string} text
 */
export const withoutImportPaths = (text) => text.replace(/(?<![\w./-])[\w-]+(?:\.[\w-]+)+\/(?:[\w.~-]+\/)*/g, "");

/**
 * Drops qualifiers until `name` fits into so many `pixels`, or only its last part is left.
 * @param {string} name
 * @param {number} pixels
 */
export function fitted(name, pixels) {
  const parts = name.split(/(?<=::|[./])(?=[\p{L}_]|\(\*)(?!func\d|gowrap\d|c$)/u);
  while (parts.length > 1 && parts.join("").length * PIXELS_PER_LETTER > pixels) parts.shift();
  return parts.join("");
}
