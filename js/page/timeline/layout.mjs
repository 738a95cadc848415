// Divides a stretch into columns, and finds what each shows of a track.

import { DOING, sampleFrom } from "./data.mjs";

/** @import { Stretch, Timeline, Track } from "./data.mjs" */
/** @typedef {Stretch & { columns: number }} Scale */
/**
 * Columns in a row that have the same call.
 * @typedef {object} Box
 * @property {number} node or, below zero, -1 less what the thread did outside wasm
 * @property {number} first column
 * @property {number} end
 * @property {Stretch} time
 */

/** A call that this share of the columns has says nothing about any moment. */
const COMMON = 0.95;

/**
 * Tells whether two samples are near enough to be of one call. So does `adjoin` in `report/src/analysis/timeline/events.rs`.
 * @type {(timeline: Timeline, gap: number, length: number) => boolean}
 */
const adjoin = (timeline, gap, length) => gap <= Math.max(timeline.bridged_gap, length);

/** @type {(scale: Scale, time: number) => number} */
export const columnAt = ({ from, to, columns }, time) => (columns * (time - from)) / (to - from);
/** @type {(scale: Scale, column: number) => number} */
export const timeAt = ({ from, to, columns }, column) => from + ((to - from) * column) / columns;

/**
 * Returns for each column the sample that stands for it or -1, and how much of it each activity fills.
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Scale} scale
 */
export function columnsOf({ doing }, track, scale) {
  const { starts, lengths, places } = track;
  const width = (scale.to - scale.from) / scale.columns;
  const samples = new Int32Array(scale.columns).fill(-1);
  const shares = Object.values(DOING).map(() => new Float32Array(scale.columns));
  for (let column = 0, next = sampleFrom(track, scale.from); column < scale.columns; column++) {
    const [first, end, middle] = [next, timeAt(scale, column + 1), timeAt(scale, column + 0.5)];
    while (next < starts.length && starts[next] + lengths[next] / 2 < end) next++;
    // A sample may be wider than a column, and a timer's jitter leaves small gaps.
    const isNear = (/** @type {number} */ sample) => Math.abs(starts[sample] + lengths[sample] / 2 - middle) <= lengths[sample] * 0.6;
    samples[column] = next > first ? (first + next) >> 1 : ([next - 1, next].find(isNear) ?? -1);
    if (samples[column] < 0) continue;
    if (width < 4 * lengths[samples[column]]) shares[doing[places[samples[column]]]][column] = 1;
    else for (let sample = first; sample < next; sample++) shares[doing[places[sample]]][column] += lengths[sample] / width;
  }
  return { samples, shares };
}

/**
 * Returns the stack of a sample, outermost first, as a box has its nodes.
 * @param {Timeline} timeline
 * @param {number} place
 */
export function stackAt({ nodes, parents, doing }, place) {
  const stack = [];
  for (let node = nodes[place] ?? -1; node >= 0; node = parents[node]) stack.push(node);
  return stack.length > 0 ? stack.reverse() : [-1 - doing[place]];
}

/**
 * Returns how many of the outermost frames nearly all `stacks` share.
 * @param {number[][]} stacks
 */
function commonDepth(stacks) {
  const inWasm = stacks.filter((stack) => stack[0] >= 0);
  for (let depth = 0; ; depth++) {
    const deeper = inWasm.filter((stack) => stack.length > depth + 1).map((stack) => stack[depth]).sort((a, b) => a - b);
    const usual = deeper[deeper.length >> 1];
    if (deeper.filter((node) => node === usual).length <= inWasm.length * COMMON) return depth;
  }
}

/**
 * Returns up to `room` rows of boxes. If that is too few, the common callers are left out, and the last row has the innermost function.
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Int32Array} samples of the columns
 * @param {number} room
 */
export function boxesOf(timeline, { starts, lengths, places }, samples, room) {
  const stacks = Array.from(samples, (sample) => (sample < 0 ? [] : stackAt(timeline, places[sample])));
  const deepest = stacks.reduce((most, stack) => Math.max(most, stack.length), 0);
  const skipped = Math.max(0, deepest > room ? Math.min(commonDepth(stacks), deepest - room) : 0);
  /** @type {Box[][]} */
  const rows = Array.from({ length: Math.min(room, deepest - skipped) }, () => []);
  let lastEnd = 0;
  stacks.forEach((stack, column) => {
    if (stack.length === 0) return;
    const shown = stack.length > skipped ? stack.slice(skipped) : stack.slice(-1);
    if (shown.length > room) shown.splice(room - 1, shown.length - room);
    const [from, length] = [starts[samples[column]], lengths[samples[column]]];
    shown.forEach((node, row) => {
      const last = rows[row].at(-1);
      const goesOn = last?.node === node && last.end === lastEnd && (lastEnd === column || adjoin(timeline, from - last.time.to, length));
      if (goesOn) [last.end, last.time.to] = [column + 1, from + length];
      else rows[row].push({ node, first: column, end: column + 1, time: { from, to: from + length } });
    });
    lastEnd = column + 1;
  });
  return rows;
}

/**
 * Returns the time of a box with the neighbouring samples of the same call, which its columns did not stand for.
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Box} box
 * @returns {Stretch}
 */
export function exactTimeOf(timeline, track, { node, time }) {
  const { starts, lengths, places } = track;
  /** @type {(sample: number, neighbour: number) => boolean} */
  const goesOn = (sample, neighbour) =>
    adjoin(timeline, Math.abs(starts[neighbour] - starts[sample]) - lengths[sample], lengths[sample]) && stackAt(timeline, places[neighbour]).includes(node);
  let [first, last] = [sampleFrom(track, time.from), sampleFrom(track, time.to) - 1];
  while (goesOn(first, first - 1)) first--;
  while (goesOn(last, last + 1)) last++;
  return { from: starts[first], to: starts[last] + lengths[last] };
}
