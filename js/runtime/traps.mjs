// Reads from a stack trace where wasm code was cut short.

/** @import { Fn, Frame, Interruption, RunningPath, Scope, Source } from "./types.mjs" */
import { unwindSpans } from "./call-spans.mjs";
import { now } from "./clock.mjs";
import { firstInstance, pathField, tallies, thread } from "./dump.mjs";
import { isA, isObject } from "./engine.mjs";
import { HOOK_NAME } from "./hooks.mjs";
import { pathOf } from "./links.mjs";
import { deno, isBeforeV8_14 } from "./platform.mjs";
import { isLinked } from "./scopes.mjs";
import { called } from "./sleep.mjs";
import { addTrapToSpans } from "./spans.mjs";
import { addMark, labelOf } from "./timeline.mjs";

const MAX_FRAMES = 8;
const CALLERS_READ = 16;

/** The instance that first exported a function, and so defines it. @type {WeakMap<Fn, Scope>} */
export const definers = new WeakMap();

/** Errors that are accounted for: traps that are listed, and whatever an import threw. */
export const seenErrors = new WeakSet();

/** The errors that wasm has raised, by a trap or by an exception. */
export const trapErrors = new WeakSet();

/**
 * Returns the `Error` of the realm that made `error`, which has that realm's settings for stacks.
 * @param {object} error
 * @returns {ErrorConstructor}
 */
function errorClassOf(error) {
  const parent = Object.getPrototypeOf(error);
  if (!parent) return Error;
  return Object.getPrototypeOf(parent) ? errorClassOf(parent) : /** @type {any} */ (error).constructor;
}

/**
 * Returns an error's frames as V8 writes them, and leaves `error.stack` as the program would find it.
 * @param {Error} error
 * @returns {string[]}
 */
export function stackLines(error) {
  // Node turns to the main realm's function where a context has none.
  const own = errorClassOf(error);
  const owner = typeof own?.prepareStackTrace === "function" ? own : Error;
  const format = owner.prepareStackTrace;
  if (typeof format !== "function") {
    return String(error.stack)
      .split("\n")
      .slice(1)
      .map((line) => line.replace(/^ +at /, ""));
  }
  /** @type {string[]} */
  let lines = [];
  owner.prepareStackTrace = (subject, sites) => {
    if (subject === error) lines = sites.map(String);
    return format.call(owner, subject, sites);
  };
  try {
    void error.stack;
  } finally {
    owner.prepareStackTrace = format;
  }
  return lines;
}

/** Returns the innermost frames of the stack that are not of this script. */
export function callerLines() {
  const { stackTraceLimit } = Error;
  // A program may have frozen it.
  Reflect.set(Error, "stackTraceLimit", CALLERS_READ);
  const lines = stackLines(new Error());
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  return lines.filter((line) => !/(^|[/\\(])wasm-tally\.\w+:\d+:\d+\)?$/.test(line));
}

/**
 * Returns the wasm frames at the top of a stack, and whether a JS frame follows them.
 * The hook counts as part of the helper that called it.
 * @param {string[]} lines
 */
function topFrames(lines) {
  /** @type {Frame[]} */
  const frames = [];
  const isInHook = lines.length > 0 && lines[0].startsWith(HOOK_NAME);
  for (const line of lines.slice(isInHook ? 1 : 0)) {
    const match = /^(?:.* \()?(.*):wasm-function\[(\d+)\]:(0x[0-9a-f]+)\)?$/.exec(line);
    if (!match) return { frames, isWhole: true, isInHook };
    frames.push({ url: match[1], function: Number(match[2]), offset: Number(match[3]) });
  }
  return { frames, isWhole: false, isInHook };
}

/**
 * Returns the dump's name for what went wrong, unless the counters allow for it anyway.
 * @param {Error} error
 */
function trapCause(error) {
  if (error.name === "RuntimeError") {
    if (/^unreachable/i.test(error.message)) return undefined;
    if (/^memory access out of bounds/.test(error.message)) return "memory";
    return /^table index is out of bounds/.test(error.message) ? "table" : "other";
  }
  const isOverflow =
    /^(Range|Internal)Error$/.test(error.name) &&
    /^(Maximum call stack|too much recursion)/.test(error.message);
  return isOverflow ? "stack_overflow" : undefined;
}

/**
 * Tells whether the engine may name the wrong instruction. The optimizer of V8 11 does so for table,
 * atomic and SIMD accesses; that of V8 14 does not.
 * @param {Error} error
 */
function mayBeMisplaced(error) {
  return isBeforeV8_14 && /^(memory access|table index|Atomics\.wait)/.test(error.message);
}

/**
 * Returns the module of a group that stack traces call `url`, if only one can be meant.
 * @param {Scope} scope
 * @param {string} url
 */
