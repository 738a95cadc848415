// Instruments and samples in one thread of Node, Deno or Bun. It leaves its files in the recording's folder.

/** @import { Found, Recorder } from "./types.mjs" */
/** @import { Session } from "node:inspector" */
import { addressesLeft } from "./address-space.mjs";
import { now, origin as clockOrigin } from "./clock.mjs";
import { dumpName, thread } from "./dump.mjs";
import { deno, engineName, isBun, isWebWorker } from "./platform.mjs";
import { timeline } from "./timeline.mjs";

/** The variable that holds the settings. */
export const SETTINGS = "WASM_TALLY_RECORD";
/** V8 may reserve 10 GiB of addresses for each memory. With fewer than this, the program needs them itself. */
const ROOM_FOR_MEMORIES = 2 ** 40;
/** Routine saves of the samples take at most this share of the time. */
const SAVING_SHARE = 0.05;

/**
 * `host/src/record/` writes them.
 * @typedef {object} Settings
 * @property {string} folder
 * @property {string | null} cache The folder that keeps instrumented modules for the next recording.
 * @property {string[]} instrumenter What instruments a module, given `IN -o OUT --storage STORAGE`.
 * @property {Recorder["filter"]} filter
 * @property {number} interval Microseconds between samples, or 0.
 * @property {boolean} hasTestSpans
 * @property {string} workerdScript The path of what Workers run.
 * @property {string[]} scripts The copies of this script. The first that can be read is used.
 */

/** @param {Uint8Array} bytes */
const sha256 = (bytes) =>
  process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes).digest("hex");

