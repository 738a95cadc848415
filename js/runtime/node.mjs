// Saves the counts of a thread of Node, Deno or Bun, however the thread ends.

/** @import { Worker } from "node:worker_threads" */
/** @import { Circumstances, Fn } from "./types.mjs" */
import { DumpFile } from "./dump-file.mjs";
import { thread } from "./dump.mjs";
import { patch } from "./engine.mjs";
import { deno, hasNodeInspector, isBun, isWebWorker } from "./platform.mjs";
import { reachContexts } from "./realms.mjs";
import { ThreadTable } from "./thread-table.mjs";
import { SIGNAL_PATIENCE_MS, SignalWatch, restoreTerminal } from "./signals.mjs";
import { findInterruption } from "./traps.mjs";
import { listenForUncaught, noteUncaught } from "./uncaught.mjs";

/** How long a worker gets to answer, before the thread that ends it goes on. */
const ANSWER_TIMEOUT_MS = 1000;
/** A worker in a system call cannot be ended until that returns, so it is given much longer. */
const BLOCKED_TIMEOUT_MS = 30_000;
const ANSWER_POLL_MS = 20;
/** How long a thread that has saved waits to be ended. */
const STANDSTILL_MS = 35_000;
/** How long one that has yet to run wasm waits to be ended. */
const EXIT_STANDSTILL_MS = 5000;
/** Saves before blocking calls may take this long, and then this share of the run. */
const CHECKPOINTS = { freeMs: 200, share: 0.05 };

/**
 * A thread can be killed with no notice, so its file says that it is inexact from before wasm runs
 * until the counts are saved.
 */
