// What `report/src/views/page/timeline.rs` wrote. Times are in microseconds from the start of a run.

import { unpack } from "../common/unpack.mjs";
import { isFolded } from "../profile/data.mjs";

/** What a thread did during a sample. */
export const DOING = { computing: 0, waiting: 1, probes: 2, javaScript: 3, engine: 4 };

/** @typedef {{ from: number, to: number }} Stretch */
/** @typedef {"start_up" | "instrumenting" | "span" | "failed_span" | "host_call" | "trap" | "stage"} EventKind */
/** @typedef {[from: number, to: number, kind: EventKind, label: string, lane: number]} TimedEvent */
/** @typedef {{ name: string, is_live: boolean, points: [time: number, bytes: number][] }} Curve */
/**
 * Its samples are in columns, the earliest first. Those with the same stack and operator share a place.
 * @typedef {object} Track
 * @property {string} name
 * @property {Float64Array} starts
 * @property {number[]} lengths
 * @property {number[]} places
 * @property {TimedEvent[]} events
 * @property {Curve[]} curves
 */
/**
 * @typedef {object} Tracks
 * @property {number} start
 * @property {number} end
 * @property {string[]} remarks
 * @property {[track: number, event: TimedEvent][]} moments
 * @property {number} moment_count with those that are left out
 * @property {number} bridged_gap the time without a sample over which a call goes on
 * @property {Track[]} tracks
 * @property {number[]} doing for each place
 * @property {(number | null)[]} hosts for each place, the row of the wasm function whose own code it is in
 * @property {(number | null)[]} offsets the operator in that
 */
/**
 * A tree of functions, in which each node comes after its parent.
 * @typedef {object} Stacks
 * @property {Int32Array} parents -1 for none
 * @property {Int32Array} depths
 * @property {Uint8Array} isOutermost whether no caller is the same function
 * @property {number[]} rows
 * @property {(number | null)[]} nodes for each place
 * @property {import("../profile/data.mjs").HotLine[]} lines without amounts
 * @property {(number | null)[]} place_lines for each place, unless there are no lines
 */
/** @typedef {Tracks & Stacks} Timeline */

/** @returns {Promise<Tracks>} */
async function loadTracks() {
  const all = await unpack("timeline");
  for (const track of all.tracks) {
    let time = 0;
    track.starts = Float64Array.from(track.gaps, (/** @type {number} */ gap) => (time += gap));
  }
  return all;
}

/**
 * Walks the tree depth first, counting how often each function is on the path.
 * @param {Int32Array} parents
 * @param {number[]} rows
 */
function findOutermost(parents, rows) {
  // The last item is for the root.
  const [firstChild, nextSibling] = [new Int32Array(rows.length + 1).fill(-1), new Int32Array(rows.length)];
  parents.forEach((parent, node) => {
    const above = parent < 0 ? rows.length : parent;
    nextSibling[node] = firstChild[above];
    firstChild[above] = node;
  });
  /** @type {number[]} */
  const onPath = [];
  const isOutermost = new Uint8Array(rows.length);
  for (let node = firstChild[rows.length]; node >= 0; ) {
    isOutermost[node] = Number(!onPath[rows[node]]);
    onPath[rows[node]] = (onPath[rows[node]] ?? 0) + 1;
    let next = firstChild[node];
    for (; next < 0 && node >= 0; node = parents[node]) {
      onPath[rows[node]]--;
      next = nextSibling[node];
    }
    node = next;
  }
  return isOutermost;
}

/**
 * @param {string} id
 * @returns {Promise<Stacks>}
 */
async function loadStacks(id) {
  const stacks = await unpack(id);
  const parents = Int32Array.from(stacks.ups, (/** @type {number} */ up, node) => (up > 0 ? node - up : -1));
  const depths = new Int32Array(parents.length);
  parents.forEach((parent, node) => (depths[node] = parent < 0 ? 0 : depths[parent] + 1));
  return { ...stacks, parents, depths, isOutermost: findOutermost(parents, stacks.rows) };
}

/** @type {Promise<Tracks> | undefined} */
let tracks;
/** @type {Record<string, Promise<Stacks>>} */
const stacksById = {};

/** @returns {Promise<Timeline>} with or without library code, as the address says */
export async function chosenTimeline() {
  const id = `timeline-stacks${isFolded() ? "-folded" : ""}`;
  const [own, stacks] = await Promise.all([(tracks ??= loadTracks()), (stacksById[id] ??= loadStacks(id))]);
  return { ...own, ...stacks };
}

/**
 * Returns the first sample whose middle is not before `time`.
 * @param {Track} track
 * @param {number} time
 */
export function sampleFrom({ starts, lengths }, time) {
  let [low, high] = [0, starts.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (starts[middle] + lengths[middle] / 2 < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
