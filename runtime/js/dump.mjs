// This thread's counts, and the dump of them.

/** @import { Circumstances, Counters, Fn, Host, Scope, Tally } from "./types.mjs" */
import { PREFIX } from "./engine.mjs";

/** @type {Map<string, Tally>} */
export const tallies = new Map();

export const thread = {
  /** Calls into wasm that have not ended, suspended ones included. */
  calls: 0,
  /** Start functions that are running with no instance to read. */
  hiddenStarts: 0,
  /** Traps that may belong to any module, or that there was no stack left to examine. */
  missedTraps: 0,
  /** Whether code that is not watched can call instrumented code. */
  isExposed: false,
  /** @type {string | undefined} */
  inexact: undefined,
  /** @type {string | undefined} The dump that `stop` made. */
  stopped: undefined,
  /** @type {Scope | undefined} The instance that the innermost call from JS went to. */
  scope: undefined,
  /** @type {Host | undefined} */
  host: undefined,
};

/** Swaps a dead instance's counter memory for the few cells that it used. */
const retirement = new FinalizationRegistry((/** @type {Counters} */ counters) => {
  const cells = counters.read();
  counters.read = () => cells;
});

/**
 * @param {number} count
 * @param {(index: number) => bigint} cell
 */
function formatCells(count, cell) {
  const pairs = [];
  for (let index = 0; index < count; index++) {
    const value = cell(index);
    if (value !== 0n) pairs.push(`[${index},${BigInt.asUintN(64, value)}]`);
  }
  return `[${pairs.join(",")}]`;
}

/**
 * @param {number} count
 * @param {WebAssembly.Memory | Fn} storage
 * @returns {() => string}
 */
function cellReader(count, storage) {
  if (typeof storage === "function") return () => formatCells(count, storage);
  return () => {
    const view = new DataView(storage.buffer);
    return formatCells(count, (index) => view.getBigUint64(index * 8, true));
  };
}

/**
 * Adds an instrumented instance to the dump, and returns its module's tally.
 * @param {WebAssembly.Instance} instance
 * @param {Record<string, any>} exports
 */
export function enroll(instance, exports) {
  const id = exports[`${PREFIX}id`]?.value ?? exports[`${PREFIX}identify`]();
  const count = exports[`${PREFIX}cells`]?.value ?? exports[`${PREFIX}length`]();
  const key = BigInt.asUintN(64, id).toString(16).padStart(16, "0");
  const memory = exports[`${PREFIX}memory`];
  const read = cellReader(count, memory ?? exports[`${PREFIX}read`]);
  const counters = { read, baseline: "[]" };
  if (memory) retirement.register(instance, counters);

  const known = tallies.get(key);
  const tally = known ?? { instances: new Set(), traps: new Map(), missedTrap: false };
  tally.instances.add(counters);
  tallies.set(key, tally);
  if (!known) thread.host?.saveProvisional();
  return tally;
}

/** @param {Circumstances} circumstances */
export function makeDump({ doubt, interruption, run } = {}) {
  const running = thread.hiddenStarts > 0 ? "a start function was still running" : undefined;
  const reason = doubt ?? thread.inexact ?? running;
  const inexact = reason ? `,"inexact":${JSON.stringify(reason)}` : "";
  const entries = [];
  for (const [id, tally] of tallies) {
    const isUnknown = tally.missedTrap || thread.missedTraps > 0 || thread.isExposed;
    let traps = [...tally.traps].map(([trap, count]) => `{${trap},"count":${count}}`);
    const isInterrupted = interruption && (interruption.tally ?? tally) === tally;
    const frame = interruption?.tally ? interruption.frame : { function: 0, offset: null };
    let interrupted = isInterrupted ? `,"interrupted":${JSON.stringify(frame, ["function", "offset"])}` : "";
    for (const { read, baseline } of tally.instances) {
      const list = isUnknown ? "null" : `[${traps.join(",")}]`;
      entries.push(
        `{"id":"${id}","cells":${read()},"baseline":${baseline},"traps":${list}${interrupted}${inexact}}`,
      );
      // A module's instances are summed, so the first can carry the traps of all.
      [traps, interrupted] = [[], ""];
    }
  }
  const ended = run ? `,"run":${JSON.stringify(run)}` : "";
  return `{"format":"wasm-tally dump","version":1${inexact}${ended},"instances":[\n${entries.join(",\n")}\n]}\n`;
}

export function dumpName() {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return `wasm-tally-${Date.now().toString(36)}-${random.toString(36)}.dump.json`;
}