class NodeHost {
  #threads = process.getBuiltinModule("node:worker_threads");
  #isMain = this.#threads.isMainThread && !isWebWorker;
  /** Copied, since tests replace timers by fake ones. */
  #timers = { ...process.getBuiltinModule("node:timers") };
  #inherited = /** @type {{ buffer: SharedArrayBuffer, slot: number } | undefined} */ (
    this.#threads.getEnvironmentData("wasm-tally")
  );
  #threadTable = new ThreadTable(hasNodeInspector, this.#inherited?.buffer);
  #slot = this.#threads.threadId % this.#threadTable.MAX_THREADS;
  #file = new DumpFile();
  /** Reaches idle workers where there is no inspector. */
  #channel = new this.#threads.BroadcastChannel("wasm-tally");
  /** The slots of the workers that this thread started. @type {Set<number>} */
  #children = new Set();
  #signals = this.#isMain ? new SignalWatch(this.#threadTable, () => this.#saveForSignal()) : undefined;
  /**
   * Whether to save whenever the event loop turns, because the end may come with no notice: in a
   * worker whose parent lacks this module, and in Bun once there are workers.
   */
  #savesEagerly = !this.#isMain && (!this.#inherited || isBun);
  #isSaveScheduled = false;
  #isWriting = false;
  /** Whether it has saved for the last time, because it is about to be ended. */
  #hasAnswered = false;
  /** Settles once the last worker that was terminated is gone. @type {Promise<unknown>} */
  #lastTermination = Promise.resolve();
  /** Node loads `performance` on first use, and an interrupt may come in the middle of that. */
  #timeOrigin = performance.timeOrigin;
  #checkpointMs = 0;
  /** @type {number | undefined} Set once the thread is exiting. */
  #exitCode;

  constructor() {
    this.#threads.setEnvironmentData("wasm-tally", { buffer: this.#threadTable.buffer, slot: this.#slot });
    this.#threadTable.parents[this.#slot] = (this.#inherited?.slot ?? -1) + 1;
    this.#threadTable.requests[this.#slot] = this.#threadTable.Request.NONE;
    this.#announce("SAVED");

    this.#channel.onmessage = () => this.#isAsked() && this.#save();
    this.#channel.unref();
    process.on("worker", (worker) => this.#watchChild(worker));
    process.on("uncaughtExceptionMonitor", (error) => noteUncaught(error));
    patch(this.#threads.Worker.prototype, "terminate", (terminate, worker, args) =>
      this.#inTurn(() => this.#saveBeforeTermination(worker, () => terminate.apply(worker, args))),
    );
    this.#watchEvents();
    if (this.#savesEagerly) this.#saveBeforeMessages();
  }

  /** A parent may end its worker as soon as it hears that the work is done. */
  #saveBeforeMessages() {
    /** @type {Parameters<typeof patch>[2]} */
    const saveFirst = (original, self, args) => {
      if (this.#isSaveScheduled && thread.calls === 0 && this.#threadTable.isUnsaved(this.#slot))
        this.#save();
      return original.apply(self, args);
    };
    patch(this.#threads.MessagePort.prototype, "postMessage", saveFirst);
    if (deno || isBun) for (const name of ["postMessage", "close"]) patch(globalThis, name, saveFirst);
  }

  enter() {
    if (this.#threadTable.statuses[this.#slot] === this.#threadTable.Status.SAVED) {
      this.saveProvisional();
    }
    this.#threadTable.statuses[this.#slot] = this.#threadTable.Status.UNSAVED;
    if (this.#hasAnswered) this.#awaitEnd();
  }

  /** Whoever ends threads waits only for those that it has found unsaved, so no other may begin. */
  #holdIfEnding() {
    const { exiting, requests, Request } = this.#threadTable;
    this.#announce("UNSAVED");
    const isExiting = Atomics.load(exiting, 0) === 1;
    if (this.#isMain || this.#hasAnswered || !(isExiting || this.#isAsked())) return;
    this.#announce("SAVED");
    if (isExiting) Atomics.wait(exiting, 0, 1, EXIT_STANDSTILL_MS);
    else Atomics.wait(requests, this.#slot, Request.ASKED, EXIT_STANDSTILL_MS);
    // The thread lives on, so something has put its end off.
    Atomics.store(exiting, 0, 0);
    Atomics.compareExchange(requests, this.#slot, Request.ASKED, Request.NONE);
  }

  leave() {
    if (this.#exitCode !== undefined) this.#save();
    if (this.#savesEagerly) this.#saveSoon();
    const { statuses, Status } = this.#threadTable;
    return statuses[this.#slot] === Status.UNSAVED && !this.#savesEagerly && !this.#hasAnswered;
  }

  #saveSoon() {
    if (this.#isSaveScheduled) return;
    this.#isSaveScheduled = true;
    this.#timers.setImmediate(() => {
      this.#isSaveScheduled = false;
      if (thread.calls === 0) this.#save();
    });
  }

  saveProvisional() {
    this.#signals?.start();
    if (this.#threadTable.statuses[this.#slot] === this.#threadTable.Status.SAVED) this.#holdIfEnding();
    this.#announce("UNSAVED");
    this.#isWriting = true;
    try {
      if (!this.#hasAnswered) {
        this.#file.write({ doubt: "a thread was ended before it could save its counts" });
        // Starting the sampler takes long, and must not be interrupted either.
        thread.recorder?.begin();
      }
    } finally {
      this.#isWriting = false;
    }
    // A request that came during the write was put off.
    if (this.#hasAnswered || !this.#isAsked()) return;
    // Its interrupt may be yet to come, and a second answer would end the wait.
    this.#hasAnswered = true;
    this.#save();
    this.#awaitEnd();
  }

  keepStretch() {
    this.#isWriting = true;
    try {
      this.#file.write({});
      this.#file.moveOn();
    } finally {
      this.#isWriting = false;
    }
  }

  beforeBlocking() {
    const start = process.uptime() * 1000;
    if (this.#checkpointMs > CHECKPOINTS.freeMs + CHECKPOINTS.share * start) return;
    this.saveProvisional();
    this.#checkpointMs += process.uptime() * 1000 - start;
  }

  /**
   * Saves, if another thread has asked for that. The inspector calls this at any moment, through
   * `entry`. Returns the request, which is left for the caller to mark as answered.
   * @param {Fn} entry
   */
  answer(entry) {
    if (this.#isWriting || this.#hasAnswered || !this.#isAsked()) return undefined;
    this.#hasAnswered = true;
    const isSignalled = this.#threadTable.signal[0] !== 0;
    this.#writeFinal(findInterruption(entry, !isSignalled));
    if (isSignalled) {
      this.#announce("SAVED");
      // The interrupt may have come in an atomic wait, and V8 cannot nest those.
      for (const start = process.uptime(); process.uptime() - start < STANDSTILL_MS / 1000;);
    }
    return this.#threadTable.requests.subarray(this.#slot);
  }

  #isAsked() {
    return Atomics.load(this.#threadTable.requests, this.#slot) === this.#threadTable.Request.ASKED;
  }

  /** Keeps a thread that has saved from running more wasm, which would not be counted. */
  #awaitEnd() {
    const { requests, Request } = this.#threadTable;
    Atomics.wait(requests, this.#slot, requests[this.#slot], STANDSTILL_MS);
    requests[this.#slot] = Request.NONE;
    this.#hasAnswered = false;
    this.saveProvisional();
  }

  /** @param {Worker} worker */
  #watchChild(worker) {
    const slot = worker.threadId % this.#threadTable.MAX_THREADS;
    if (slot < 0) return;
    this.#signals?.start();
    this.#children.add(slot);
    // Bun runs the exit listeners only of the first thread that ends.
    if (isBun) {
      this.#savesEagerly = true;
      thread.epoch++;
      this.#saveSoon();
    }
    const forget = () => {
      if (this.#savesEagerly) this.#saveSoon();
      if (this.#isAbsent(slot)) return;
      this.#children.delete(slot);
      // Whatever is left unsaved can answer no more. Its dump says so.
      for (const gone of this.#threadTable.findUnsaved(slot))
        this.#threadTable.statuses[gone] = this.#threadTable.Status.SAVED;
    };
    // Bun also announces the web's kind of worker.
    if (worker instanceof EventTarget) worker.addEventListener("close", forget);
    else worker.once("exit", forget);
  }

  /** @param {number} slot */
  #isAbsent(slot) {
    return Atomics.load(this.#threadTable.statuses, slot) === this.#threadTable.Status.ABSENT;
  }

  /** Saves after the program's own exit listeners, which may still call wasm. */
  #watchEvents() {
    const host = this;
    const emit = /** @type {Fn} */ (process.emit);
    process.emit = /** @type {any} */ (
      /** @this {unknown} */
      function (/** @type {any[]} */ ...args) {
        if (args[0] === "worker" && args[1] === host.#signals?.worker) return false;
        host.#signals?.notice(args);
        if (args[0] === "unhandledRejection") noteUncaught(args[1], args[2]);
        if (args[0] === "rejectionHandled") thread.uncaught.delete(args[1]);
        try {
          return emit.apply(this, args);
        } finally {
          if (args[0] === "exit") host.#saveAtExit(process.exitCode ?? args[1]);
        }
      }
    );
    // A listener that calls process.exit never returns to `emit`.
    patch(process, "reallyExit", (exit, self, args) => {
      this.#saveAtExit(args[0]);
      return exit.apply(self, args);
    });
    // The new program gets no exit, and the sampler's signal would kill it.
    patch(process, "execve", (execve, self, args) => {
      this.#askDescendants(BLOCKED_TIMEOUT_MS);
      this.#save();
      return execve.apply(self, args);
    });
    // Bun calls the listeners without `emit`.
    if (isBun) process.on("exit", (code) => this.#saveAtExit(code));
    if (deno) this.#watchDeno();
  }

  /** `Deno.exit` gives only the web's notice, and an uncaught error not even that. */
  #watchDeno() {
    addEventListener("unload", () => this.#saveAtExit(deno.exitCode));
    listenForUncaught();
    for (const name of ["error", "unhandledrejection"])
      addEventListener(name, () => thread.calls === 0 && this.#save());
  }

  /** For an end that comes with no other notice. */
  finish() {
    this.#askDescendants(BLOCKED_TIMEOUT_MS);
    this.#savesEagerly = false;
    this.#save();
  }

  /** @param {unknown} code */
  #saveAtExit(code) {
    const exitCode = Number(code ?? 0);
    if (this.#exitCode === exitCode && !this.#threadTable.isUnsaved(this.#slot)) return;
    this.#exitCode = exitCode;
    if (this.#isMain) Atomics.store(this.#threadTable.exiting, 0, 1);
    this.#askDescendants(BLOCKED_TIMEOUT_MS);
    this.#save();
  }

  #saveForSignal() {
    this.#askDescendants(SIGNAL_PATIENCE_MS);
    this.#save();
  }

  /** @param {number} patience */
  #askDescendants(patience) {
    const slots = this.#threadTable.findUnsaved(this.#slot).filter((slot) => slot !== this.#slot);
    this.#ask(slots, patience);
  }

  /**
   * Has threads save, and tells whether any that has not yet done so still will.
   * @param {number[]} slots
   * @param {number} patience
   */
  #ask(slots, patience) {
    if (slots.length === 0) return false;
    const areInterrupted = this.#threadTable.ask(slots);
    if (!areInterrupted) this.#channel.postMessage(null);
    this.#threadTable.waitFor(slots, areInterrupted ? patience : ANSWER_TIMEOUT_MS);
    return areInterrupted;
  }

  /**
   * Ends workers one at a time. Node can crash if its inspector attaches to one that is being ended.
   * @param {() => Promise<number>} end
   */
  #inTurn(end) {
    const ended = this.#lastTermination.then(end);
    const patience = () =>
      new Promise((resolve) => this.#timers.setTimeout(resolve, ANSWER_TIMEOUT_MS).unref());
    this.#lastTermination = this.#lastTermination.then(() =>
      Promise.race([ended.catch(() => {}), patience()]),
    );
    return ended;
  }

  /**
   * @param {Worker} worker
   * @param {() => Promise<number>} terminate
   */
  #saveBeforeTermination(worker, terminate) {
    const slot = worker.threadId % this.#threadTable.MAX_THREADS;
    // One that has nothing to save must not begin now.
    const { requests, Request } = this.#threadTable;
    if (worker.threadId > 0) Atomics.compareExchange(requests, slot, Request.NONE, Request.ASKED);
    const slots = worker.threadId > 0 ? this.#threadTable.findUnsaved(slot) : [];
    const willAnswer = this.#ask(slots, ANSWER_TIMEOUT_MS);
    /** @type {(leftMs: number) => Promise<number>} */
    const endOnceSaved = (leftMs) => {
      if (leftMs > 0 && slots.some((slot) => this.#threadTable.isUnsaved(slot))) {
        const pause = new Promise((resolve) => this.#timers.setTimeout(resolve, ANSWER_POLL_MS));
        return pause.then(() => endOnceSaved(leftMs - ANSWER_POLL_MS));
      }
      return terminate();
    };
    return endOnceSaved(willAnswer ? BLOCKED_TIMEOUT_MS : 0);
  }

  #save() {
    this.#writeFinal(undefined);
    this.#announce("SAVED");
  }

  /** @param {Circumstances["interruption"]} interruption */
  #writeFinal(interruption) {
    this.#announce("SAVING");
    if (this.#isMain && this.#threadTable.signal[0] !== 0) restoreTerminal();
    const isAnyAbsent = [...this.#children].some((slot) => this.#isAbsent(slot));
    const doubt = isAnyAbsent ? "a worker did not load wasm-tally.mjs" : undefined;
    this.#isWriting = true;
    try {
      this.#file.write({ doubt, interruption, run: this.#describeRun() });
      thread.recorder?.save(this.#savesEagerly && this.#exitCode === undefined);
    } finally {
      this.#isWriting = false;
    }
  }

  /** Returns the process's times and its ending, on the main thread. */
  #describeRun() {
    const ending = this.#isMain ? this.#describeEnding() : undefined;
    const [started, duration] = [this.#timeOrigin * 1e3, process.uptime() * 1e6].map(Math.round);
    return ending && { started, duration, ending };
  }

  #describeEnding() {
    const [number] = this.#threadTable.signal;
    // A signal is the usual way for a pool, such as a test runner's, to end an idle process.
    if (number !== 0) return process.send && thread.calls === 0 ? undefined : { kind: "signal", number };
    const code = this.#exitCode;
    return code === undefined ? undefined : { kind: "exit", code: code | 0 };
  }

  /** @param {keyof ThreadTable["Status"]} status */
  #announce(status) {
    thread.epoch++;
    Atomics.store(this.#threadTable.statuses, this.#slot, this.#threadTable.Status[status]);
  }
}

/** @param {object} controls */
export function installNodeHost(controls) {
  const host = (thread.host = new NodeHost());
  reachContexts();
  // Other threads call this through the inspector.
  const answer = () => host.answer(answer);
  Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: answer });
  return host;
}
