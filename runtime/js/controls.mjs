// What a program can call, and the installing of all the rest.

/** @import { Circumstances } from "./types.mjs" */
import { describeCounts, dumpName, makeDump, tallies, thread } from "./dump.mjs";
import { patchRealm } from "./realms.mjs";
import { cellsOf } from "./sleep.mjs";

/**
 * Does what `stop` does.
 * @param {Circumstances} circumstances
 */
export function endStretch(circumstances) {
  if (thread.stopped === undefined) {
    thread.stopped = { counts: describeCounts(circumstances), dump: "" };
    thread.stopped.dump = makeDump();
    thread.recorder?.stop();
  }
  return thread.stopped.dump;
}

const controls = {
  /** Begins a stretch. What this thread has counted so far is forgotten, unless `stop` has ended it. */
  start() {
    const wasStopped = Boolean(thread.stopped);
    if (wasStopped) thread.host?.keepStretch();
    for (const tally of tallies.values()) {
      for (const counters of tally.instances) {
        counters.baseline = cellsOf(counters);
        counters.traps.clear();
        for (const crossing of counters.crossings) crossing.calls = 0;
      }
      tally.missedTrap = false;
    }
    thread.missedTraps = 0;
    thread.hasStarted = true;
    thread.stopped = undefined;
    thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : undefined;
    thread.recorder?.restart(wasStopped);
    thread.host?.saveProvisional();
  },

  /** Ends the stretch, and returns its dump as JSON text. It stays the same until the next `start`. */
  stop() {
    return endStretch({});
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

  patchRealm(globalThis);
  installHost(controls);
  Reflect.set(globalThis, "wasmTally", controls);
  return controls;
}
