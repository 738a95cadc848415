// This thread's counts, and the dump of them.

/** @import { Circumstances, Counters, Host, Recorder, Scope, Storage, Tally } from "./types.mjs" */
import { origin } from "./clock.mjs";
import { PREFIX, native } from "./engine.mjs";
import { WEIGHTS_SECTION } from "./meter.mjs";
import { HEAP_SECTION } from "./peaks.mjs";
import { cellsOf, wakeGroup } from "./sleep.mjs";
import { describeSpans } from "./span-sums.mjs";
import { describeTimeline } from "./timeline.mjs";

/** @type {Map<string, Tally>} */
export const tallies = new Map();

export const thread = {
  /** What a recording finds its samples by: what a timeline calls it, a colon, and what makes that unique. */
  name: "",
  /** Calls into wasm that have not ended, suspended ones included. */
  calls: 0,
  /** Whoever must hear of the next call into wasm, or of its end, adds one. */
  epoch: 0,
  /** Start functions that are running with no instance to read. */
  hiddenStarts: 0,
  /** Traps that may belong to any module, or that there was no stack left to examine. */
  missedTraps: 0,
  /** Whether code that is not watched can call instrumented code. */
  isExposed: false,
  /** @type {string | undefined} */
  inexact: undefined,
  /** Its process's id, once it has an instance whose memory is shared. @type {number | undefined} */
  process: undefined,
  /** Whether any instance is to be told where its calls come from. */
  wantsCallers: false,
  /** Where calls came from; see `callers.mjs`. @type {{ frames: string[], id: string, function: number, sampled: boolean }[]} */
  callers: [],
  /** Whether the program has called `start`. */
  hasStarted: false,
  /** @type {{ counts: string, dump: string } | undefined} What `stop` found, and what it returned. */
  stopped: undefined,
  /** The message of each trap that nothing has caught, by its error or its promise. @type {Map<unknown, string>} */
  uncaught: new Map(),
  /** @type {Host | undefined} */
  host: undefined,
  /** @type {Recorder | undefined} */
  recorder: undefined,
  /** If tests are to be spans, it looks for their runner when an instance is made. @type {(() => void) | undefined} */
  seekRunner: undefined,
  /** The same before each outermost call into wasm, while no test runs. @type {(() => void) | undefined} */
  seekTest: undefined,
};

/**
 * @param {Storage} storage
 * @param {(index: number) => bigint} cell
 */
function formatCells({ count, extent, blocks }, cell) {
  /** @type {string[]} */
  const pairs = [];
  const add = (/** @type {number} */ first, /** @type {number} */ length) => {
    for (let index = first; index < first + length; index++) {
      const value = cell(index);
      if (value !== 0n) pairs.push(`[${index},${BigInt.asUintN(64, value)}]`);
    }
  };
  add(0, extent === undefined ? count : extent + 1 + Number(cell(extent)));
  if (blocks !== undefined && cell(blocks) !== 0n) add(Number(cell(blocks)), Number(cell(blocks + 1)));
  return `[${pairs.join(",")}]`;
}

/**
 * @param {Storage} storage
 * @returns {() => string}
 */
function cellReader(storage) {
  const { source } = storage;
  if (typeof source === "function") return () => formatCells(storage, source);
  return () => {
    const view = new DataView(source.buffer);
    return formatCells(storage, (index) => view.getBigUint64(index * 8, true));
  };
}

/**
 * Adds an instrumented instance to the dump.
 * @param {Scope} scope
 * @param {Record<string, any>} exports
 * @param {WebAssembly.Module} module
 */
export function enroll(scope, exports, module) {
  const id = exports[`${PREFIX}id`]?.value ?? exports[`${PREFIX}identify`]();
  const count = exports[`${PREFIX}cells`]?.value ?? exports[`${PREFIX}length`]();
  const key = BigInt.asUintN(64, id).toString(16).padStart(16, "0");
  const source = exports[`${PREFIX}memory`] ?? exports[`${PREFIX}read`];
  const [extent, blocks] = [exports[`${PREFIX}extent`]?.(), exports[`${PREFIX}blocks`]?.()];
  scope.storage = { source, count, extent, blocks, clearHigh: exports[`${PREFIX}clear-high`] };
  scope.read = cellReader(scope.storage);
  wakeGroup(scope);

  const known = tallies.get(key);
  const section = (/** @type {string} */ name) => native.Module.customSections(module, name)[0];
  const tally = known ?? {
    id: key,
    instances: new Set(),
    missedTrap: false,
    weights: section(WEIGHTS_SECTION),
    heap: section(HEAP_SECTION),
  };
  tally.instances.add(scope.counters);
  scope.source.tally = scope.counters.tally = tally;
  tallies.set(key, tally);
  if (!known) thread.host?.saveProvisional();
}

