// This thread's spans by name, and their part of the dump. `profile/src/dump/spans.rs` reads that.

/** @import { Changes, Counters, Span } from "./types.mjs" */
import { Distribution } from "./distribution.mjs";
import { addChange } from "./meter.mjs";

const MAX_NAMES = 10_000;
const OTHER = '"name":"(other spans)","kind":"marked"';
/** So many spans keep when they ran, by which they get their samples. */
const MAX_TIMES = 100_000;
/** How many of each name keep their own counts, for their instructions and for their duration. */
const [COSTLIEST, LONGEST] = [3, 2];

/** @typedef {{ number: number, duration: number, instructions: number, failed: boolean, time: number[], changes: Changes }} Single */

/** The spans that share a name, and the traps that each of them met. Only the solver can allow for those. */
class Sum {
  count = 0;
  failed = 0;
  shared = 0;
  isUnread = false;
  instructions = new Distribution();
  duration = new Distribution();
  /** @type {Changes} */
  changes = new Map();
  /** @type {number[][] | null} */
  times = [];
  /** @type {Single[]} */
  kept = [];

  /** @param {Pick<Span, "label" | "traps">} first */
  constructor({ label, traps }) {
    this.label = label;
    this.traps = traps;
  }

  /** @param {Single} single */
  offer(single) {
    const all = [...this.kept, single];
    /** @type {(span: Single, amount: "instructions" | "duration") => number} */
    const rank = (span, amount) =>
      all.filter(
        (other) =>
          other[amount] > span[amount] || (other[amount] === span[amount] && other.number < span.number),
      ).length;
    const isWorst = (/** @type {Single} */ span) =>
      rank(span, "duration") < LONGEST ||
      (!Number.isNaN(span.instructions) && rank(span, "instructions") < COSTLIEST);
    if (isWorst(single)) this.kept = all.filter(isWorst);
  }
}

/** The earliest first. @type {Span[]} */
export const openSpans = [];
/** @type {Map<string, Sum>} */
const sums = new Map();
/** How many of each label have ended. @type {Map<string, number>} */
const numbers = new Map();
let times = 0;

/**
 * @param {Span} span
 * @param {number} ended
 * @param {boolean} failed
 */
export function addSpan(span, ended, failed) {
  const traps = [...span.traps].flatMap(([{ id }, own]) => [...own].map((trap) => `${id} ${trap}`));
  let [key, label] = [span.label + traps, span.label];
  if (sums.size >= MAX_NAMES && !sums.has(key)) [key, label] = [OTHER + traps, OTHER];
  const sum = sums.get(key) ?? new Sum({ ...span, label });
  sums.set(key, sum);
  const number = (numbers.get(label) ?? 0) + 1;
  numbers.set(label, number);

  let instructions = span.isUnread ? NaN : 0;
  for (const [counters, change] of span.changes) {
    sum.changes.set(counters, addChange(sum.changes.get(counters), change, false));
    instructions += change.instructions;
  }
  const [duration, time] = [Math.round((ended - span.started) * 1000), [span.started, ended]];
  sum.count++;
  sum.failed += Number(failed);
  sum.shared += Number(span.isShared);
  sum.isUnread ||= span.isUnread;
  sum.duration.add(duration);
  if (!Number.isNaN(instructions)) sum.instructions.add(instructions);
  sum.times?.push(time);
  if (sum.times && ++times > MAX_TIMES) [times, sum.times] = [times - sum.times.length, null];
  sum.offer({ number, duration, instructions, failed, time, changes: span.changes });
}

export function forgetSums() {
  sums.clear();
  numbers.clear();
  times = 0;
}

/**
 * Returns the field of a dump, if there were spans.
 * @param {Map<Counters, number>} positions Those of the instances in the dump.
 * @param {number} origin When the spans' clock was at zero, in microseconds since 1970.
 */
export function describeSpans(positions, origin) {
  /** @param {Changes} changes */
  const describe = (changes) =>
    [...changes].map(([counters, { cells, rows, peak }]) => {
      const pairs = Array.from(
        { length: cells.length / 2 },
        (_, at) => `[${cells[2 * at]},${cells[2 * at + 1]}]`,
      );
      const targets = [...rows].filter(([, count]) => count !== 0).map(([row, count]) => `[${row},${count}]`);
      const atPeak = peak ? `,"peak":${JSON.stringify([...peak.cells])}` : "";
      return `{"instance":${positions.get(counters)},"cells":[${pairs}],"rows":[${targets}]${atPeak}}`;
    });
  /** @type {(fields: object, changes: Changes) => string} */
  const withChanges = (fields, changes) =>
    `${JSON.stringify(fields).slice(1, -1)},"changes":[${describe(changes)}]`;
  /** @type {(sum: Sum, unfinished: number) => string} */
  const entry = (
    { label, count, failed, shared, isUnread, instructions, duration, times, ...sum },
    unfinished,
  ) => {
    const traps = [...sum.traps].flatMap(([counters, own]) =>
      [...own].map(([trap, count]) => `[${positions.get(counters)},{${trap},"count":${count}}]`),
    );
    const kept = sum.kept.map(
      ({ changes, ...single }) =>
        `{${withChanges({ ...single, started: Math.round(origin + single.time[0]) }, changes)}}`,
    );
    const fields = { count, failed, shared, unfinished, unread: isUnread, instructions, duration, times };
    return `{${label},"traps":[${traps}],"kept":[${kept}],${withChanges(fields, sum.changes)}}`;
  };
  const unfinished = openSpans.map(({ label }) => entry(new Sum({ label, traps: new Map() }), 1));
  const entries = [...[...sums.values()].map((sum) => entry(sum, 0)), ...unfinished];
  return entries.length > 0 ? `,"spans":[\n${entries.join(",\n")}\n]` : "";
}
