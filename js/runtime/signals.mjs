// Saves the counts when a signal is about to end a Node process.
//
// A listener on the main thread runs only when the event loop turns, so Ctrl-C could no longer stop
// a long computation. A thread of our own listens instead, and interrupts the others.

import { addressesLeft } from "./address-space.mjs";
import { patch } from "./engine.mjs";
import { hasNodeInspector, isBun } from "./platform.mjs";
import { ThreadTable } from "./thread-table.mjs";

const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2", "SIGALRM"];
const START_TIMEOUT_MS = 10_000;
/** V8 ends the process if it cannot reserve the addresses of a thread. */
const THREAD_ADDRESSES = 2 ** 31;
const LISTENER_POLL_MS = 100;
/** How long a thread may take to answer, before the signal has its way. */
export const SIGNAL_PATIENCE_MS = 2000;
export const SIGNAL_THREAD = "wasm-tally signals";

/**
 * The signal thread. It gets this function as source text, so that refers to nothing outside itself.
 * @param {ThreadTable} threadTable
 * @param {number[]} numbers
 * @param {number} patience
 * @param {(name: string) => any} load
 */
function listenOnThread(threadTable, numbers, patience, load) {
  let state = -1;
  try {
    // Node has no public way for a worker to get signals.
    const { Signal } = load("internal/test/binding").internalBinding("signal_wrap");
    for (const number of numbers) {
      const watcher = new Signal();
      let received = 0;
      watcher.onsignal = () => {
        received++;
        // A listener may remove itself, but by then its call has been counted.
        if (
          Atomics.load(threadTable.listeners, number) > 0 ||
          Atomics.load(threadTable.deliveries, number) >= received
        ) {
          Atomics.add(threadTable.signalThread, 0, 1);
          Atomics.notify(threadTable.signalThread, 0);
          return;
        }
        Atomics.store(threadTable.signal, 0, number);
        // The main thread restores the terminal, so it is asked even if it has run no wasm.
        Atomics.compareExchange(
          threadTable.statuses,
          0,
          threadTable.Status.SAVED,
          threadTable.Status.UNSAVED,
        );
        const unsaved = threadTable.findUnsaved(0);
        if (unsaved.length > 0 && threadTable.ask(unsaved)) threadTable.waitFor(unsaved, patience);
        watcher.stop();
        process.kill(process.pid, number);
      };
      watcher.start(number);
    }
    state = 1;
  } finally {
    Atomics.store(threadTable.signalThread, 0, state);
    Atomics.notify(threadTable.signalThread, 0);
  }
}

