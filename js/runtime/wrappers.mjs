// Functions that cross between JS and wasm.
//
// A trap stops a block halfway, so the counts are only right if each one is listed. To see them,
// JS gets a wrapper in place of each wasm function, and wasm gets the function itself back.

/** @import { Realm } from "./engine.mjs" */
/** @import { Crossing, Fn, Scope } from "./types.mjs" */
import { forgetCaller, tellCaller } from "./callers.mjs";
import { thread } from "./dump.mjs";
import { native } from "./engine.mjs";
import { forgetCallers, onNewStack, savePaths } from "./links.mjs";
import { STRANGER, isLinked, link } from "./scopes.mjs";
import { called, restless, wake } from "./sleep.mjs";
import { newCrossing, readAtCrossing, readLevels } from "./timeline.mjs";
import { definers, examine } from "./traps.mjs";

/** What JS gets for each wasm function; a stranger's stands for itself. @type {WeakMap<Fn, Fn>} */
export const wrappers = new WeakMap();
/** The function behind each wrapper, and where it came from. @type {WeakMap<Fn, { raw: Fn, scope: Scope }>} */
export const wrapped = new WeakMap();
/** The first instance to use each table, reference global or tag. @type {WeakMap<object, Scope>} */
export const holders = new WeakMap();
/** The function inside each `WebAssembly.Suspending`. @type {WeakMap<object, Fn>} */
export const suspenders = new WeakMap();

/** Wasm ignores the arguments that a function does not have. */
const USUAL_ARGUMENTS = 6;

/** Only a wasm function fits into it. */
const testTable = new native.Table({ element: "anyfunc", initial: 1 });

/** @param {Fn} fn */
export function isWasmFunction(fn) {
  if (!/\[native code\]\s*\}$/.test(Function.prototype.toString.call(fn).slice(-32))) return false;
  try {
    native.tableSet.call(testTable, 0, fn);
    native.tableSet.call(testTable, 0, null);
    return true;
  } catch (error) {
    if (error instanceof TypeError) return false;
    throw error;
  }
}

/**
 * Records that an instance can both read and write a table or global.
 * @param {object} holder
 * @param {Scope} scope
 */
export function share(holder, scope) {
  const first = holders.get(holder) ?? scope;
  holders.set(holder, first === STRANGER ? scope : first);
  link(first, scope);
  link(scope, first);
}

/**
 * Returns what JS gets for a value that comes out of `scope`.
 * @param {any} value
 * @param {Scope | undefined} scope
 */
export function toJs(value, scope) {
  return typeof value === "function" ? functionToJs(value, scope) : value;
}

/**
 * @param {Fn} value
 * @param {Scope | undefined} scope
 */
function functionToJs(value, scope) {
  const known = wrappers.get(value);
  if (known) return known;
  if (!scope || scope === STRANGER || !isWasmFunction(value)) return value;

  const wrapper = resemble(watchCalls(value, scope), value);
  wrappers.set(value, wrapper);
  wrapped.set(wrapper, { raw: value, scope });
  return wrapper;
}

/**
 * Returns what wasm gets for a value that goes into `scope`.
 * @param {any} value
 * @param {Scope} scope
 */
export function toWasm(value, scope) {
  return typeof value === "function" ? functionToWasm(value, scope) : value;
}

/**
 * @param {Fn} value
 * @param {Scope} scope
 */
function functionToWasm(value, scope) {
  const origin = wrapped.get(value);
  if (origin) {
    link(scope, origin.scope);
    return origin.raw;
  }
  if (isWasmFunction(value)) {
    if (!wrappers.has(value)) wrappers.set(value, value);
    link(scope, STRANGER);
  }
  return value;
}

/**
 * @param {any} result
 * @param {Scope} scope
 */
function resultToJs(result, scope) {
  return typeof result === "object" ? resultsToJs(result, scope) : toJs(result, scope);
}

/**
 * @param {unknown} result
 * @param {Scope} scope
 */
function resultsToJs(result, scope) {
  const MAX_RESULTS = 1000;
  if (Array.isArray(result) && result.length <= MAX_RESULTS) {
    // An array of the program's own holds no function that needs a wrapper, so is never written.
    for (let index = 0; index < result.length; index++) {
      const value = result[index];
      if (typeof value === "function" && toJs(value, scope) !== value) result[index] = toJs(value, scope);
    }
  }
  return result;
}

/**
 * @param {Fn} wrapper
 * @param {Fn} original
 */
export function resemble(wrapper, original) {
  const prototype = Object.getPrototypeOf(original);
  if (prototype !== Function.prototype) Object.setPrototypeOf(wrapper, prototype);
  return Object.defineProperties(wrapper, {
    name: { value: original.name },
    length: { value: original.length },
  });
}

/**
 * Returns the count of calls of `raw`. It is left out of the dump if another instance may define the function.
 * @param {Fn} raw
 * @param {Scope} scope
 */
