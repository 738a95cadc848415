// Instruments and samples in one Node thread. It leaves its files in the recording's folder.

/** @import { Found, Recorder } from "./types.mjs" */
/** @import { Session } from "node:inspector" */
import { dumpName, thread } from "./dump.mjs";

/** The variable that holds the settings. */
export const SETTINGS = "WASM_TALLY_RECORD";

/**
 * `host/src/record/` writes them.
 * @typedef {object} Settings
 * @property {string} folder
 * @property {string} cache The folder of instrumented modules.
 * @property {string[]} command What instruments a module, given `IN -o OUT --storage STORAGE`.
 * @property {Recorder["filter"]} filter
 * @property {number} interval Microseconds between samples, or 0.
 * @property {string} option What loads this script.
 */

/** @implements {Recorder} */
export class NodeRecorder {
  /** Copied, since tests replace its functions by mocks. */
  #fs = { ...process.getBuiltinModule("node:fs") };
  #spawnSync = process.getBuiltinModule("node:child_process").spawnSync;
  #settings;
  /** @type {Session | undefined} Set while V8 samples. */
  #session;
  #hasBegun = false;
  /** The modules that could not be instrumented. @type {Set<string>} */
  #refused = new Set();

  /** @param {Settings} settings */
  constructor(settings) {
    this.#settings = settings;
    this.folder = settings.folder;
    this.filter = settings.filter;
  }

  /** @param {Found} module */
  swapNow({ bytes, origin, isInlined, storage }) {
    const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes).digest("hex");
    const [original, counted] = [
      `${this.folder}/${hash}.wasm`,
      `${this.#settings.cache}/${hash}.${storage}.wasm`,
    ];
    try {
      const isCached = this.#fs.existsSync(counted);
      // Programs compile invalid modules to find out what the engine has.
      if (this.#refused.has(hash) || !(isCached || WebAssembly.validate(bytes))) return undefined;
      this.#writeOnce(original, bytes);
      if (!isCached) this.#instrument(original, counted, storage);
      this.#writeOnce(`${this.folder}/${hash}.${storage}.module.json`, JSON.stringify({ origin, isInlined }));
      keepFunctionsApart(this.#settings.interval);
      return this.#fs.readFileSync(counted);
    } catch (error) {
      this.#refused.add(hash);
      this.warn(origin, error instanceof Error ? error.message : String(error));
      return undefined;
    }
  }

  /** @param {Found} module */
  async swapLater(module) {
    return this.swapNow(module);
  }

  /**
   * The command's streams are its own, so `record` says this once the command has ended.
   * @param {string} origin
   * @param {string} why
   */
  warn(origin, why) {
    this.#tryToWrite(`${dumpName()}.warning.json`, JSON.stringify({ origin, why }));
  }

  begin() {
    if (!this.#hasBegun) this.#tryToWrite(`${process.pid}.running`, "");
    this.#hasBegun = true;
    if (this.#session || thread.stopped || !this.#settings.interval || !process.features.inspector) return;
    this.#session = new (process.getBuiltinModule("node:inspector").Session)();
    this.#session.connect();
    this.#session.post("Profiler.enable");
    this.#session.post("Profiler.setSamplingInterval", { interval: this.#settings.interval });
    this.#session.post("Profiler.start");
  }

  save() {
    this.stop();
    if (process.getBuiltinModule("node:worker_threads").isMainThread) {
      this.#hasBegun = false;
      this.#fs.rmSync(`${this.folder}/${process.pid}.running`, { force: true });
    }
  }

  restart() {
    this.#session?.disconnect();
    this.#session = undefined;
    this.begin();
  }

  stop() {
    // A session within the thread answers at once.
    this.#session?.post("Profiler.stop", (error, result) => {
      if (!error) this.#tryToWrite(`${dumpName()}.cpuprofile`, JSON.stringify(result.profile));
    });
    this.#session?.disconnect();
    this.#session = undefined;
  }

  /**
   * @param {string} original
   * @param {string} counted
   * @param {string} storage
   */
  #instrument(original, counted, storage) {
    const [program, ...flags] = this.#settings.command;
    const args = [...flags, original, "-o", counted, "--storage", storage];
    const { error, status, stderr } = this.#spawnSync(program, args, {
      encoding: "utf8",
      stdio: ["ignore", "ignore", "pipe"],
    });
    if (status !== 0) throw error ?? new Error(stderr.trim().split(`${original}: `).at(-1));
  }

  /**
   * Other threads may be writing the same file, and `record` may be reading it.
   * @param {string} path
   * @param {string | Uint8Array} contents
   */
  #writeOnce(path, contents) {
    if (this.#fs.existsSync(path)) return;
    const draft = `${this.folder}/${dumpName()}.part`;
    this.#fs.writeFileSync(draft, contents);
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
  if (interval > 0) process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-inlining-max-size=0");
}
