// Instruments, samples and saves in one page, frame or worker, for `wasm-tally record --browser`.

/** @import { Found, Host, Interruption, Recorder } from "./types.mjs" */
import { Link, fromBase64, toBase64 } from "./browser-link.mjs";
import { makeDump, tallies, thread } from "./dump.mjs";
import { patch } from "./engine.mjs";
import { noteOrigin } from "./origins.mjs";
import { findInterruption } from "./traps.mjs";

/** A worker ends without notice when its window is closed, so it saves soon after wasm has run. */
const SAVE_DELAY_MS = { page: 1000, worker: 50 };
/** Saving takes at most this share of the time. */
const SAVING_SHARE = 0.03;

/**
 * @implements {Host}
 * @implements {Recorder}
 */
export class BrowserHost {
  #link = new Link();
  filter = this.#link.settings.filter;
  /** Copied, since the program may replace them. A worklet has no timers. */
  #native = { ...console, setTimeout: globalThis.setTimeout?.bind(globalThis), now: Date.now };
  #isUnsaved = false;
  #isSaveScheduled = false;
  /** Whether the page may be gone before any timer fires. */
  #isLeaving = false;
  #saveMs = 0;
  /** @type {string | undefined} That of the CPU profile which is being taken. */
  #title;
  #profiles = 0;
  /** Whether `start` or `stop` was called by the recorder, and so must not be passed on to it. */
  #isObeying = false;

  /** @param {any} controls */
  constructor(controls) {
    const flush = () => this.#save(findInterruption(flush, false));
    /** @param {"start" | "stop"} name */
    const obey = (name) => {
      this.#isObeying = true;
      controls[name]();
      this.#isObeying = false;
    };
    const reply = this.#link.reply.bind(this.#link);
    Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: { flush, obey, reply } });

    for (const name of ["arrayBuffer", "bytes"]) {
      patch(globalThis.Response?.prototype, name, async (read, self) =>
        noteOrigin(await read.call(self), self.url),
      );
    }
    patch(
      globalThis.XMLHttpRequest?.prototype,
      "response",
      (get, self) => noteOrigin(get.call(self), self.responseURL),
      "get",
    );
    const saveLast = () => this.#isUnsaved && this.#save();
    const prepareToLeave = () => {
      this.#isLeaving = true;
      this.#native.setTimeout(() => (this.#isLeaving = false), SAVE_DELAY_MS.page);
      saveLast();
    };
    if (typeof document === "object")
      for (const event of ["beforeunload", "pagehide", "visibilitychange"])
        addEventListener(event, prepareToLeave, true);
    else patch(globalThis, "close", (close, self) => (saveLast(), close.call(self)));
    this.#holdTermination();
  }

  /** @param {Found} module */
  swapNow({ bytes, ...module }) {
    const reply = WebAssembly.validate(bytes)
      ? this.#link.askNow({ kind: "module", ...module }, toBase64(bytes))
      : "";
    if (reply === null)
      this.warn(
        module.origin,
        "its frame compiles it synchronously, and may neither make requests nor open dialogs",
      );
    return reply ? fromBase64(reply) : undefined;
  }

  /** @param {Found} module */
  async swapLater({ bytes, ...module }) {
    const reply =
      WebAssembly.validate(bytes) && (await this.#link.ask({ kind: "module", ...module }, toBase64(bytes)));
    return reply ? fromBase64(reply) : undefined;
  }

  /**
   * @param {string} origin
   * @param {string} why
   */
  warn(origin, why) {
    this.#link.tell({ kind: "warning", origin, why });
  }

  begin() {
    if (this.#title || thread.stopped || !this.#link.settings.interval) return;
    this.#title = `wasm-tally ${this.#link.name} ${this.#profiles++}`;
    this.#native.profile(this.#title);
  }

  /** Sends the samples so far. The next profile begins first, since V8 would otherwise list all code again. */
  save() {
    const title = this.#title;
    if (!title) return;
    this.#title = undefined;
    this.begin();
    this.#native.profileEnd(title);
  }

  restart() {
    this.save();
    if (tallies.size > 0) this.begin();
    this.#link.tell({ kind: "start", isObeying: this.#isObeying });
  }

  stop() {
    this.#save();
    this.#link.tell({ kind: "stop", isObeying: this.#isObeying });
  }

  enter() {
    if (this.#isUnsaved || thread.stopped) return;
    this.#isUnsaved = true;
    this.#link.tell({ kind: "running" });
  }

  leave() {
    if (this.#isLeaving && !thread.stopped) this.#save();
    if (this.#isSaveScheduled || thread.stopped) return;
    this.#isSaveScheduled = true;
    const least = typeof document === "undefined" ? SAVE_DELAY_MS.worker : SAVE_DELAY_MS.page;
    const save = () => {
      this.#isSaveScheduled = false;
      this.#save();
    };
    this.#native.setTimeout?.(save, Math.max(least, this.#saveMs / SAVING_SHARE));
  }

  saveProvisional() {
    this.#isUnsaved = true;
    this.#link.tell({ kind: "dump", isRunning: true }, thread.stopped ?? makeDump());
    this.leave();
  }

  beforeBlocking() {}

  /** @param {Interruption} [interruption] */
  #save(interruption) {
    if (tallies.size === 0 && !thread.inexact) return;
    const start = this.#native.now();
    this.save();
    this.#isUnsaved = thread.calls > 0 && !thread.stopped;
    this.#link.tell(
      { kind: "dump", isRunning: this.#isUnsaved },
      thread.stopped ?? makeDump({ interruption }),
    );
    this.#saveMs = this.#native.now() - start;
  }

  /** Ends a worker only once it has saved. Until then, the program hears nothing more from it. */
  #holdTermination() {
    if (typeof Worker !== "function") return;
    const ended = new WeakSet();
    patch(Worker.prototype, "terminate", (terminate, worker) => {
      ended.add(worker);
      this.#link.ask({ kind: "flush" }).then(() => terminate.call(worker));
    });
    globalThis.Worker = new Proxy(Worker, {
      construct(original, args, newTarget) {
        const worker = Reflect.construct(original, args, newTarget);
        const silence = (/** @type {Event} */ event) => ended.has(worker) && event.stopImmediatePropagation();
        for (const event of ["message", "error"]) worker.addEventListener(event, silence);
        return worker;
      },
    });
  }
}
