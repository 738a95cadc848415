// Functions that take a tiny module to make. workerd compiles nothing at run time, so there they are `null`,
// unless a recording has given it the modules.

/** @import { Fn } from "./types.mjs" */
import { native } from "./engine.mjs";

/** What stack traces call a hook, even after minifying. */
export const HOOK_NAME = "wasm-tally hook";
export const [I32, F64, FUNCREF] = [0x7f, 0x7c, 0x70];

/** The modules of the makers so far. @type {Uint8Array<ArrayBuffer>[]} */
export const hookBinaries = [];
/** Those that came compiled, by their bytes as text. @type {Map<string, WebAssembly.Module>} */
export const compiledHooks = new Map();

/**
 * Returns what instantiates a module with one function type, the import `h.f`, and function 0 as its export.
 * @param {number[]} params
 * @param {number[]} results
 * @param {number[]} imported The kind and the type of the import.
 * @param {number[]} [body] That of the function, unless it is the import.
 * @returns {(f: any) => Fn | null}
 */
function functionMaker(params, results, imported, body) {
  const section = (/** @type {number} */ id, /** @type {number[]} */ item) => [
    id,
    item.length + 1,
    1,
    ...item,
  ];
  const bytes = [
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, [0x60, params.length, ...params, results.length, ...results]),
    ...section(2, [1, 0x68, 1, 0x66, ...imported]),
    ...(body ? section(3, [0]) : []),
    ...section(7, [1, 0x66, 0, 0]),
    ...(body ? section(10, [body.length, ...body]) : []),
  ];
  hookBinaries.push(Uint8Array.from(bytes));
  /** @type {WebAssembly.Module | undefined} */
  let module;
  return (f) => {
    try {
      module ??= compiledHooks.get(String(bytes)) ?? new native.Module(Uint8Array.from(bytes));
      return /** @type {Fn} */ (new native.Instance(module, { h: { f } }).exports.f);
    } catch {
      return null;
    }
  };
}

/**
 * Returns what makes a wasm function of this type from a JS one, since a table takes nothing else.
 * @param {number[]} params
 * @param {number[]} results
 * @returns {(f: Fn) => Fn | null}
 */
export function hookMaker(params, results) {
  const make = functionMaker(params, results, [0, 0]);
  return (f) => make(Object.defineProperty(f, "name", { value: HOOK_NAME }));
}

// global.get 0, local.get 0, global.set 0
const makeSwap = functionMaker([I32], [I32], [3, I32, 1], [0, 0x23, 0, 0x20, 0, 0x24, 0, 0x0b]);

/**
 * Returns what sets an `i32` global and returns what it was. That is many times quicker in wasm than through `value`.
 * @param {WebAssembly.Global} global
 * @returns {(value: number) => number}
 */
export function swapperOf(global) {
  return makeSwap(global) ?? ((value) => [global.value, (global.value = value)][0]);
}
