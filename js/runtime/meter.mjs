// Finds what an instance has counted since it was last looked at.

/** @import { Change, Storage } from "./types.mjs" */
import { addPeaks, findPeak } from "./peaks.mjs";

/** `instrument/src/weights.rs` writes it. */
export const WEIGHTS_SECTION = "wasm-tally.weights";

/**
 * What a module's cells mean to a span.
 * @typedef {object} Layout
 * @property {number[]} rows The bounds of the cells that are pairs of a target and its count.
 * @property {number[]} unread The bounds of cells that are of no use.
 * @property {number} firstCounter The first edge counter, or 0 if edges are not counted.
 * @property {Float64Array} weights The instructions that each of those stands for.
 * @property {number[]} [heap] What `findPeak` needs, if live blocks are followed.
 */

/**
 * @param {ArrayBuffer} weights
 * @param {ArrayBuffer | undefined} heap
 * @returns {Layout}
 */
export function readLayout(weights, heap) {
  const numbers = readNumbers(weights);
  const [rows, unread, firstCounter] = [numbers.slice(0, 2), numbers.slice(2, 4), numbers[4]];
  return {
    rows,
    unread,
    firstCounter,
    weights: Float64Array.from(numbers.slice(5)),
    heap: heap && readNumbers(heap),
  };
}

/** @param {ArrayBuffer} section Signed numbers in LEB128. */
function readNumbers(section) {
  const numbers = [];
  let [value, scale] = [0, 1];
  for (const byte of new Uint8Array(section)) {
    const isLast = byte < 0x80;
    value += scale * (isLast && byte >= 0x40 ? byte - 0x80 : byte & 0x7f);
    scale *= 0x80;
    if (!isLast) continue;
    numbers.push(value);
    [value, scale] = [0, 1];
  }
  return numbers;
}

/** @type {(halves: Int32Array, cell: number) => string} */
const textOf = (halves, cell) =>
  String((BigInt(halves[2 * cell + 1] >>> 0) << 32n) | BigInt(halves[2 * cell] >>> 0));

/** @type {(halves: Int32Array, cell: number) => number} */
const valueOf = (halves, cell) => halves[2 * cell + 1] * 2 ** 32 + (halves[2 * cell] >>> 0);

/** A copy of one instance's cells. */
export class Meter {
  #layout;
  #halves;
  /** Where cells go that can only be read one by one. */
  #fetched = new BigInt64Array(0);

  /**
   * @param {Layout} layout
   * @param {string} cells Where it begins, as a dump has them.
   * @param {Storage} storage
   */
  constructor(layout, cells, { count, extent }) {
    // The table of blocks lies far beyond the cells that are compared.
    const end =
      extent === undefined ? count : extent + 1 + Number(cells.match(`\\[${extent},(\\d+)`)?.[1] ?? 0);
    const pairs = [...cells.matchAll(/(\d+),(\d+)/g)].filter(([, cell]) => Number(cell) < end);
    const copy = new BigUint64Array(Number(pairs.at(-1)?.[1] ?? -1) + 1);
    for (const [, cell, value] of pairs) copy[Number(cell)] = BigInt(value);
    this.#layout = layout;
    this.#halves = new Int32Array(copy.buffer);
  }

