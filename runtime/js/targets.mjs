// Confirms for an instance that an indirect call reached the function that was entered.
//
// The instance remembers each answer for its slot. A callback from JS voids the call that is pending, so
// only other wasm could make that wrong, and only after the slot has been given another function.

/** @import { Fn, Scope } from "./types.mjs" */
import { native } from "./engine.mjs";
import { isLinked } from "./scopes.mjs";
import { HOOK_NAME } from "./traps.mjs";

const SAME_FOR_GOOD = 2;

/** Marks a function. A `WeakSet` would take a call, in which the stack could overflow out of place. */
const CONFIRMED = Symbol("confirmed");
/** @type {Fn | null | undefined} */
let sameFunctionHook;

/** Returns hook 0. A table takes only wasm functions, so a tiny module re-exports it. */
export function getSameFunctionHook() {
  if (sameFunctionHook !== undefined) return sameFunctionHook;
  // (module (func (export "f") (import "h" "f") (param funcref funcref) (result i32)))
  const bytes = [
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...[1, 7, 1, 0x60, 2, 0x70, 0x70, 1, 0x7f],
    ...[2, 7, 1, 1, 0x68, 1, 0x66, 0, 0],
    ...[7, 5, 1, 1, 0x66, 0, 0],
  ];
  /** @type {(a: any, b: unknown) => number} */
  const f = (a, b) => (a === b ? ((a[CONFIRMED] = true), SAME_FOR_GOOD) : 0);
  Object.defineProperty(f, "name", { value: HOOK_NAME });
  try {
    const module = new native.Module(Uint8Array.from(bytes));
    sameFunctionHook = /** @type {Fn} */ (new native.Instance(module, { h: { f } }).exports.f);
  } catch {
    // workerd compiles nothing at run time. The profile says so, if the hook is needed.
    sameFunctionHook = null;
  }
  return sameFunctionHook;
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
