// What `miniflare.mjs` in Node and `workerd.mjs` in a Worker agree on.

/** The global in which a Worker finds its settings. */
export const WORKER_SETTINGS = "wasmTallySettings";
/** A message is a line of the Worker's console: this, its kind, a space, the Worker's name, a space, and its body. */
export const MESSAGE_START = "wasm-tally message: ";

/**
 * @typedef {object} WorkerSettings
 * @property {string} name It has no space.
 * @property {import("./types.mjs").Recorder["filter"]} filter
 * @property {string[]} words Those that a route may keep.
 * @property {[string, WebAssembly.Module][]} hooks Each with its bytes as text.
 */