function crossingInto(raw, scope) {
  // The name of a wasm function is its index.
  const crossing = newCrossing(Number(raw.name));
  const definer = definers.get(raw) ?? (isLinked(scope) ? undefined : scope);
  // An import that is exported again is counted where it is called.
  if (definer && crossing.function > (definer.lastImport ?? -1)) definer.crossings.push(crossing);
  return crossing;
}

/**
 * Prepares for a call from JS.
 * @param {Scope} scope
 */
function enter(scope) {
  wake(scope);
  if (thread.calls === 0) {
    forgetCallers();
    thread.seekTest?.();
    return thread.host?.enter();
  }
  // An indirect call that is pending has reached JS, whatever its slot once held.
  scope.clearPending?.();
  const outer = called.at(-1);
  if (outer && outer !== scope) outer.counters.callsOthers = true;
}

/**
 * Follows an outermost call. If the host agrees, the next ones do without this and `enter`.
 * @param {Scope} scope
 * @param {boolean} [hasCaller] Whether it was told who called, which it must be each time.
 */
function leave(scope, hasCaller) {
  // An interrupt may unsettle the thread at any moment.
  const { epoch } = thread;
  const isSettled = thread.host?.leave() ?? true;
  if (hasCaller) forgetCaller(scope);
  else if (isSettled && !thread.seekTest) scope.settledIn = epoch;
}

/**
 * @param {Fn} raw
 * @param {Scope} scope
 * @returns {Fn}
 */
function watchCalls(raw, scope) {
  const crossing = crossingInto(raw, scope);
  // A profile of V8 knows the wrappers by their names.
  /** @type {Fn} */
  const watchedCall = (...args) => {
    const isDue = crossing.calls++ >= crossing.due;
    if (isDue) readAtCrossing(scope, crossing);
    for (let index = 0; index < args.length; index++) args[index] = toWasm(args[index], scope);
    // After a callback that throws, the import's next one continues the same call path.
    const restorePaths = thread.calls > 0 ? savePaths(scope) : undefined;
    const hasCaller = thread.calls === 0 && thread.wantsCallers && tellCaller(scope, crossing);
    enter(scope);
    called.push(scope);
    thread.calls++;
    try {
      return resultToJs(raw(...args), scope);
    } catch (error) {
      // Counted first, since there may be no stack left for another call.
      thread.missedTraps++;
      try {
        examine(error, scope, raw);
        restorePaths?.();
        thread.missedTraps--;
      } catch {
        // The program must get its own error.
      }
      throw error;
    } finally {
      called.pop();
      if (--thread.calls === 0) {
        if (isDue) readLevels(scope);
        leave(scope, hasCaller);
      }
    }
  };
  return raw.length > USUAL_ARGUMENTS ? watchedCall : withShortcut(watchedCall, raw, scope, crossing);
}

/**
 * Does the usual call without the `general` wrapper: an outermost one, with no function among its few
 * arguments. This is short enough to be inlined, and spreads nothing, which takes longer than the call.
 * @param {Fn} general
 * @param {Fn} raw
 * @param {Scope} scope
 * @param {Crossing} crossing
 * @returns {Fn}
 */
function withShortcut(general, raw, scope, crossing) {
  /** @type {Fn} */
  const watchedCall = (a, b, c, d, e, f) => {
    const isPlain =
      typeof a !== "function" &&
      typeof b !== "function" &&
      typeof c !== "function" &&
      typeof d !== "function" &&
      typeof e !== "function" &&
      typeof f !== "function";
    if (!isPlain || thread.calls > 0 || scope.settledIn !== thread.epoch || crossing.calls >= crossing.due)
      return general(a, b, c, d, e, f);
    crossing.calls++;
    thread.calls = 1;
    called.push(scope);
    try {
      return resultToJs(raw(a, b, c, d, e, f), scope);
    } catch (error) {
      thread.missedTraps++;
      try {
        examine(error, scope, raw);
        thread.missedTraps--;
      } catch {
        // As above.
      }
      throw error;
    } finally {
      called.pop();
      if (--thread.calls === 0 && scope.settledIn !== thread.epoch) leave(scope);
    }
  };
  return watchedCall;
}

/**
 * Like `watchCalls`, for the result of `WebAssembly.promising(raw)`.
 * @param {Realm} realm
 * @param {Fn} promising
 * @param {Fn} raw
 * @param {Scope} scope
 * @returns {Fn}
 */
export function watchPromises(realm, promising, raw, scope) {
  const crossing = crossingInto(raw, scope);
  const call = async (/** @type {unknown[]} */ args) => {
    crossing.calls++;
    enter(scope);
    restless.push(scope);
    thread.calls++;
    try {
      const result = onNewStack(scope, () => promising(...args.map((arg) => toWasm(arg, scope))));
      return resultToJs(await result, scope);
    } catch (error) {
      try {
        examine(error, scope, raw);
      } catch {
        thread.missedTraps++;
      }
      throw error;
    } finally {
      restless.splice(restless.lastIndexOf(scope), 1);
      readLevels(scope);
      if (--thread.calls === 0) thread.host?.leave();
    }
  };
  return (...args) => realm.Promise.resolve(call(args));
}
