// Has a recording reach Bun's workers, and the end of its tests.

/**
 * Returns a worker's `options` with the recorder, since `--preload` is for the main thread alone.
 * @param {any} options
 */
export const withPreload = (options) => ({
  ...options,
  preload: [...new Set([__filename, options?.preload ?? []].flat())],
});

/** @param {() => void} finish Saves for the last time. */
export function reachBun(finish) {
  globalThis.Worker = new Proxy(Worker, {
    construct: (original, [file, options], newTarget) =>
      Reflect.construct(original, [file, withPreload(options)], newTarget),
  });
  try {
    // `bun test` calls no exit listeners. In a preloaded script, this hook comes after all files.
    Reflect.get(Object(process.getBuiltinModule("bun:test")), "afterAll")(finish);
  } catch {
    // This is no run of tests.
  }
}
