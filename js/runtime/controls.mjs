// What a program can call, and the installing of all the rest.

/** @import { Circumstances, Span } from "./types.mjs" */
import { describeCounts, dumpName, makeDump, tallies, thread } from "./dump.mjs";
import { hasDocument } from "./platform.mjs";
import { patchRealm } from "./realms.mjs";
import { cellsOf } from "./sleep.mjs";
import { beginSpan, endSpan, inSpan, restartSpans } from "./spans.mjs";
import { forgetTimeline, labelOf, newCrossing } from "./timeline.mjs";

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

/** The spans that `start` has begun and `stop` has yet to end. @type {Span[]} */
const started = [];

const controls = {
  /**
   * Begins a span of this `name`. Without one it begins a stretch, and what this thread has counted so
   * far is forgotten, unless `stop` has ended it.
   * @param {string} [name]
   */
  start(name) {
    // As a listener, it is given an event.
    if (typeof name === "string") return void started.push(beginSpan(labelOf(name, "marked")));
    const wasStopped = Boolean(thread.stopped);
    if (wasStopped) thread.host?.keepStretch();
    for (const tally of tallies.values()) {
      for (const counters of tally.instances) {
        counters.baseline = cellsOf(counters);
        counters.traps.clear();
        for (const crossing of counters.crossings) Object.assign(crossing, newCrossing(crossing.function));
      }
      tally.missedTrap = false;
    }
    restartSpans();
    forgetTimeline();
    thread.missedTraps = 0;
    thread.hasStarted = true;
    thread.stopped = undefined;
    thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : undefined;
    thread.recorder?.restart(wasStopped);
    thread.host?.saveProvisional();
  },

  /**
   * Ends the last span that `start` began, and returns no text. If there is none, it ends the stretch, and returns its dump
   * as JSON text. That stays the same until the next `start`.
   */
  stop() {
    const span = started.pop();
    if (!span) return endStretch({});
    endSpan(span, false);
    return "";
  },

  /**
   * Calls `work` as a span of this `name`, and returns its result. If that is a promise, the span lasts until it has settled.
   * @template T
   * @param {string} name
   * @param {() => T} work
   * @returns {T}
   */
  span(name, work) {
    if (typeof name !== "string" || typeof work !== "function")
      throw new TypeError("wasmTally.span takes a name and a function");
    return inSpan(labelOf(name, "marked"), "marked", work);
  },

  /**
   * Stops, and has the browser save the dump. Returns a `blob:` URL of it, which a worker also
   * logs, since only a page can begin a download.
   */
  download(name = dumpName()) {
    const url = URL.createObjectURL(new Blob([endStretch({})], { type: "application/octet-stream" }));
    if (!hasDocument) console.log(`wasm-tally: open ${url} and save it as ${name}`);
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
