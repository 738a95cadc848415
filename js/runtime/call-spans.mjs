// Makes spans of the calls that a module reports. See "Spans" in docs/instrumented-modules.md.

/** @import { Scope, Span } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { PREFIX, isObject, native } from "./engine.mjs";
import { I32, hookMaker, swapperOf } from "./hooks.mjs";
import { beginSpan, endSpan } from "./spans.mjs";

const SLOT = 1;
const [BEGINS, ENDS, UNWOUND] = [4, 5, 6];
const [IS_OUTERMOST, DEPTH_SHIFT] = [1 << 14, 15];
const makeHook = hookMaker([I32, I32], []);

/**
 * A call of a marked function, made while so many calls from JS were under way. Only the outermost of a mark has a span.
 * @typedef {{ mark: number, level: number, span?: Span }} Call
 */
/** @typedef {{ calls: Call[], id: string, setSpan: (value: number) => unknown }} Reporter An instance. */

/** Those that are in such a call. @type {Set<Reporter>} */
const busy = new Set();

/** @param {Reporter} reporter */
function tell(reporter) {
  const { calls, setSpan } = reporter;
  const innermost = calls.at(-1);
  setSpan(
    innermost
      ? (calls.length << DEPTH_SHIFT) | (innermost.span ? IS_OUTERMOST : 0) | (innermost.mark + 1)
      : 0,
  );
  if (innermost) busy.add(reporter);
  else busy.delete(reporter);
}

/**
 * @param {Call[]} calls
 * @param {boolean} hasFailed
 */
function endCalls(calls, hasFailed) {
  for (const { span } of calls.reverse()) if (span) endSpan(span, hasFailed);
}

/**
 * @param {Reporter} reporter
 * @param {number} what
 * @param {number} event
 */
function report(reporter, what, event) {
  const { calls, id } = reporter;
  const isSame = (/** @type {Call} */ call) => call.mark === what;
  if (event === BEGINS) {
    const isNested = [...busy].some((other) => other.id === id && other.calls.some(isSame));
    calls.push({
      mark: what,
      level: thread.calls,
      span: isNested ? undefined : beginSpan(`"id":"${id}","mark":${what}`),
    });
  } else if (event === ENDS) {
    // Calls that are suspended in turns end in any order.
    const position = calls.map(isSame).lastIndexOf(true);
    if (position >= 0) endCalls(calls.splice(position, 1), false);
  } else if (event === UNWOUND) endCalls(calls.splice(what), true);
  tell(reporter);
}

/**
 * Installs the hook of a new instance, if it reports calls.
 * @param {Scope} scope
 * @param {Record<string, any>} exports
 */
export function installSpanHook({ source }, exports) {
  const [global, table] = [exports[`${PREFIX}span`], exports[`${PREFIX}hooks`]];
  const setSpan = global ? swapperOf(global) : exports[`${PREFIX}set-span`];
  if (!setSpan || !source.tally) return;
  const reporter = { calls: [], id: source.tally.id, setSpan };
  const hook = makeHook((what, event) => report(reporter, what, event));
  if (table) native.tableSet.call(table, SLOT, hook);
  else exports[`${PREFIX}set-hook`](SLOT, hook);
}

/**
 * Ends the calls that `error` has cut short, on its way out of the innermost call from JS.
 * @param {unknown} error
 */
export function unwindSpans(error) {
  // Node's WASI exits with a symbol, and Emscripten with this class.
  const hasFailed = isObject(error) && Reflect.get(error, "name") !== "ExitStatus";
  for (const reporter of [...busy]) {
    const position = reporter.calls.findIndex(({ level }) => level >= thread.calls);
    if (position >= 0) endCalls(reporter.calls.splice(position), hasFailed);
    tell(reporter);
  }
}
