// Wraps the JS functions that wasm imports.

/** @import { Crossing, Fn, Scope } from "./types.mjs" */
import { isObject } from "./engine.mjs";
import { readAtCrossing } from "./timeline.mjs";
import { seenErrors } from "./traps.mjs";
import { toJs, toWasm } from "./wrappers.mjs";

/** @param {unknown} error */
function excuse(error) {
  if (isObject(error)) seenErrors.add(error);
}

/**
 * Wraps a JS import, so that what it throws is not taken for a trap of its caller.
 * @param {Fn} fn
 * @param {Scope} scope
 * @param {Crossing} crossing
 * @returns {Fn}
 */
export function watchImport(fn, scope, crossing) {
  /** @type {Fn} */
  const watchedLongImport = (...args) => {
    for (let index = 0; index < args.length; index++) args[index] = toJs(args[index], scope);
    return fn(...args);
  };
  /** @type {Record<string, Fn>} */
  const { watchedImport } = {
    watchedImport(a, b, c, d) {
      try {
        if (crossing.calls++ >= crossing.due) readAtCrossing(scope, crossing);
        // Spreading takes longer than the call, and `fn` can see how many arguments it gets.
        switch (arguments.length) {
          case 0:
            return toWasm(fn(), scope);
          case 1:
            return toWasm(fn(toJs(a, scope)), scope);
          case 2:
            return toWasm(fn(toJs(a, scope), toJs(b, scope)), scope);
          case 3:
            return toWasm(fn(toJs(a, scope), toJs(b, scope), toJs(c, scope)), scope);
          case 4:
            return toWasm(fn(toJs(a, scope), toJs(b, scope), toJs(c, scope), toJs(d, scope)), scope);
          default:
            return toWasm(watchedLongImport(...arguments), scope);
        }
      } catch (error) {
        try {
          excuse(error);
        } catch {
          // Out of stack. The error is then examined like any other.
        }
        throw error;
      }
    },
  };
  return watchedImport;
}

/**
 * @param {object} suspending A `WebAssembly.Suspending`.
 * @param {Fn} fn The function in it.
 * @param {Scope} scope
 * @param {Crossing} crossing
 */
export function watchSuspendingImport(suspending, fn, scope, crossing) {
  const call = watchImport(fn, scope, crossing);
  const watched = (/** @type {unknown[]} */ ...args) => {
    const result = call(...args);
    if (result instanceof Promise) result.catch(excuse);
    // Calls that come while this stack is suspended are no callbacks of it.
    for (const { swapPath } of scope.group) swapPath?.(0);
    return result;
  };
  return Reflect.construct(suspending.constructor, [watched]);
}
