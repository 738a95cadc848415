// Finds the most live bytes that a span added, and whose they were. `profile/src/solve/meter.rs` does the same.

/** @import { Change, Peak } from "./types.mjs" */

/** `instrument/src/weights.rs` writes it. */
export const HEAP_SECTION = "wasm-tally.heap";

/** The cells of a heap record, as `plan/src/parts/paths/heap.rs` has them. */
const [OWNER, CHANGED, LIVE, AT_HIGH] = [1, 2, 3, 5];
/** The high half of a heap record's owner. */
const HEAP_RECORD = 2 ** 30;

/**
 * Adds to a `change` which of its cells are live bytes, and what they were at the high.
 * @param {Change} change
 * @param {number[]} layout The cell of the high's moment, that of the first record, and the cells of each.
 * @param {(cell: number) => number} read Reads a cell as it is now.
 */
export function findPeak(change, [highAt, firstRecord, size], read) {
  /** How the live bytes of each heap record that was touched have changed. @type {Map<number, number>} */
  const touched = new Map();
  let hasHigh = false;
  for (let at = 0; at < change.cells.length; at += 2) {
    const [cell, field] = [change.cells[at], (change.cells[at] - firstRecord) % size];
    hasHigh ||= cell === highAt;
    const isOfHeap =
      (field === CHANGED || field === LIVE) &&
      Math.floor(read(cell - field + OWNER) / 2 ** 32) === HEAP_RECORD;
    if (isOfHeap) touched.set(cell - field, field === LIVE ? change.cells[at + 1] : 0);
  }
  const [live, added] = [new Map(), new Map()];
  for (const [record, difference] of touched) {
    const hasChangedSince = read(record + CHANGED) > read(highAt);
    live.set(record + LIVE, difference);
    added.set(
      record + LIVE,
      difference + (hasChangedSince ? read(record + AT_HIGH) - read(record + LIVE) : 0),
    );
  }
  change.live = live;
  change.peak = hasHigh ? higher(undefined, added) : undefined;
}

/**
 * Returns the peak of two changes together.
 * @param {Change} first
 * @param {Change} second
 * @param {boolean} isAfter Whether the second goes on where the first ends.
 * @returns {Pick<Change, "live" | "peak">}
 */
export function addPeaks(first, second, isAfter) {
  if (!isAfter) return { peak: second.peak ? higher(first.peak, second.peak.cells) : first.peak };
  const peak = second.peak ? higher(first.peak, addCells(first.live, second.peak.cells)) : first.peak;
  return { live: second.live ? addCells(first.live, second.live) : first.live, peak };
}

/**
 * @param {Peak | undefined} peak
 * @param {Map<number, number>} cells
 */
function higher(peak, cells) {
  const bytes = [...cells.values()].reduce((sum, each) => sum + each, 0);
  return bytes > (peak?.bytes ?? 0) ? { bytes, cells } : peak;
}

/**
 * @param {Map<number, number> | undefined} first
 * @param {Map<number, number>} second
 */
function addCells(first, second) {
  const sums = new Map(first);
  for (const [cell, change] of second) sums.set(cell, (sums.get(cell) ?? 0) + change);
  return sums;
}
