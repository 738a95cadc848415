// Collects the counters of WebAssembly modules that wasm-tally has instrumented. Load it first:
//
//   node --import ./wasm-tally.mjs app.js     saves wasm-tally-*.dump.json at exit
//   import "./wasm-tally.mjs";                in a page or worker; then start(), stop(), download()
//
// `wasm-tally collect` turns the dumps into a profile.

import { patchCompilation } from "./compile.mjs";
import { dumpName, makeDump, tallies, thread } from "./dump.mjs";
import { patchInstantiation } from "./instantiate.mjs";
import { NodeHost } from "./node.mjs";
import { patchReferences } from "./references.mjs";

const controls = {
  /** Forgets what this thread has counted so far. */
  start() {
    for (const tally of tallies.values()) {
      for (const counters of tally.instances) {
        counters.baseline = counters.read();
        counters.traps.clear();
      }
      tally.missedTrap = false;
    }
    thread.missedTraps = 0;
    thread.stopped = undefined;
    thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : undefined;
    thread.host?.saveProvisional();
  },

  /** Returns the dump as JSON text. It stays the same until the next `start`. */
  stop() {
    return (thread.stopped ??= makeDump());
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

function installNodeHost() {
  const host = (thread.host = new NodeHost());
  // Other threads call this through the inspector.
  const answer = () => host.answer(answer);
  Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: answer });
}

/** @returns {typeof controls} */
function install() {
  // A second copy, as from both a bundle and `--import`, would count everything twice.
  const installed = Reflect.get(globalThis, "wasmTally");
  if (typeof installed?.stop === "function") return installed;

  patchCompilation();
  patchInstantiation();
  patchReferences();
  if (typeof globalThis.process?.getBuiltinModule === "function") installNodeHost();
  else if (globalThis.process?.versions?.node)
    console.warn("wasm-tally: saving at exit needs Node 20.16 or later");
  Reflect.set(globalThis, "wasmTally", controls);
  return controls;
}

export const { start, stop, download } = install();
