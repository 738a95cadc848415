// The source lines that cost the most.

import { inFull, selfNote, toneOf } from "../common/metric.mjs";
import { grouped, percent, sum } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { card, codeName, figureCell, remark, shareCell, sourceCell } from "../common/widgets.mjs";
import { isFolded, profile } from "./data.mjs";
import { addressOf, searchedName } from "./links.mjs";

/** @typedef {import("./data.mjs").HotLine} CostlyLine */

/** @param {CostlyLine} line */
export const lineCell = ([, row, position, number, text]) =>
  sourceCell(codeName(position, { href: addressOf(row, "source", number), note: profile.functions[row].name }), text);

/** @param {import("../common/metric.mjs").Metric} metric */
export const linesNote = (metric) =>
  isFolded() && metric.source !== "sampled" ? "library code is shared among the lines that called it by estimate" : `${selfNote(metric)}; with all inlined copies, without callees`;

/**
 * Tells whether the lines have much of the cost. They may be only those of a standard library.
 * @param {import("./data.mjs").Measure} measure
 */
export const linesTellMuch = ({ lines, whole }) => sum(lines.map((line) => line[0])) > whole * 0.05;

/** @param {import("./data.mjs").Measure} measure */
export function linesView(measure) {
  const { metric, lines, whole } = measure;
  if (lines.length === 0) return [remark(`No source line has any ${metric.label} of its own. Pick another metric.`)];
  const key = (/** @type {CostlyLine} */ line) => line[0];
  const table = sortedTable("lines", lines, ([, row, position, , text]) => `${position} ${searchedName(row)} ${text}`, [
    { title: metric.label, key, cell: (line) => figureCell(inFull(metric, key(line))) },
    { title: "share", key, cell: (line) => shareCell(key(line), whole, toneOf(metric)) },
    { title: "line", cell: lineCell },
  ]);
  const way = profile.functions.some((each) => each.script) ? "A script has them by time, with library code folded." : "Build it with debug information (-g, or debug = true).";
  const advice = !linesTellMuch(measure) && remark(`The code that does the work has no lines. ${way}`);
  const note = `${linesNote(metric)}; these ${grouped(lines.length)} make up ${percent(sum(lines.map(key)), whole)}`;
  return [advice, card(`Hottest lines by ${metric.label}`, note, table)];
}
