// What `report/src/views/page/` wrote of a profile. A function is known by its row: its position in `profile.functions`.

import { chosen } from "../common/address.mjs";
import { chosenMetric } from "../common/metric.mjs";
import { withoutImportPaths } from "../common/names.mjs";
import { treeOf } from "../common/stacks.mjs";
import { unpack } from "../common/unpack.mjs";

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} name
 * @property {string | null} full_name with its generic arguments and parameters
 * @property {string | null} about
 * @property {boolean} inlined
 * @property {boolean} script Whether it is of a script that an interpreter ran.
 * @property {boolean} library
 * @property {boolean} defined
 * @property {number | null} instructions
 * @property {number | null} entries
 * @property {number | null} backedges
 * @property {Allocated | null} allocated
 */
/** @typedef {Record<string, number | undefined>} Allocated The amounts of the metrics that are charged to an allocator's caller, by name. */
/** @typedef {{ function: number, at: number, position: string | null, count: number, detail: number }} HotSpot */
/**
 * @typedef {object} Finding
 * @property {string} share
 * @property {string} of
 * @property {(string | number)[]} text with a row for each function
 * @property {string} advice
 * @property {{ view: "callers" | "code" | "memory" | "spans" | "unused" | "functions", row: number | null, at: number | null, metric: string | null }} evidence
 */
/** @typedef {{ total: number, median: number, p99: number, worst: number }} Spread */
/** @typedef {[from: number, to: number, count: number][]} Histogram */
/**
 * The spans of one name.
 * @typedef {object} SpanRow
 * @property {string} name
 * @property {string} kind
 * @property {number} count
 * @property {number} counted
 * @property {number} failed
 * @property {Spread | null} instructions
 * @property {Spread | null} duration
 * @property {{ instructions: Histogram | null, duration: Histogram | null }} histograms
 */
/**
 * @typedef {object} Profile
 * @property {boolean} exact
 * @property {string[]} warnings
 * @property {string | null} ending How the runs ended, if they all did so normally.
 * @property {Finding[]} findings
 * @property {import("../common/metric.mjs").Metric[]} metrics
 * @property {boolean | null} folded Whether library code is folded at first; null if there is none to fold.
 * @property {string} title
 * @property {{ file: string, instructions: number, time: number }[]} modules the own amounts of each binary
 * @property {boolean} has_lines
 * @property {boolean} has_timeline
 * @property {boolean} is_stretch whether `--from` or `--to` has left it only some samples
 * @property {number} defined
 * @property {number | null} ran
 * @property {number | null} instructions
 * @property {number | null} entries
 * @property {{ computing: number, samples: number, is_enough: boolean, probes: number, host: number, waiting: number } | null} time
 * @property {Allocated | null} heap
 * @property {import("./memory.mjs").Memory | null} memory
 * @property {[share: string, side: string][]} sides how the time of its threads is split, if V8 sampled it
 * @property {[calls: number, direction: string, name: string][]} crossings
 * @property {[time: number, path: string][]} callers in JavaScript
 * @property {[all: number, counted: number] | null} requests
 * @property {SpanRow[]} spans
 * @property {Row[]} functions
 * @property {HotSpot[]} loops
 * @property {HotSpot[]} sites
 * @property {number[]} chunks
 */
/** @typedef {[amount: number, row: number, position: string, number: number, text: string]} HotLine */
/**
 * The chosen metric, with or without library code.
 * @typedef {object} Measure
 * @property {import("../common/metric.mjs").Metric} metric
 * @property {boolean} [isOfStretch] whether it has only the stretch that is picked
 * @property {number} whole
 * @property {Map<number, { own: number, total: number }>} costs by row
 * @property {import("../common/stacks.mjs").Tree} tree
 * @property {HotLine[]} lines
 */
/** @typedef {[row: number, count: number, inclusive?: number | null]} Calls */
/** @typedef {[label: string, text: string, runs: number | null, time: number, notes: string, instructions?: number]} Line Only a line of source has instructions. */
/** @typedef {[at: number, runs: number, length: number, position: string | null, callees: string[]]} Block */
/** @typedef {[from: number | null, to: number | null, count: number, label: string]} Link */
/** @typedef {{ at: number, position: string | null, shape: string | null, targets: Calls[], unrecorded: number }} Site */
/**
 * @typedef {object} Details
 * @property {Calls[]} callers
 * @property {Calls[]} callees
 * @property {[row: number, instructions: number][]} inlining what it was inlined into, or what was inlined into it
 * @property {number | null} instructions with all that was inlined into it
 * @property {Site[]} sites
 * @property {string | null} home
 * @property {string | null} unlisted
 * @property {Line[]} source
 * @property {[line: number, host: number, offset: number][]} sampled the operators that the source has its time from
 * @property {boolean} readable
 * @property {Line[]} wasm
 * @property {Block[]} blocks
 * @property {Link[]} links
 */

/** @type {Profile} */
export const profile = await unpack("index");
for (const row of profile.functions) {
  const name = withoutImportPaths(row.name);
  Object.assign(row, { about: row.about && withoutImportPaths(row.about) }, name !== row.name && { name, full_name: row.full_name ?? row.name });
}

export const isFolded = () => profile.folded !== null && (chosen("fold") ? chosen("fold") === "1" : profile.folded);

/** @type {Map<string, Measure>} */
const measures = new Map();

/** @returns {Promise<Measure | undefined>} nothing if the profile has no metric */
export async function chosenMeasure() {
  const metric = chosenMetric(profile.metrics);
  if (!metric) return undefined;
  const id = `metric${profile.metrics.indexOf(metric)}${isFolded() ? "-folded" : ""}`;
  if (!measures.has(id)) {
    /** @type {{ whole: number, costs: number[][], nodes: import("../common/stacks.mjs").StackNode[], lines: HotLine[] }} */
    const { whole, costs, nodes, lines } = await unpack(id);
    measures.set(id, { metric, whole, costs: new Map(costs.map(([row, own, total]) => [row, { own, total }])), tree: treeOf(nodes), lines });
  }
  return measures.get(id);
}

/**
 * @param {number} row
 * @returns {Promise<Details>}
 */
export async function detailsOf(row) {
  const chunk = profile.chunks.findIndex((end) => row < end);
  return (await unpack(`chunk${chunk}`))[row - (profile.chunks[chunk - 1] ?? 0)];
}

/** @returns {Promise<import("./size.mjs").Sizes | null>} nothing if entries were not counted */
export const sizesOfCode = () => unpack("sizes");
