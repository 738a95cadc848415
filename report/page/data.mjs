// Unpacks what `src/html/` wrote. A function is known by its position in `profile.functions`.

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} name
 * @property {string} [full_name] with its generic arguments and parameters
 * @property {string | null} about
 * @property {boolean} [inlined]
 * @property {boolean} defined
 * @property {number | null} instructions
 * @property {number | null} entries
 * @property {number | null} backedges
 * @property {number | null} inclusive instructions with its callees', if call paths were counted
 * @property {Allocated} [allocated]
 * @property {number} own nanoseconds in its own code
 * @property {number} total nanoseconds with its callees
 */
/** @typedef {{ count: number | null, bytes: number | null, live: number | null }} Allocated */
/** @typedef {{ metric: string, unit: string, source: "sampled" | "exact" | "estimated", divided: boolean, nodes: [parent: number | null, row: number, total: number][] }} Flame */
/** @typedef {{ function: number, at: number, position: string | null, count: number, detail: number }} HotSpot */
/**
 * @typedef {object} Profile
 * @property {string} file
 * @property {boolean} exact
 * @property {string[]} warnings
 * @property {string | null} ending How the runs ended, if they all did so normally.
 * @property {number} defined
 * @property {number | null} instructions
 * @property {number | null} entries
 * @property {{ computing: number, samples: number, probes: number, host: number, waiting: number } | null} time
 * @property {Allocated & { peak: number | null, why_no_live: string | null } | null} heap
 * @property {[share: string, side: string][]} sides how the time of its threads is split, if V8 sampled it
 * @property {[calls: number, direction: string, name: string][]} crossings
 * @property {[time: number, path: string][]} callers in JavaScript
 * @property {number | null} requests
 * @property {[route: string, cost: { count: number, failed: number, instructions: { total: number, median: number, p99: number, worst: number } | null }][]} routes
 * @property {Row[]} functions
 * @property {Flame[]} flames
 * @property {HotSpot[]} loops
 * @property {HotSpot[]} sites
 * @property {number[]} chunks
 */
/** @typedef {[row: number, count: number, inclusive?: number | null]} Calls */
/** @typedef {[label: string, text: string, runs: number | null, time: number, notes: string]} Line */
/** @typedef {[at: number, runs: number, length: number, position: string | null, callees: string[]]} Block */
/** @typedef {[from: number | null, to: number | null, count: number, reason: string]} Link */
/** @typedef {{ at: number, position: string | null, shape: string | null, targets: Calls[], unrecorded: number }} Site */
/**
 * @typedef {object} Details
 * @property {Calls[]} callers
 * @property {Calls[]} callees
 * @property {[row: number, instructions: number][]} inlining what it was inlined into, or what was inlined into it
 * @property {Site[]} sites
 * @property {string | null} home
 * @property {string | null} unlisted
 * @property {Line[]} source
 * @property {boolean} readable
 * @property {Line[]} wasm
 * @property {Block[]} blocks
 * @property {Link[]} links
 */

/** @param {string} id */
function unpack(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, position) => text.charCodeAt(position));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The file name of each module in the page. @type {string[]} */
export const modules = await unpack("modules");
/** The position of the one that is shown. */
export const shownModule = Math.max(0, modules.findIndex((_, position) => location.search === `?module=${position}`));
const prefix = shownModule === 0 ? "" : `module${shownModule}-`;

/** @type {Profile} */
export const profile = await unpack(`${prefix}index`);

/**
 * @param {number} row
 * @returns {Promise<Details>}
 */
export async function detailsOf(row) {
  const chunk = profile.chunks.findIndex((end) => row < end);
  return (await unpack(`${prefix}chunk${chunk}`))[row - (profile.chunks[chunk - 1] ?? 0)];
}