/** Takes the terminal out of raw mode, as Node's own handlers for SIGINT and SIGTERM do. */
export function restoreTerminal() {
  if (process.getBuiltinModule("node:tty").isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
}

/** Stands by on the main thread. A signal for which the program has a listener is left to that. */
export class SignalWatch {
  #threadTable;
  #saveAll;
  /** @type {Record<string, number>} */
  #numbers;
  #isStarted = false;
  /** @type {import("node:worker_threads").Worker | undefined} */
  worker;

  /**
   * @param {ThreadTable} threadTable
   * @param {() => void} saveAll Saves the counts of all threads.
   */
  constructor(threadTable, saveAll) {
    this.#threadTable = threadTable;
    this.#saveAll = saveAll;
    const known = Object.entries(process.getBuiltinModule("node:os").constants.signals);
    this.#numbers = Object.fromEntries(known.filter(([name]) => ENDING_SIGNALS.includes(name)));
  }

  /**
   * Counts an event of `process`, if it is the delivery of a signal.
   * @param {unknown[]} event
   */
  notice([name, , number]) {
    if (typeof name === "string" && typeof number === "number" && this.#numbers[name] === number) {
      Atomics.add(this.#threadTable.deliveries, number, 1);
    }
  }

  /** Begins to catch signals, unless it does already. */
  start() {
    if (this.#isStarted) return;
    this.#isStarted = true;
    // A signal then ends the process as it would alone, and the dump says that counts are missing.
    if (addressesLeft() < THREAD_ADDRESSES) return;
    this.#threadTable.deliveries.fill(0);
    if (this.#startThread()) this.#leaveToThread();
    else this.#listenHere();
  }

  #startThread() {
    if (!hasNodeInspector) return false;
    const { Worker } = process.getBuiltinModule("node:worker_threads");
    const threadTable = `new (${ThreadTable})(true, require("node:worker_threads").workerData)`;
    const code = `(${listenOnThread})(${threadTable}, [${Object.values(this.#numbers)}], ${SIGNAL_PATIENCE_MS}, require)`;
    this.#countListeners();
    try {
      const execArgv = ["--expose-internals", "--no-warnings"];
      this.worker = new Worker(code, {
        name: SIGNAL_THREAD,
        eval: true,
        execArgv,
        env: {},
        // By default it would reserve half a gigabyte.
        resourceLimits: { codeRangeSizeMb: 16 },
        workerData: this.#threadTable.buffer,
      });
    } catch {
      return false; // The permission model forbids workers.
    }
    this.worker.on("error", () => {}).unref();
    Atomics.wait(this.#threadTable.signalThread, 0, 0, START_TIMEOUT_MS);
    return this.#threadTable.signalThread[0] > 0;
  }

  /** @param {unknown} [added] The event that is about to get a listener. */
  #countListeners(added) {
    for (const [name, number] of Object.entries(this.#numbers)) {
      Atomics.store(
        this.#threadTable.listeners,
        number,
        process.listenerCount(name) + Number(name === added),
      );
    }
  }

  #leaveToThread() {
    process.on("newListener", (name) => this.#countListeners(name));
    process.on("removeListener", () => this.#countListeners());
    // A program that signals itself goes no further until the thread has judged the signal.
    patch(process, "kill", (kill, self, args) => {
      const judged = Atomics.load(this.#threadTable.signalThread, 0);
      const result = kill.apply(self, args);
      const [pid, signal = "SIGTERM"] = args;
      const number = Object.values(this.#numbers).find((each) => each === (this.#numbers[signal] ?? signal));
      if (number && [0, process.pid].includes(Math.abs(pid))) {
        // With no listener, the verdict is the end of the process.
        if (this.#threadTable.listeners[number] === 0)
          Atomics.wait(this.#threadTable.listeners, number, 0, START_TIMEOUT_MS);
        else Atomics.wait(this.#threadTable.signalThread, 0, judged, START_TIMEOUT_MS);
      }
      return result;
    });
  }

  /** Without the thread, SIGQUIT is left as the way to stop a program that is busy. */
  #listenHere() {
    for (const [name, number] of Object.entries(this.#numbers).filter(([name]) => name !== "SIGQUIT")) {
      let isEnding = false;
      const end = () => {
        isEnding = true;
        Atomics.store(this.#threadTable.signal, 0, number);
        this.#saveAll();
        process.off(name, end);
        process.kill(process.pid, name);
      };
      // Libraries that find no listener but their own end the process, so ours gives way.
      let isGivingWay = false;
      // That comes first, or Node would stop catching the signal just after it had been asked to.
      process.prependListener("newListener", (event, listener) => {
        if (event !== name || listener === end) return;
        isGivingWay = true;
        process.off(name, end);
        isGivingWay = false;
      });
      const standIn = () => {
        if (!isEnding && !isGivingWay && process.listenerCount(name) === 0) process.on(name, end);
      };
      process.on("removeListener", standIn);
      // Bun does not announce that a listener has gone.
      if (isBun) {
        setInterval(standIn, LISTENER_POLL_MS).unref();
        patch(process, "kill", (kill, self, args) => (standIn(), kill.apply(self, args)));
      }
      standIn();
    }
  }
}
