// Makes the label of a bar fit.

import { clipped, fitted, widthOf } from "../common/names.mjs";

/** What an event's label begins with, which its colour says too. @type {Record<string, string | undefined>} */
const KINDS = { span: "span ", failed_span: "failed span ", host_call: "in the host: ", instrumenting: "wasm-tally " };

/**
 * @param {string} label
 * @param {string} look an event's kind, or anything else for a call
 * @param {number} pixels
 */
export function fittedLabel(label, look, pixels) {
  if (widthOf(label) <= pixels) return label;
  const name = label.slice(KINDS[look]?.length ?? 0);
  // A step of start-up is told by its first word.
  if (look === "start_up" || look === "instrumenting") return [name, name.split(" ")[0]].find((way) => widthOf(way) <= pixels) ?? "";
  // A span may be a function, but also a route or a test's title.
  const isText = look === "trap" || (look.endsWith("span") && /^[^:<(]+ [^[(]/.test(name));
  return isText ? clipped(name, pixels) : fitted(name, pixels);
}
