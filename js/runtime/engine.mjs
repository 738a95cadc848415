// The engine's own API, and the means to patch it.

/** @import { Fn } from "./types.mjs" */

export const PREFIX = "wasm-tally:";

/**
 * Returns the engine's own API in one realm, such as a `node:vm` context. Call it before that is patched.
 * @param {Pick<typeof globalThis, "WebAssembly" | "Promise" | "Object">} globals
 */
export function realmOf({ WebAssembly, Promise, Object }) {
  return {
    api: WebAssembly,
    Promise,
    Object,
    Module: WebAssembly.Module,
    Instance: WebAssembly.Instance,
    Table: WebAssembly.Table,
    Global: WebAssembly.Global,
    compile: /** @type {Fn} */ (WebAssembly.compile),
    compileStreaming: /** @type {Fn} */ (WebAssembly.compileStreaming),
    instantiate: /** @type {Fn} */ (WebAssembly.instantiate),
    moduleExports: WebAssembly.Module.exports,
    tableGet: WebAssembly.Table.prototype.get,
    tableSet: WebAssembly.Table.prototype.set,
    globalValue: WebAssembly.Global.prototype.valueOf,
  };
}

/** @typedef {ReturnType<typeof realmOf>} Realm */

/** Our own realm. Its functions take objects of any other. */
export const native = realmOf(globalThis);

/**
 * Tells whether `value` is of this class of `WebAssembly`, in any realm.
 * @param {"Module" | "Memory" | "Table" | "Global" | "Exception"} name
 * @param {unknown} value
 */
export function isA(name, value) {
  return (
    typeof value === "object" && Object.prototype.toString.call(value) === `[object WebAssembly.${name}]`
  );
}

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
 * @param {Realm} realm
 * @param {string} name
 * @param {(original: Function, args: any[], newTarget: Function) => object} construct
 */
export function patchConstructor({ api }, name, construct) {
  const original = Reflect.get(api, name);
  if (!original) return;
  const proxy = new Proxy(original, { construct });
  Object.defineProperty(api, name, { value: proxy });
  Object.defineProperty(original.prototype, "constructor", { value: proxy });
}

/**
 * Like `patch`, for a function of `WebAssembly` whose promise must be of its own realm.
 * @param {Realm} realm
 * @param {string} name
 * @param {(...args: any[]) => Promise<unknown>} call
 */
export function patchAsync(realm, name, call) {
  patch(realm.api, name, (_, __, args) => realm.Promise.resolve(call(...args)));
}

export function hasMultiMemory() {
  // (module (memory 0) (memory 0))
  return WebAssembly.validate(Uint8Array.of(0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0));
}