/** @implements {Recorder} */
export class NodeRecorder {
  /** Copied, since tests replace its functions by mocks. */
  #fs = { ...process.getBuiltinModule("node:fs") };
  #spawnSync = process.getBuiltinModule("node:child_process").spawnSync;
  #settings;
  /** @type {Session | undefined} Set while V8 samples. */
  #session;
  /** By the clock of spans, just before and just after V8 began to sample. */
  #started = [0, 0];
  /** When the samples may next be saved as a routine. */
  #saveDue = 0;
  /** How far the system's clock is ahead of that. */
  #clockLead = Number(process.hrtime.bigint()) / 1000 - now();
  /** The modules that could not be instrumented. @type {Set<string>} */
  #refused = new Set();

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings;
    this.folder = settings.folder;
    this.filter = settings.filter;
    const { threadId } = process.getBuiltinModule("node:worker_threads");
    thread.name = `${threadId ? `worker ${threadId} of ` : isWebWorker ? "worker of " : ""}${engineName} ${process.pid}:${Math.random()}`;
    timeline.isOn = settings.interval > 0;
  }

  /** @param {Found} module */
  swapNow(module) {
    const { bytes, origin, isInlined } = module;
    const storage = addressesLeft() < ROOM_FOR_MEMORIES ? "globals" : module.storage;
    const hash = sha256(bytes);
    const [original, counted] = [`${this.folder}/${hash}.wasm`, `${this.folder}/${hash}.${storage}.wasm`];
    try {
      const isMade = this.#fs.existsSync(counted);
      // Programs compile invalid modules to find out what the engine has.
      if (this.#refused.has(hash) || !(isMade || WebAssembly.validate(bytes))) return undefined;
      this.#writeOnce(original, bytes);
      if (!isMade) this.#instrument(hash, storage, this.#findGlue(module.script));
      this.#writeOnce(`${this.folder}/${hash}.${storage}.module.json`, JSON.stringify({ origin, isInlined }));
      keepFunctionsApart(this.#settings.interval);
      return this.#fs.readFileSync(counted);
    } catch (error) {
      this.#refused.add(hash);
      this.miss(Object(error).code ?? Object(error).message, module);
      return undefined;
    }
  }

  /** @param {Found} module */
  async swapLater(module) {
    return this.swapNow(module);
  }

  /**
   * @param {string} why
   * @param {Found} [found]
   */
  miss(why, found) {
    const module = found && { origin: found.origin, isInlined: found.isInlined };
    try {
      // With no draft, the file is there even if the disk is full.
      this.#fs.writeFileSync(`${this.folder}/${dumpName()}.missed.json`, JSON.stringify({ why, module }));
    } catch {
      // The recording has ended, or will find the file empty.
    }
  }

  /**
   * Tells `record` of a process that this one has started.
   * @param {{ id: number, program: string, firstArgument?: string, hasRecorder: boolean }} child
   */
  announce(child) {
    this.#tryToWrite(`${dumpName()}.process.json`, JSON.stringify(child));
  }

  /**
   * Tells `record` that a process is being recorded.
   * @param {number} id
   * @param {string} engine
   */
  noteReached(id, engine) {
    this.#tryToWrite(`${id}.reached`, engine);
  }

  begin() {
    if (this.#session || thread.stopped || !this.#settings.interval || !process.features.inspector) return;
    this.#session = new (process.getBuiltinModule("node:inspector").Session)();
    this.#session.connect();
    this.#post("Profiler.enable");
    this.#post("Profiler.setSamplingInterval", { interval: this.#settings.interval });
    const before = now();
    this.#post("Profiler.start");
    this.#started = [before, now()];
  }

  /** @param {boolean} [isRoutine] */
  save(isRoutine) {
    const before = now();
    if (isRoutine && before < this.#saveDue) return;
    this.stop();
    this.#saveDue = now() + (now() - before + this.#started[1] - this.#started[0]) / SAVING_SHARE;
  }

  restart() {
    this.#session?.disconnect();
    this.#session = undefined;
    this.begin();
  }

  stop() {
    this.#post("Profiler.stop", {}, (error, result) => {
      if (error) return;
      // On most systems V8 goes by the same clock as Node.
      const [[before, after], exact] = [this.#started, result.profile.startTime - this.#clockLead];
      const started = exact > before && exact < after ? exact : before;
      const wasmTally = { thread: thread.name, started, origin: clockOrigin };
      this.#tryToWrite(`${dumpName()}.cpuprofile`, JSON.stringify({ ...result.profile, wasmTally }));
    });
    this.#session?.disconnect();
    this.#session = undefined;
  }

  /**
   * Takes the answer at once, as Node gives it. Deno and Bun leave it for the next tick, which an exit does not have.
   * @param {string} method
   * @param {object} [parameters]
   * @param {(error: Error | null, result: any) => void} [take]
   */
  #post(method, parameters = {}, take = () => {}) {
    const [{ nextTick }, { queueMicrotask }] = [process, globalThis];
    /** @type {(() => void)[]} */
    const deferred = [];
    /** @type {(work: Function, ...args: unknown[]) => void} */
    const defer = (work, ...args) => void deferred.push(() => work(...args));
    if (deno || isBun) process.nextTick = globalThis.queueMicrotask = defer;
    try {
      this.#session?.post(method, parameters, take);
    } finally {
      if (deno || isBun) [process.nextTick, globalThis.queueMicrotask] = [nextTick, queueMicrotask];
    }
    for (const work of deferred) work();
  }

  /**
   * @param {string} hash
   * @param {string} storage
   * @param {{ path: string, hash: string }} [glue]
   */
  #instrument(hash, storage, glue) {
    const [{ cache, instrumenter }, name] = [this.#settings, `${hash}.${storage}.wasm`];
    const [[program, ...flags], original] = [instrumenter, `${this.folder}/${hash}.wasm`];
    const args = [...flags, original, "-o", `${this.folder}/${name}`, "--storage", storage];
    if (glue) args.push("--symbols", glue.path);
    if (cache) args.push("--cached-as", `${cache}/${glue ? `${glue.hash}.` : ""}${name}`);
    const { error, status, signal, stdout } = this.#spawnSync(program, args, {
      encoding: "utf8",
      stdio: ["ignore", "pipe", "ignore"],
    });
    if (status !== 0) throw error ?? new Error(stdout || `the rewriter ended with ${signal ?? status}`);
  }

  /**
   * Emscripten's glue has the real names of minified exports.
   * @param {string} [script]
   */
  #findGlue(script = "") {
    if (!/\.[cm]?js$/i.test(script)) return undefined;
    try {
      const path = script.startsWith("file:")
        ? process.getBuiltinModule("node:url").fileURLToPath(script)
        : script;
      const text = this.#fs.readFileSync(path);
      const isGlue = ["instantiateWasm", "onRuntimeInitialized", "wasmBinary"].some((word) =>
        text.includes(word),
      );
      return isGlue ? { path, hash: sha256(text) } : undefined;
    } catch {
      return undefined; // A script's name need not be that of a file.
    }
  }

  /**
   * Other threads may be writing the same file, and `record` may be reading it.
   * @param {string} path
   * @param {string | Uint8Array} contents
   */
  #writeOnce(path, contents) {
    if (this.#fs.existsSync(path)) return;
    const draft = `${this.folder}/${dumpName()}.part`;
    this.#fs.writeFileSync(draft, contents, { flag: "wx" });
    this.#fs.renameSync(draft, path);
  }

  /**
   * @param {string} name
   * @param {string} contents
   */
  #tryToWrite(name, contents) {
    try {
      this.#writeOnce(`${this.folder}/${name}`, contents);
    } catch {
      // The recording has ended, and taken its folder with it.
    }
  }
}

/**
 * V8's sampler charges a function that V8 has inlined to its caller. Turning inlining off once V8
 * runs makes it crash, but a limit is only a heuristic.
 * @param {number} interval
 */
function keepFunctionsApart(interval) {
  if (interval > 0 && !deno && !isBun)
    process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-inlining-max-size=0");
}
