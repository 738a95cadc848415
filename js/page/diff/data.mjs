// What `report/src/diff/html.rs` wrote of a comparison. A function is known by its position in `names`.

import { chosenMetric } from "../common/metric.mjs";
import { withoutImportPaths } from "../common/names.mjs";
import { unpack } from "../common/unpack.mjs";

/** @typedef {[before: number, after: number]} Change */
/**
 * @typedef {object} Comparison
 * @property {[before: string, after: string]} profiles as the command named them
 * @property {[before: string, after: string]} modules
 * @property {boolean} exact
 * @property {string[]} warnings
 * @property {[demand: string, failure: string | null][]} gates
 * @property {[name: string, cells: string[]][]} totals
 * @property {[name: string, cells: string[]][]} spans
 * @property {import("../common/metric.mjs").Metric[]} metrics
 * @property {[short: string, full: string][]} names
 * @property {[...Change, name: number, position: string, text: string][]} lines by instructions
 * @property {number} all_lines how many changed; `lines` has those that changed most
 */
/**
 * The chosen metric.
 * @typedef {object} Changes
 * @property {import("../common/metric.mjs").Metric} metric
 * @property {Change} whole
 * @property {[...Change, name: number][]} functions the self amounts that changed
 * @property {[parent: number | null, name: number, ...Change][]} nodes the totals of each stack
 */

/** @type {Comparison} */
export const comparison = await unpack("index");
for (const names of comparison.names) names[0] = withoutImportPaths(names[0]);

/** @returns {Promise<Changes | undefined>} nothing if the profiles have no metric in common */
export async function chosenChanges() {
  const metric = chosenMetric(comparison.metrics);
  return metric && { metric, ...(await unpack(`metric${comparison.metrics.indexOf(metric)}`)) };
}
