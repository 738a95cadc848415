// The table of all functions.

import { inFull, stackNote, toneOf } from "../common/metric.mjs";
import { grouped } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { card, figureCell, nameCell, shareCell } from "../common/widgets.mjs";
import { isFolded, profile } from "./data.mjs";
import { functionLink, searchedName } from "./links.mjs";

/** @typedef {import("../common/sorted-table.mjs").Column<number>} FunctionColumn */

/** The rows of a card that ranks. */
export const LEADERS = 8;

/** @param {(row: number) => number | null | undefined} amountOf */
export function leaders(amountOf) {
  const rows = profile.functions.map((_, row) => ({ row, value: amountOf(row) ?? 0 }));
  return rows.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value).slice(0, LEADERS);
}

/**
 * Returns a function's own amount. An allocation is that of the nearest caller outside the standard library.
 * @param {import("./data.mjs").Measure} measure
 * @param {number} row
 */
export function selfOf({ metric, costs }, row) {
  const isOfHeap = profile.heap?.[metric.name] !== undefined;
  return (isOfHeap ? profile.functions[row].allocated?.[metric.name] : costs.get(row)?.own) ?? 0;
}

/**
 * @param {import("./data.mjs").Measure} measure
 * @returns {FunctionColumn[]}
 */
function costColumns(measure) {
  const { metric, costs, whole } = measure;
  /** @type {(title: string, key: (row: number) => number) => FunctionColumn[]} */
  const pair = (title, key) => [
    { title, key, cell: (row) => figureCell(inFull(metric, key(row))) },
    { title: `${title} share`, key, cell: (row) => shareCell(key(row), whole, toneOf(metric)) },
  ];
  return [...pair("self", (row) => selfOf(measure, row)), ...pair("total", (row) => costs.get(row)?.total ?? 0)];
}

/** @param {import("./data.mjs").Measure | undefined} measure */
export function functionsView(measure) {
  const { functions } = profile;
  /** @type {(title: string, field: "entries" | "backedges") => FunctionColumn} */
  const count = (title, field) => ({ title, key: (row) => functions[row][field], cell: (row) => figureCell(grouped(functions[row][field])) });
  const columns = [
    ...(measure ? costColumns(measure) : []),
    // Counts are for the whole run.
    ...(profile.is_stretch || measure?.isOfStretch ? [] : [count("calls", "entries"), count("loop repeats", "backedges")]),
    { title: "function", cell: (/** @type {number} */ row) => nameCell(functionLink(row)) },
  ];
  const rows = [...functions.keys()].filter((row) => !(isFolded() && functions[row].library) || measure?.costs.has(row));
  const [title, note] = measure ? [`Functions by ${measure.metric.label}`, stackNote(measure.metric)] : ["Functions", profile.is_stretch ? "" : "exact"];
  return [card(title, note, sortedTable("functions", rows, searchedName, columns))];
}