/** @param {Tally} tally */
export function firstInstance(tally) {
  const [first] = tally.instances;
  return first;
}

/** @param {number | undefined} path */
export const pathField = (path) => (path ? `,"path":${path}` : "");

/** Tells whether a dump would say anything. */
export const hasNews = () =>
  tallies.size > 0 || Boolean(thread.inexact) || thread.hiddenStarts > 0 || thread.uncaught.size > 0;

/** @param {Circumstances} circumstances */
export function makeDump(circumstances = {}) {
  const [message] = thread.uncaught.values();
  const trap = message === undefined ? undefined : { ending: { kind: "trap", message } };
  const run = (circumstances.run || trap) && { started: 0, duration: 0, ...circumstances.run, ...trap };
  const marks = { started: thread.hasStarted, stopped: Boolean(thread.stopped) };
  const phase = marks.started || marks.stopped ? marks : undefined;
  const header = JSON.stringify({
    format: "wasm-tally dump",
    version: 1,
    run,
    phase,
    process: thread.process,
  }).slice(0, -1);
  return `${header}${thread.stopped?.counts ?? describeCounts(circumstances)}}\n`;
}

/**
 * Returns the last fields of a dump.
 * @param {Circumstances} circumstances
 */
export function describeCounts({ doubt, interruption } = {}) {
  const running = thread.hiddenStarts > 0 ? "a start function was still running" : undefined;
  const reason = doubt ?? thread.inexact ?? running;
  const inexact = reason ? `,"inexact":${JSON.stringify(reason)}` : "";
  const entries = [];
  /** @type {Map<Counters, number>} */
  const positions = new Map();
  for (const [id, tally] of tallies) {
    const isUnknown = tally.missedTrap || thread.missedTraps > 0 || thread.isExposed;
    const isInterrupted = interruption && (interruption.tally ?? tally) === tally;
    const frame = interruption?.tally ? interruption.frame : { function: 0, offset: null };
    // A module's instances are summed, so any can carry it, unless it is on a call path.
    const carrier = isInterrupted && (interruption.counters ?? firstInstance(tally));
    for (const counters of tally.instances) {
      const traps = [...counters.traps].map(([trap, count]) => `{${trap},"count":${count}}`);
      const list = isUnknown ? "null" : `[${traps.join(",")}]`;
      const place = `,"interrupted":${JSON.stringify(frame, ["function", "offset"])}${pathField(interruption?.path)}`;
      const interrupted = counters === carrier ? place : "";
      const crossed = counters.crossings.filter(({ calls }) => calls > 0);
      const crossings = JSON.stringify(crossed.map((each) => [each.function, each.calls]));
      const others = counters.callsOthers ? `,"calls_other_modules":true` : "";
      const uncounted = counters.callsUncounted ? `,"calls_uncounted":true` : "";
      const link = counters.link === undefined ? "" : `,"link":${counters.link}`;
      const replaced = counters.hasLostTarget ? `,"replaced":true` : "";
      positions.set(counters, entries.length);
      entries.push(
        `{"id":"${id}","cells":${cellsOf(counters)},"baseline":${counters.baseline},"crossings":${crossings},"traps":${list}${interrupted}${others}${uncounted}${link}${replaced}${inexact}}`,
      );
    }
  }
  const timed = describeSpans(positions, origin) + describeTimeline();
  const callers = thread.callers.length > 0 ? `,"callers":${JSON.stringify(thread.callers)}` : "";
  return `${inexact}${callers},"instances":[\n${entries.join(",\n")}\n]${timed && `,"thread":"${thread.name}"${timed}`}`;
}

export function dumpName() {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return `wasm-tally-${Date.now().toString(36)}-${random.toString(36)}.dump.json`;
}