  /**
   * Returns how the cells have changed, if they have, and moves on to them.
   * @param {Storage} storage
   * @returns {Change | undefined}
   */
  advance(storage) {
    const [now, { rows, unread, firstCounter, weights, heap }] = [this.#read(storage), this.#layout];
    if (this.#halves.length < now.length) {
      const larger = new Int32Array(Math.max(now.length, 2 * this.#halves.length));
      larger.set(this.#halves);
      this.#halves = larger;
    }
    /** @type {Change} */
    const change = { cells: [], rows: new Map(), instructions: firstCounter ? 0 : NaN };
    this.#compare(now, 0, rows[0], change.cells);
    this.#compareRows(now, change.rows);
    this.#compare(now, rows[1], unread[0], change.cells);
    this.#compare(now, Math.max(rows[1], unread[1]), now.length / 2, change.cells);
    for (let at = 0; at < change.cells.length; at += 2) {
      const counter = change.cells[at] - firstCounter;
      if (counter >= 0 && counter < weights.length)
        change.instructions += weights[counter] * change.cells[at + 1];
    }
    if (heap) findPeak(change, heap, (cell) => valueOf(now, cell));
    storage.clearHigh?.();
    return change.cells.length > 0 || change.rows.size > 0 ? change : undefined;
  }

  /**
   * Returns the cells that are in use, as two halves each.
   * @param {Storage} storage
   */
  #read({ source, count, extent }) {
    const countUsed = (/** @type {(cell: number) => bigint} */ read) =>
      extent === undefined ? count : extent + 1 + Number(read(extent));
    if (typeof source !== "function") {
      const whole = new BigInt64Array(source.buffer);
      return new Int32Array(whole.buffer, 0, 2 * countUsed((cell) => whole[cell]));
    }
    const [used, [skipFrom, skipTo]] = [countUsed(source), this.#layout.unread];
    if (this.#fetched.length < used) this.#fetched = new BigInt64Array(Math.min(2 * used, count));
    const cells = this.#fetched;
    for (let cell = 0; cell < skipFrom; cell++) cells[cell] = source(cell);
    for (let cell = skipTo; cell < used; cell++) cells[cell] = source(cell);
    return new Int32Array(cells.buffer, 0, 2 * used);
  }

  /**
   * @param {Int32Array} now
   * @param {number} start
   * @param {number} end
   * @param {number[]} changes
   */
  #compare(now, start, end, changes) {
    const before = this.#halves;
    for (let low = 2 * start; low < 2 * end; low += 2) {
      if (now[low] === before[low] && now[low + 1] === before[low + 1]) continue;
      const high = (now[low + 1] - before[low + 1]) | 0;
      // A key may not fit in a double, and the reader takes no notice of it.
      if (Math.abs(high) < 2 ** 20)
        changes.push(low / 2, high * 2 ** 32 + (now[low] >>> 0) - (before[low] >>> 0));
      before[low] = now[low];
      before[low + 1] = now[low + 1];
    }
  }

  /**
   * Another target may have taken a row, so its counts are kept by their key.
   * @param {Int32Array} now
   * @param {Change["rows"]} changes
   */
  #compareRows(now, changes) {
    const [before, [start, end]] = [this.#halves, this.#layout.rows];
    for (let at = 2 * start; at < 2 * end; at += 4) {
      const differs =
        (now[at] ^ before[at]) |
        (now[at + 1] ^ before[at + 1]) |
        (now[at + 2] ^ before[at + 2]) |
        (now[at + 3] ^ before[at + 3]);
      if (!differs) continue;
      const [key, count] = [at / 2, at / 2 + 1];
      const [oldRow, row] = [before, now].map((halves) => `${count},${textOf(halves, key)}`);
      changes.set(oldRow, -valueOf(before, count));
      changes.set(row, (changes.get(row) ?? 0) + valueOf(now, count));
      before.set(now.subarray(at, at + 4), at);
    }
  }
}

/**
 * Returns the sum of two changes, and leaves both as they are.
 * @param {Change | undefined} sum
 * @param {Change} more
 * @param {boolean} isAfter Whether it goes on where the sum ends.
 * @returns {Change}
 */
export function addChange(sum, more, isAfter) {
  if (!sum) return more;
  const [a, b, cells, rows] = [sum.cells, more.cells, /** @type {number[]} */ ([]), new Map(sum.rows)];
  for (let [left, right] = [0, 0]; left < a.length || right < b.length;) {
    const cell = Math.min(left < a.length ? a[left] : Infinity, right < b.length ? b[right] : Infinity);
    const first = left < a.length && a[left] === cell ? a[(left += 2) - 1] : 0;
    cells.push(cell, first + (right < b.length && b[right] === cell ? b[(right += 2) - 1] : 0));
  }
  for (const [row, count] of more.rows) rows.set(row, (rows.get(row) ?? 0) + count);
  return { cells, rows, instructions: sum.instructions + more.instructions, ...addPeaks(sum, more, isAfter) };
}
