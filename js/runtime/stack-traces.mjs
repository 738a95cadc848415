// Gives a program that reads its own stack, as a sanitizer does, the frames and offsets of its original.

/** @import { Fn } from "./types.mjs" */
import { native } from "./engine.mjs";

/** `host/src/record/tag.rs` writes it, for the modules that need it. */
const CALLS_SECTION = "wasm-tally.calls";
const STACK_READERS = /^emscripten_(stack_snapshot|stack_unwind_buffer|return_address|get_callstack)$/;
const OWN_FRAME = /[/\\(]wasm-tally\.\w+:\d+:\d+\)?$/;

/** The original offset of each call. @type {WeakMap<WebAssembly.Module, Map<number, number>>} */
const originals = new WeakMap();

/** @param {WebAssembly.Module} module */
function originalsOf(module) {
  let calls = originals.get(module);
  if (!calls) {
    originals.set(module, (calls = new Map()));
    const words = new DataView(native.Module.customSections(module, CALLS_SECTION)[0] ?? new ArrayBuffer(0));
    for (let at = 0; at + 8 <= words.byteLength; at += 8)
      calls.set(words.getUint32(at, true), words.getUint32(at + 4, true));
  }
  return calls;
}

/**
 * Returns `fn`, which `module` imports as `name`, such that the stack traces that it takes are the original's.
 * @param {WebAssembly.Module} module
 * @param {string} name
 * @param {Fn} fn
 * @returns {Fn}
 */
export function withOriginalStacks(module, name, fn) {
  const calls = STACK_READERS.test(name) && originalsOf(module);
  if (!calls || calls.size === 0) return fn;
  const restore = (/** @type {string} */ frame) =>
    frame.replace(
      /(?<=:wasm-function\[\d+\]:)0x[0-9a-f]+/,
      (offset) => `0x${(calls.get(Number(offset)) ?? Number(offset)).toString(16)}`,
    );
  return (...args) => {
    const { prepareStackTrace, stackTraceLimit } = Error;
    Error.stackTraceLimit = 2 * stackTraceLimit;
    // Such a program finds its caller by counting frames.
    Error.prepareStackTrace = (error, sites) => {
      const frames = sites.map(String).filter((frame) => !OWN_FRAME.test(frame));
      return [String(error), ...frames.slice(0, stackTraceLimit).map(restore)].join("\n    at ");
    };
    try {
      return fn(...args);
    } finally {
      Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    }
  };
}
