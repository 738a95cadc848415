// What a program can call, and the installing of all the rest.

import { patchCompilation } from "./compile.mjs";
import { dumpName, makeDump, tallies, thread } from "./dump.mjs";
import { patchInstantiation } from "./instantiate.mjs";
import { patchReferences } from "./references.mjs";

const controls = {
  /** Forgets what this thread has counted so far. */
  start() {
    for (const tally of tallies.values()) {
      for (const counters of tally.instances) {
        counters.baseline = counters.read();
        counters.traps.clear();
        for (const crossing of counters.crossings) crossing.calls = 0;
      }
      tally.missedTrap = false;
    }
    thread.missedTraps = 0;
    thread.stopped = undefined;
    thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : undefined;
    thread.recorder?.restart();
    thread.host?.saveProvisional();
  },

  /** Returns the dump as JSON text. It stays the same until the next `start`. */
  stop() {
    if (thread.stopped === undefined) {
      thread.stopped = makeDump();
      thread.recorder?.stop();
    }
    return thread.stopped;
  },

  /**
   * Stops, and has the browser save the dump. Returns a `blob:` URL of it, which a worker also
   * logs, since only a page can begin a download.
   */
  download(name = dumpName()) {
    const url = URL.createObjectURL(new Blob([controls.stop()], { type: "application/octet-stream" }));
    if (typeof document === "undefined") console.log(`wasm-tally: open ${url} and save it as ${name}`);
    else Object.assign(document.createElement("a"), { href: url, download: name }).click();
    return url;
  },
};

/**
 * Patches the engine's API, unless that has been done, and returns the controls.
 * @param {(controls: object) => void} installHost Arranges for the counts to be saved.
 * @returns {typeof controls}
 */
export function install(installHost) {
  // A second copy, as from both a bundle and `--import`, would count everything twice.
  const installed = Reflect.get(globalThis, "wasmTally");
  if (typeof installed?.stop === "function") return installed;

  patchCompilation();
  patchInstantiation();
  patchReferences();
  installHost(controls);
  Reflect.set(globalThis, "wasmTally", controls);
  return controls;
}
