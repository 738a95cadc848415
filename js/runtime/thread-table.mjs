// What the threads of a Node process tell each other, through shared memory.

/**
 * A thread that is about to be ended is asked to save. It is interrupted through the inspector,
 * which works even while it runs wasm or waits on an atomic. It must have left that interrupt
 * before it is terminated: the inspector would swallow the termination, and the thread run on.
 *
 * The signal thread gets this class as source text, so it must refer to nothing outside itself.
 */
export class ThreadTable {
  /**
   * @param {boolean} hasInspector
   * @param {SharedArrayBuffer} [buffer]
   */
  constructor(hasInspector, buffer) {
    this.hasInspector = hasInspector;
    this.Status = { ABSENT: 0, SAVED: 1, UNSAVED: 2, SAVING: 3 };
    this.Request = { NONE: 0, ASKED: 1, ANSWERED: 2 };
    this.MAX_THREADS = 1 << 16;
    const MAX_SIGNALS = 64;
    const size = 3 * this.MAX_THREADS + 2 * MAX_SIGNALS + 3;
    this.buffer = buffer ?? new SharedArrayBuffer(size * Int32Array.BYTES_PER_ELEMENT);
    let words = new Int32Array(this.buffer);
    const take = (/** @type {number} */ count) => {
      const taken = words.subarray(0, count);
      words = words.subarray(count);
      return taken;
    };
    /** By slot. */
    this.statuses = take(this.MAX_THREADS);
    /** By slot: one more than the slot of the thread that started it, or 0. */
    this.parents = take(this.MAX_THREADS);
    /** By slot: whether it has been asked to save, because it is about to end. */
    this.requests = take(this.MAX_THREADS);
    /** By signal: how many listeners the program has. */
    this.listeners = take(MAX_SIGNALS);
    /** By signal: how often the program's listeners have been called. */
    this.deliveries = take(MAX_SIGNALS);
    /** The signal that is ending the process. */
    this.signal = take(1);
    /** 1 once the signal thread listens, and -1 if it cannot. It adds 1 for each signal that it lets be. */
    this.signalThread = take(1);
    /** 1 once the main thread has begun to save for the last time. */
    this.exiting = take(1);
  }

  /** @param {number} slot */
  isUnsaved(slot) {
    return (
      Atomics.load(this.statuses, slot) > this.Status.SAVED && this.requests[slot] !== this.Request.ANSWERED
    );
  }

  /**
   * Returns the threads with unsaved counts that end with the one at `root`, that one included.
   * @param {number} root
   */
  findUnsaved(root) {
    const found = [];
    for (let slot = 0; slot < this.MAX_THREADS; slot++) {
      if (this.statuses[slot] === this.Status.ABSENT || !this.isUnsaved(slot)) continue;
      let ancestor = slot;
      for (let steps = 0; ancestor >= 0 && ancestor !== root && steps < 100; steps++) {
        ancestor = this.parents[ancestor] - 1;
      }
      if (ancestor === root) found.push(slot);
    }
    return found;
  }

  /**
   * Asks threads to save, and tells whether they could be interrupted.
   * @param {number[]} slots
   */
  ask(slots) {
    // Only built-in functions run once the answer is given, and they cannot be interrupted.
    const answer = `{
      const request = globalThis.wasmTally?.[Symbol.for("wasm-tally")]?.();
      if (request) Atomics.store(request, 0, ${this.Request.ANSWERED}), Atomics.notify(request, 0);
    }`;
    const message = JSON.stringify({ id: 1, method: "Runtime.evaluate", params: { expression: answer } });
    // Only the main thread can reach the workers. Their titles begin with their thread ids.
    const relay = `{
      const session = new (process.getBuiltinModule("node:inspector").Session)();
      const workers = [];
      session.connect();
      session.on("NodeWorker.attachedToWorker", ({ params }) => workers.push(params));
      session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
      for (const { sessionId, workerInfo } of workers) {
        if (![${slots}].includes(/\\d+/.exec(workerInfo.title) % ${this.MAX_THREADS})) continue;
        session.post("NodeWorker.sendMessageToWorker", { sessionId, message: ${JSON.stringify(message)} });
      }
      session.disconnect();
    }`;
    for (const slot of slots) Atomics.store(this.requests, slot, this.Request.ASKED);
    if (!this.hasInspector) return false;
    try {
      if (process.getBuiltinModule("node:worker_threads").isMainThread) {
        process.getBuiltinModule("node:vm").runInThisContext(relay);
      } else {
        const session = new (process.getBuiltinModule("node:inspector").Session)();
        session.connectToMainThread();
        session.post("Runtime.evaluate", { expression: `${relay} ${answer}` });
        session.disconnect();
      }
      return true;
    } catch {
      return false; // The permission model forbids the inspector.
    }
  }

  /**
   * Waits until the threads have saved, or have not begun to within `patience` milliseconds.
   * @param {number[]} slots
   * @param {number} patience
   */
  waitFor(slots, patience) {
    const SAVE_TIMEOUT_MS = 30_000;
    const POLL_MS = 10;
    const start = process.uptime() * 1000;
    for (const slot of slots) {
      while (this.isUnsaved(slot)) {
        const status = Atomics.load(this.statuses, slot);
        if (process.uptime() * 1000 - start > (status === this.Status.SAVING ? SAVE_TIMEOUT_MS : patience))
          break;
        Atomics.wait(this.requests, slot, this.Request.ASKED, POLL_MS);
      }
    }
  }
}
