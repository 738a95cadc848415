// Saves the counts of one Worker in workerd, and makes a span of each request.

/** @import { Fn, Host, Recorder } from "./types.mjs" */
/** @import { WorkerSettings } from "./workerd-link.mjs" */
import { hasNews, makeDump, thread } from "./dump.mjs";
import { isObject } from "./engine.mjs";
import { compiledHooks } from "./hooks.mjs";
import { beginSpan, endSpan, suspendSpan } from "./spans.mjs";
import { labelOf } from "./timeline.mjs";
import { noteUncaught } from "./uncaught.mjs";
import { MESSAGE_START, WORKER_SETTINGS } from "./workerd-link.mjs";

const METHOD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/;

/**
 * Miniflare kills workerd with no notice, and only the console works in every context. So counts are logged
 * as soon as the code that called wasm has run to its end, or the request has.
 * @implements {Host}
 * @implements {Recorder}
 */
export class WorkerdHost {
  /** @type {WorkerSettings} */
  #settings = Reflect.get(globalThis, WORKER_SETTINGS);
  filter = this.#settings.filter;
  #words = new Set(this.#settings.words);
  /** Copied, since test runners replace it. */
  #log = console.debug.bind(console);
  #isUnsaved = false;
  #isSaveScheduled = false;
  /** How many requests are under way. */
  #requests = 0;

  /** @param {object} controls */
  constructor(controls) {
    Reflect.deleteProperty(globalThis, WORKER_SETTINGS);
    thread.name = `workerd:${this.#settings.name}`;
    for (const [bytes, module] of this.#settings.hooks) compiledHooks.set(bytes, module);
    Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: this.#watchRequests.bind(this) });
  }

  /** Modules are swapped in the configuration, and `noteUncounted` tells of any other. */
  swapNow() {
    return undefined;
  }

  async swapLater() {
    return undefined;
  }

  noteUncounted() {
    // With a filter, it may be one that was not chosen.
    if (this.filter.include.length + this.filter.exclude.length === 0)
      this.miss("a Worker ran a module that is not in its configuration");
  }

  /** @param {string} why */
  miss(why) {
    this.#tell("missed", why);
  }

  begin() {}

  save() {
    thread.epoch++;
    if (!hasNews() || thread.calls > 0) return;
    this.#isUnsaved = false;
    this.#tell("dump", makeDump());
  }

  restart() {}

  stop() {
    this.save();
  }

  enter() {
    if (this.#isUnsaved || thread.stopped) return;
    this.#isUnsaved = true;
    this.#tell("running", "");
  }

  leave() {
    if (this.#requests === 0 && !this.#isSaveScheduled) {
      this.#isSaveScheduled = true;
      Promise.resolve().then(() => {
        this.#isSaveScheduled = false;
        if (this.#isUnsaved) this.save();
      });
    }
    return this.#isUnsaved;
  }

  saveProvisional() {
    this.enter();
    this.leave();
  }

  keepStretch() {
    this.#tell("stretch", "");
  }

  beforeBlocking() {}

  /**
   * @param {string} kind
   * @param {string} body
   */
  #tell(kind, body) {
    this.#log(`${MESSAGE_START}${kind} ${this.#settings.name} ${body.replaceAll("\n", "")}`);
  }

  /**
   * Takes the exports of the Worker's main module, and returns its default one.
   * @param {{ default?: any }} exports
   */
  #watchRequests({ default: handler = {} }) {
    const owner = typeof handler === "function" ? handler.prototype : handler;
    const fetch = isObject(owner) && Reflect.get(owner, "fetch");
    if (typeof fetch === "function") {
      const apply = (/** @type {Fn} */ original, /** @type {unknown} */ self, /** @type {any[]} */ args) =>
        args[0] instanceof Request
          ? this.#inRequest(args[0], () => original.apply(self, args))
          : original.apply(self, args);
      Reflect.set(owner, "fetch", new Proxy(fetch, { apply }));
    }
    return handler;
  }

  /**
   * @param {Request} request
   * @param {() => Response | Promise<Response>} respond
   */
  async #inRequest(request, respond) {
    const segments = new URL(request.url).pathname.split("/");
    const route = segments.map((each) => (each === "" || this.#words.has(each) ? each : "*")).join("/");
    const span = beginSpan(
      labelOf(`${METHOD.test(request.method) ? request.method : "*"} ${route}`, "request"),
    );
    let hasFailed = true;
    this.#requests++;
    try {
      const pending = respond();
      if (pending instanceof Promise) suspendSpan(span, "request");
      const response = await pending;
      hasFailed = response?.status >= 500;
      return response;
    } catch (error) {
      noteUncaught(error);
      throw error;
    } finally {
      endSpan(span, hasFailed);
      this.#requests--;
      this.save();
    }
  }
}
