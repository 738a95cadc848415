// Instruments, samples and saves in one page, frame or worker, for `wasm-tally record`.

/** @import { Found, Host, Interruption, Recorder } from "./types.mjs" */
import { Link } from "./browser-link.mjs";
import { now, origin as clockOrigin } from "./clock.mjs";
import { endStretch } from "./controls.mjs";
import { hasNews, makeDump, tallies, thread } from "./dump.mjs";
import { patch } from "./engine.mjs";
import { callingScript, noteOrigin, watchResponses } from "./origins.mjs";
import { hasDocument } from "./platform.mjs";
import { timeline } from "./timeline.mjs";
import { findInterruption } from "./traps.mjs";
import { listenForUncaught } from "./uncaught.mjs";

/** A worker ends without notice when its window is closed, so it saves soon after wasm has run. */
const SAVE_DELAY_MS = { page: 1000, worker: 50 };
/** Saving takes at most this share of the time. */
const SAVING_SHARE = 0.03;
/** The events that a page gets when the recorder may no longer hear it. */
const LAST_EVENTS = ["pagehide", "visibilitychange", "unload"];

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
  /** Whether the page listens for any of `LAST_EVENTS`, and whether the recorder expects that. */
  #listeners = { exist: false, areExpected: false };
  #saveMs = 0;
  /** @type {string | undefined} That of the CPU profile which is being taken. */
  #title;
  #profiles = 0;
  /** Whether `start` or `stop` was called by the recorder, and so must not be passed on to it. */
  #isObeying = false;

  /** @param {any} controls */
  constructor(controls) {
    thread.name = this.#link.name;
    timeline.isOn = this.#link.settings.interval > 0;
    const flush = () => this.#save(findInterruption(flush, false));
    /** @param {"start" | "stop"} name */
    const obey = (name) => {
      this.#isObeying = true;
      // A busy thread gets this in a pause of the debugger.
      if (name === "stop") endStretch({ interruption: findInterruption(obey, false) });
      else controls.start();
      this.#isObeying = false;
    };
    const reply = this.#link.reply.bind(this.#link);
    Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: { flush, obey, reply } });

    watchResponses();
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
    listenForUncaught(() => this.#save());
    if (hasDocument) {
      for (const event of ["beforeunload", "pagehide", "visibilitychange"])
        addEventListener(event, prepareToLeave, true);
      this.#watchLastListeners();
    } else patch(globalThis, "close", (close, self) => (saveLast(), close.call(self)));
    this.#holdTermination();
  }

  /** @param {Found} module */
  swapNow(module) {
    if (!WebAssembly.validate(module.bytes)) return undefined;
    const exchange = this.#link.exchange(module);
    let step = exchange.next();
    while (!step.done) {
      const reply = this.#link.askNow(step.value);
      if (reply === null) {
        this.miss(
          "its frame compiles it synchronously, and may neither make requests nor open dialogs",
          module,
        );
        return undefined;
      }
      step = exchange.next(reply);
    }
    return step.value;
  }

  /** @param {Found} module */
  async swapLater(module) {
    if (!WebAssembly.validate(module.bytes)) return undefined;
    const exchange = this.#link.exchange(module);
    let step = exchange.next();
    while (!step.done) step = exchange.next(await this.#link.ask(step.value));
    return step.value;
  }

  /**
   * @param {string} why
   * @param {Found} [found]
   */
  miss(why, found) {
    const module = found && { origin: found.origin, isInlined: found.isInlined };
    this.#link.tell({ kind: "missed", why, module });
  }

  begin() {
    if (this.#title || thread.stopped || !this.#link.settings.interval) return;
    this.#title = `wasm-tally ${this.#link.name} ${this.#profiles++} ${clockOrigin} ${now()}`;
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

  /** @param {boolean} wasStopped */
  restart(wasStopped) {
    this.save();
    if (tallies.size > 0) this.begin();
    this.#link.tell({ kind: "start", wasStopped, isObeying: this.#isObeying });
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
    if (thread.stopped) return false;
    if (this.#isLeaving) this.#save();
    this.#saveSoon();
    return this.#isUnsaved && !this.#isLeaving;
  }

  #saveSoon() {
    if (this.#isSaveScheduled) return;
    this.#isSaveScheduled = true;
    const least = !hasDocument ? SAVE_DELAY_MS.worker : SAVE_DELAY_MS.page;
    const save = () => {
      this.#isSaveScheduled = false;
      this.#save();
    };
    this.#native.setTimeout?.(save, Math.max(least, this.#saveMs / SAVING_SHARE));
  }

  saveProvisional() {
    this.#isUnsaved = !thread.stopped;
    this.#link.tell({ kind: "dump", isRunning: this.#isUnsaved }, makeDump());
    this.#expectListeners();
    this.leave();
  }

  /** The recorder keeps it, on hearing of the next start. */
  keepStretch() {}

  beforeBlocking() {}

  /** What a page sends from its last listeners is lost if it is closed, or left for another site. */
  #watchLastListeners() {
    addEventListener("beforeunload", () => this.#expectListeners(), true);
    addEventListener("pagehide", () => this.#link.tell({ kind: "leaving", hasListeners: false }), true);
    patch(EventTarget.prototype, "addEventListener", (add, self, args) => {
      // Vite's client listens once its server has gone, and runs no wasm.
      if (LAST_EVENTS.includes(args[0]) && !/\/@vite\/client|\/vite\/dist\/client\//.test(callingScript())) {
        this.#listeners.exist = true;
        this.#expectListeners();
      }
      return add.apply(self, args);
    });
  }

  #expectListeners() {
    if (!hasDocument) return;
    const handlers = [globalThis.onpagehide, globalThis.onunload, document.onvisibilitychange];
    const hasListeners =
      (this.#listeners.exist || handlers.some(Boolean)) && tallies.size > 0 && !thread.stopped;
    if (hasListeners !== this.#listeners.areExpected) this.#link.tell({ kind: "leaving", hasListeners });
    this.#listeners.areExpected = hasListeners;
  }

  /** @param {Interruption} [interruption] */
  #save(interruption) {
    thread.epoch++;
    if (!hasNews()) return;
    const start = this.#native.now();
    this.save();
    this.#isUnsaved = thread.calls > 0 && !thread.stopped;
    this.#link.tell({ kind: "dump", isRunning: this.#isUnsaved }, makeDump({ interruption }));
    this.#expectListeners();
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