function findLinkedSource({ group }, url) {
  const sources = [...group].map((member) => member.source);
  // Under `record`, a module that was compiled from bytes has its id in its name.
  const tagged = tallies.get(/^wasm:\/\/wasm\/tally-([0-9a-f]{16})/.exec(url)?.[1] ?? "");
  const named = sources.filter((source) => (tagged ? source.tally === tagged : source.url === url));
  const [first, ...rest] = named.length > 0 ? named : sources.filter((source) => !source.url);
  const isSame = (/** @type {Source} */ other) =>
    other.tally === first.tally && other.isInstrumented === first.isInstrumented;
  return rest.every(isSame) ? first : undefined;
}

/**
 * Returns the call path of the one instance of `source` that a call into `scope` has left on one.
 * @param {Scope} scope
 * @param {Source | undefined} source
 * @returns {RunningPath | undefined}
 */
function findRunningPath(scope, source) {
  const running = [...scope.group].filter((each) => each.source.tally === source?.tally && pathOf(each));
  const counters = running.length === 1 && running[0].counters;
  return counters ? { counters, path: pathOf(running[0]) } : undefined;
}

/**
 * Lists the trap, if it is one, that ended a call of `callee`, and forgets the calls that it cut short.
 * @param {unknown} error
 * @param {Scope} scope
 * @param {Fn} callee
 */
export function examine(error, scope, callee) {
  listTrap(error, scope, callee);
  for (const { clearPending, swapPath } of scope.group) {
    clearPending?.();
    swapPath?.(0);
  }
  unwindSpans(error);
}

/**
 * @param {unknown} error
 * @param {Scope} scope
 * @param {Fn} callee
 */
function listTrap(error, scope, callee) {
  if (!isObject(error) || seenErrors.has(error)) return;
  seenErrors.add(error);
  const cause = trapCause(/** @type {Error} */ (error));
  const isRuntimeError = Reflect.get(error, "name") === "RuntimeError";
  if (cause || isRuntimeError || isA("Exception", error)) trapErrors.add(error);
  if (cause || isRuntimeError) addMark("trap", labelOf(Reflect.get(error, "message")), now());
  if (!cause) return;

  const { frames, isWhole, isInHook } = topFrames(stackLines(/** @type {Error} */ (error)));
  const [top, bottom] = [frames.at(0), frames.at(-1)];
  // An exported function's name is its index.
  if (bottom && isWhole && definers.get(callee) === scope && callee.name === String(bottom.function)) {
    scope.source.url ??= bottom.url;
  }
  // With no link between them, the other module got its function as a value, and may be any.
  const isMixed = frames.some(({ url }) => url !== top?.url);
  const source = isLinked(scope)
    ? top && findLinkedSource(scope, top.url)
    : isMixed
      ? undefined
      : scope.source;
  if (source && !source.isInstrumented) return;
  const tally = source?.tally;
  if (!tally) {
    thread.missedTraps++;
    return;
  }

  // An overflow is corrected as a call that never began, which takes the callers' frames as well.
  const isPlaced =
    top &&
    (cause !== "stack_overflow" ||
      ((isWhole || frames.length >= MAX_FRAMES) && (isInHook || source.bodies?.includes(top.offset))));
  if (!isPlaced || mayBeMisplaced(/** @type {Error} */ (error))) {
    tally.missedTrap = true;
    return;
  }
  const foreign = frames.findIndex((frame) => frame.url !== top.url);
  const own = frames.slice(0, foreign < 0 ? MAX_FRAMES : Math.min(foreign, MAX_FRAMES));
  // In the text of a stack, Deno calls every function 0.
  const { bodies, functionImports = [] } = source;
  if (deno && bodies) {
    for (const frame of own)
      frame.function = functionImports.length + bodies.filter((body) => body <= frame.offset).length - 1;
  }
  const running = findRunningPath(scope, source);
  const counters = running?.counters ?? firstInstance(tally);
  const trap = `"cause":"${cause}","frames":${JSON.stringify(own, ["function", "offset"])}${pathField(running?.path)}`;
  counters.traps.set(trap, (counters.traps.get(trap) ?? 0) + 1);
  addTrapToSpans(counters, trap);
}

/**
 * Returns where wasm was running when the inspector called `entry`, if it was.
 * @param {Fn} entry
 * @param {boolean} willRunOn Whether the thread goes on for a moment, and so may return to wasm.
 * @returns {Interruption | undefined}
 */
export function findInterruption(entry, willRunOn) {
  const { stackTraceLimit } = Error;
  const trace = new Error();
  Error.stackTraceLimit = MAX_FRAMES;
  Error.captureStackTrace(trace, entry);
  Error.stackTraceLimit = stackTraceLimit;
  // The first frame is that of the inspector's expression.
  const lines = stackLines(trace).slice(1);
  const [frame] = topFrames(lines).frames;
  const isAtRest = thread.calls === 0 || lines.length === 0 || lines[0].startsWith("Atomics.wait ");
  if (!frame) return willRunOn && !isAtRest ? {} : undefined;
  const scope = called.at(-1);
  const source = scope && (isLinked(scope) ? findLinkedSource(scope, frame.url) : scope.source);
  if (source && !source.isInstrumented) return undefined;
  return { tally: source?.tally, frame, ...(scope && findRunningPath(scope, source)) };
}
