// Confirms for an instance that an indirect call reached the function that was entered.
//
// The instance remembers each answer for its slot. A callback from JS voids the call that is pending, so
// only other wasm could make that wrong, and only after the slot has been given another function.

/** @import { Fn, Scope } from "./types.mjs" */
import { native } from "./engine.mjs";
import { FUNCREF, I32, hookMaker } from "./hooks.mjs";
import { isLinked } from "./scopes.mjs";

const SAME_FOR_GOOD = 2;

const makeHook = hookMaker([FUNCREF, FUNCREF], [I32]);

/** Marks a function. A `WeakSet` would take a call, in which the stack could overflow out of place. */
const CONFIRMED = Symbol("confirmed");
/** @type {Fn | null | undefined} */
let sameFunctionHook;

/** Returns hook 0. If there is none, the profile says so where it is needed. */
export function getSameFunctionHook() {
  if (sameFunctionHook !== undefined) return sameFunctionHook;
  return (sameFunctionHook = makeHook((a, b) => (a === b ? ((a[CONFIRMED] = true), SAME_FOR_GOOD) : 0)));
}

/**
 * Reads `slots` of a table that `scope` uses, and returns what to call once they may have been written.
 * @param {WebAssembly.Table} table
 * @param {number[]} slots
 * @param {Scope} scope
 */
export function watchSlots(table, slots, scope) {
  const read = (/** @type {number} */ slot) => native.tableGet.call(table, slot);
  const before = slots.map(read);
  return () => {
    const isLost = slots.some((slot, at) => before[at]?.[CONFIRMED] && read(slot) !== before[at]);
    if (isLost && isLinked(scope)) for (const { counters } of scope.group) counters.hasLostTarget = true;
  };
}
