// What a recording's timeline has besides samples: marks, and readings of the memory. `profile/src/dump/timeline.rs` reads them.

/** @import { Crossing, Scope } from "./types.mjs" */
import { now, origin } from "./clock.mjs";

/** @typedef {"fetching" | "instrumenting" | "compiling" | "instantiating" | "starting" | "trap" | "span" | "failed_span"} MarkKind */
/** @typedef {{ start: number, end: number, kind: MarkKind, label: string }} Mark */

const [MAX_MARKS, MAX_LEVELS, MAX_NAME_LENGTH] = [20_000, 4096, 1000];
/** The equal times into which readings are thinned. Each keeps up to four. */
const BUCKETS = MAX_LEVELS / 8;
/** In microseconds: the first step by which marks are thinned, and about the least time between two readings. */
const [FIRST_STEP, READING_GAP] = [125, 2000];
/** The most calls of one function between two readings. */
const MAX_STRIDE = 4096;
/** The cell of the live bytes is this far before the extent's. See `Header` in `plan/src/parts/paths/mod.rs`. */
const LIVE_BEFORE_EXTENT = 6;

/** A recorder that samples turns it on. */
export const timeline = { isOn: false };

/** @type {Mark[]} */
let marks = [];
let markStep = 0;
/** The time, the memory's size and the live bytes, by the module's id. @type {Map<string, (number | null)[][]>} */
const levels = new Map();
/** The instance that was read last, by the module's id. @type {Map<string, Scope>} */
const lastRead = new Map();
/** The module under which each memory is shown. @type {WeakMap<WebAssembly.Memory, object>} */
const owners = new WeakMap();

/**
 * Returns a `name` as a dump can hold it. Half of a surrogate pair is not text.
 * @param {string} name
 */
export const labelText = (name) =>
  String(name)
    .slice(0, MAX_NAME_LENGTH)
    .replace(/\p{Surrogate}/gu, "\ufffd");

/**
 * Returns what the dump knows the spans or the marks of a name by.
 * @param {string} name
 * @param {"marked" | "test" | "request"} kind
 */
export const labelOf = (name, kind = "marked") =>
  `"name":${JSON.stringify(labelText(name))},"kind":"${kind}"`;

/**
 * Adds a mark. Past the limit, only the longest of each kind in each step of time stays.
 * @param {MarkKind} kind
 * @param {string} label
 * @param {number} start
 */
export function addMark(kind, label, start, end = now()) {
  if (!timeline.isOn) return;
  marks.push({ start, end, kind, label });
  if (marks.length <= MAX_MARKS) return;
  do {
    markStep = Math.max(FIRST_STEP, 2 * markStep);
    const byLength = marks.sort((a, b) => a.end - a.start - (b.end - b.start));
    marks = [
      ...new Map(byLength.map((mark) => [Math.floor(mark.start / markStep) + mark.kind, mark])).values(),
    ];
  } while (marks.length > MAX_MARKS * 0.75);
}

/**
 * Begins a step of start-up for the module from `place`, if it is known, and returns what ends it.
 * @param {MarkKind} kind
 * @param {string | undefined} place
 */
export function beginStep(kind, place) {
  const start = now();
  return () => void (place !== undefined && addMark(kind, labelOf(place), start));
}

/**
 * Has an instrumented instance read `memory`, unless it reads one already or another module does.
 * @param {Scope} scope
 * @param {WebAssembly.Memory} memory
 */
export function offerMemory(scope, memory) {
  if (!timeline.isOn || !scope.source.isInstrumented) return;
  if (!owners.has(memory)) owners.set(memory, scope.source);
  if (owners.get(memory) === scope.source) scope.memory ??= memory;
}

/**
 * @param {number} index That of the function.
 * @returns {Crossing}
 */
export const newCrossing = (index) => ({
  function: index,
  calls: 0,
  due: timeline.isOn ? 0 : Infinity,
  stride: 1,
  readAt: 0,
});

/**
 * Reads the memory and the live bytes of an instance. Only its own thread can, so this is done at crossings.
 * @param {Scope} scope
 */
export function readLevels(scope) {
  const { memory, storage } = scope;
  const { tally } = scope.source;
  if (!timeline.isOn || !tally || !storage) return;
  lastRead.set(tally.id, scope);
  const { source, extent = 0, clearHigh } = storage;
  const cell = extent - LIVE_BEFORE_EXTENT;
  const live =
    clearHigh &&
    (typeof source === "function" ? source(cell) : new DataView(source.buffer).getBigInt64(cell * 8, true));
  const level = [
    Math.round(origin + now()),
    memory?.buffer.byteLength ?? null,
    clearHigh ? Math.max(0, Number(live)) : null,
  ];
  let all = levels.get(tally.id) ?? [];
  const isSame = (/** @type {(number | null)[]} */ other) => other[1] === level[1] && other[2] === level[2];
  if (all.length > 1 && all.slice(-2).every(isSame)) all.pop();
  all.push(level);
  if (all.length > MAX_LEVELS) all = thinned(all);
  levels.set(tally.id, all);
}

/** Reads the instances that were read last once more, and lets the engine free them. */
export function releaseLevels() {
  lastRead.forEach(readLevels);
  lastRead.clear();
}

/**
 * Keeps the first reading, the last, and each gauge's lowest and highest in each of many equal times.
 * @param {(number | null)[][]} all
 */
function thinned(all) {
  const [first, last] = [all[0], all[all.length - 1]];
  const width = (Number(last[0]) - Number(first[0]) + 1) / BUCKETS;
  const kept = new Set([first, last]);
  for (const gauge of [1, 2].filter((gauge) => last[gauge] !== null)) {
    for (const sign of [1, -1]) {
      const sorted = [...all].sort((a, b) => sign * (Number(a[gauge]) - Number(b[gauge])));
      const extremes = new Map(sorted.map((level) => [Math.floor(Number(level[0]) / width), level]));
      extremes.forEach((level) => kept.add(level));
    }
  }
  return all.filter((level) => kept.has(level));
}

/**
 * Reads the levels at a crossing that is due, and has the next wait for more calls if they come quickly.
 * @param {Scope} scope
 * @param {Crossing} crossing
 */
export function readAtCrossing(scope, crossing) {
  const time = now();
  crossing.stride =
    time - crossing.readAt < READING_GAP
      ? Math.min(2 * crossing.stride, MAX_STRIDE)
      : Math.max(1, crossing.stride >> 2);
  crossing.readAt = time;
  crossing.due = crossing.calls + crossing.stride - 1;
  readLevels(scope);
}

export function forgetTimeline() {
  [marks, markStep] = [[], 0];
  levels.clear();
}

/** Returns the fields of a dump, if there is a timeline. */
export function describeTimeline() {
  if (!timeline.isOn) return "";
  lastRead.forEach(readLevels);
  const entries = marks.map(
    ({ start, end, kind, label }) =>
      `[${[start, end].map((time) => Math.round(origin + time))},"${kind}",{${label}}]`,
  );
  return `,"marks":[${entries}],"mark_step":${markStep},"levels":${JSON.stringify(Object.fromEntries(levels))}`;
}
