// Notes the traps that nothing catches, which end the run as far as a profile goes.

import { thread } from "./dump.mjs";
import { isObject } from "./engine.mjs";
import { trapErrors } from "./traps.mjs";

const MAX_CAUSES = 8;

/**
 * @param {unknown} error
 * @param {unknown} [promise] The one that was rejected with it.
 */
export function noteUncaught(error, promise) {
  for (let cause = error, depth = 0; isObject(cause) && depth < MAX_CAUSES; depth++) {
    // Emscripten's `abort` makes its own, with the program's words, which may be private.
    if (trapErrors.has(cause) || cause instanceof WebAssembly.RuntimeError) {
      const message = trapErrors.has(cause) ? Reflect.get(cause, "message") : "aborted";
      thread.uncaught.set(promise ?? error, String(message ?? "uncaught exception"));
      return;
    }
    cause = Object.getOwnPropertyDescriptor(cause, "cause")?.value;
  }
}

/**
 * Listens in a page or a web worker.
 * @param {() => void} [onChange]
 */
export function listenForUncaught(onChange) {
  /** @type {(name: string, note: (event: any) => unknown) => void} */
  const listen = (name, note) =>
    globalThis.addEventListener?.(name, (event) => {
      const before = thread.uncaught.size;
      note(event);
      if (thread.uncaught.size !== before) onChange?.();
    });
  listen("error", ({ error }) => noteUncaught(error));
  listen("unhandledrejection", ({ reason, promise }) => noteUncaught(reason, promise));
  listen("rejectionhandled", ({ promise }) => thread.uncaught.delete(promise));
}
