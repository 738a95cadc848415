// The engine's own API, and the means to patch it.

/** @import { Fn } from "./types.mjs" */

export const PREFIX = "wasm-tally:";

/** The engine's own API, from before it is patched. */
export const native = {
  Module: WebAssembly.Module,
  Instance: WebAssembly.Instance,
  Table: WebAssembly.Table,
  Global: WebAssembly.Global,
  compile: /** @type {Fn} */ (WebAssembly.compile),
  compileStreaming: /** @type {Fn} */ (WebAssembly.compileStreaming),
  instantiate: /** @type {Fn} */ (WebAssembly.instantiate),
  moduleExports: WebAssembly.Module.exports,
  tableSet: WebAssembly.Table.prototype.set,
  globalValue: WebAssembly.Global.prototype.valueOf,
};

/**
 * @param {unknown} value
 * @returns {value is object}
 */
export function isObject(value) {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/**
 * Replaces a method or accessor, if it exists, by a proxy, which keeps its name and length.
 * @param {object | undefined} owner
 * @param {string} name
 * @param {(original: Fn, self: any, args: any[]) => unknown} apply
 * @param {"value" | "get" | "set"} part
 */
export function patch(owner, name, apply, part = "value") {
  const original = owner && Object.getOwnPropertyDescriptor(owner, name)?.[part];
  if (original) Object.defineProperty(owner, name, { [part]: new Proxy(original, { apply }) });
}

/**
 * @param {string} name
 * @param {(original: Function, args: any[], newTarget: Function) => object} construct
 */
export function patchConstructor(name, construct) {
  const original = Reflect.get(WebAssembly, name);
  if (!original) return;
  const proxy = new Proxy(original, { construct });
  Object.defineProperty(WebAssembly, name, { value: proxy });
  Object.defineProperty(original.prototype, "constructor", { value: proxy });
}

export function hasMultiMemory() {
  // (module (memory 0) (memory 0))
  return WebAssembly.validate(Uint8Array.of(0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0));
}
