// Patches Node, so that a recording reaches every process and worker that it starts, and breaks none.

/** @import { NodeRecorder, Settings } from "./node-recorder.mjs" */
import { withPreload } from "./bun.mjs";
import { wrapNodeWorker } from "./deno.mjs";
import { isObject, patch } from "./engine.mjs";
import { Miniflares } from "./miniflare.mjs";
import { SETTINGS } from "./node-recorder.mjs";
import { deno, isBun } from "./platform.mjs";
import { SIGNAL_THREAD } from "./signals.mjs";

/** @typedef {Record<string, string | undefined>} Variables */

/** What a shell takes as text: quotes, an escape, a comment, and all from a here-document on. */
const TEXT = /'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<=^|\s)#[^\n]*|<<.*/s;
/** An assignment of `NODE_OPTIONS` where a command begins. */
const ASSIGNMENT = /(?:^|&&|\|\||[;\n])\s*(?:(?:export|env)\s+)?(?:\w+=[^\s'"`\\;&|]*\s+)*NODE_OPTIONS=/;
const TEXT_OR_ASSIGNMENT = new RegExp(`${TEXT.source}|(${ASSIGNMENT.source})`, "gs");

/** @param {string} script */
const optionFor = (script) => `--require "${script.replace(/["\\]/g, "\\$&")}"`;

/**
 * Tells whether this is a Chromium that its parent is going to drive. Firefox and Electron take the flag for a port too.
 * @param {string} file
 * @param {unknown[]} args
 */
const isDrivenChromium = (file, args) =>
  process.platform !== "win32" &&
  /(chrom|headless_shell|edge|brave)[^/]*$/i.test(file) &&
  args.some((arg) => /^--remote-debugging-(pipe$|port=)/.test(String(arg)));

/**
 * Tells whether a command turns on the permission model, under which loading the recorder is an error.
 * `host/src/record/process.rs` asks the same.
 * @param {string} line
 */
function isConfined(line) {
  let [isOption, isValue] = [false, false];
  return line.split(/[\s'"]+|(?<=NODE_OPTIONS=)/).some((word) => {
    const takesValue = /^(-r|-C|--require|--import|--loader|--conditions)$/.test(word);
    // Node's own options end at its script.
    const begins = /^NODE_OPTIONS=$|(^|[/\\])node(js)?[-.\d]*(\.exe)?$/.test(word);
    isOption = begins || (isOption && (isValue || word.startsWith("-")));
    isValue = takesValue;
    return isOption && /^--(experimental-)?permission$/.test(word);
  });
}

export class Children {
  /** Copied, since tests replace its functions by mocks. */
  #fs = { ...process.getBuiltinModule("node:fs") };
  #seteuid = process.seteuid;
  #text;
  #settings;
  #recorder;
  #miniflares;

  /**
   * @param {string} text The settings, as the variable has them.
   * @param {NodeRecorder} recorder
   */
  constructor(text, recorder) {
    this.#text = text;
    this.#settings = /** @type {Settings} */ (JSON.parse(text));
    this.#recorder = recorder;
    this.#miniflares = new Miniflares(this.#settings, recorder);
  }

  reach() {
    this.#reachProcesses();
    if (isBun) this.#reachBunProcesses();
    this.#reachWorkers();
    for (const name of ["setuid", "seteuid"]) {
      patch(process, name, (drop, self, args) => (this.#handOver(args[0]), drop.apply(self, args)));
    }
    process.getBuiltinModule("node:module").syncBuiltinESMExports();
  }

  #reachProcesses() {
    const children = process.getBuiltinModule("node:child_process");
    patch(children.ChildProcess.prototype, "spawn", (spawn, self, [options]) => {
      if (!Array.isArray(options?.envPairs) || !Array.isArray(options.args)) return spawn.call(self, options);
      const pairs = options.envPairs.map((/** @type {string} */ pair) => pair.split(/(?<=.)=(.*)/s, 2));
      const { file, args: given } = options;
      if (isDrivenChromium(file, given) && (!file.includes("/") || this.#canRead(file))) {
        const [program, , ...flags] = this.#settings.instrumenter;
        options.file = program;
        options.args = [program, "relay", ...flags, "--", file, ...given.slice(1)];
      }
      const [name, ...args] = options.args;
      const child = this.#prepare(options.file, args, { env: Object.fromEntries(pairs), uid: options.uid });
      options.envPairs = Object.entries(child.env).map((pair) => pair.join("="));
      options.args = [name, ...child.args];
      const result = spawn.call(self, options);
      if (options.file !== file) Object.assign(self, { spawnfile: file, spawnargs: given });
      if (self.pid) child.announce(self.pid);
      if (self.pid) this.#miniflares.notice(self);
      return result;
    });
    for (const name of ["spawnSync", "execSync", "execFileSync"]) {
      patch(children, name, (run, self, [file, ...rest]) => {
        const [given, options] = [
          rest.find(Array.isArray),
          rest.find((each) => isObject(each) && !Array.isArray(each)),
        ];
        if (typeof file !== "string") return run.call(self, file, ...rest);
        const isLine = name === "execSync" || Boolean(options?.shell);
        const { file: first, args, env, announce } = this.#prepare(file, given ?? [], { ...options, isLine });
        let [failure, id] = [undefined, 0];
        try {
          const result = run.call(self, first, ...(name === "execSync" ? [] : [args]), { ...options, env });
          [failure, id] = [result?.error, result?.pid ?? 0];
          return result;
        } catch (error) {
          throw (failure = /** @type {any} */ (error));
        } finally {
          if (Object(failure).code !== "ENOENT") announce(id);
        }
      });
    }
    patch(process, "execve", (execve, self, [file, words, env]) => {
      const [name, ...args] = words ?? [];
      const child = this.#prepare(file, args, { env });
      child.announce(process.pid);
      return execve.call(self, file, name === undefined ? [] : [name, ...child.args], child.env);
    });
  }

  /** Bun's `child_process` comes here too, with its variables where the patches above do not see them. */
  #reachBunProcesses() {
    const prepare = (/** @type {any} */ options) =>
      isObject(options?.env)
        ? { ...options, env: this.#withRecorder(options.env, this.#findScript()) }
        : options;
    for (const name of ["spawn", "spawnSync"])
      patch(Reflect.get(globalThis, "Bun"), name, (spawn, self, args) =>
        spawn.apply(self, args.map(prepare)),
      );
  }

  #reachWorkers() {
    const threads = process.getBuiltinModule("node:worker_threads");
    threads.setEnvironmentData(SETTINGS, this.#text);
    threads.Worker = new Proxy(threads.Worker, {
      construct: (original, [file, options], newTarget) =>
        Reflect.construct(
          original,
          deno
            ? wrapNodeWorker(file, options)
            : [file, isBun ? withPreload(options) : this.#prepareWorker(options)],
          newTarget,
        ),
    });
  }

  /**
   * A worker has its parent's options, unless it is given variables or flags. Then it reads `NODE_OPTIONS` anew.
   * @param {any} options
   */
  #prepareWorker(options) {
    if (options?.name === SIGNAL_THREAD) return options;
    const script = this.#findScript();
    if (!script) this.#recorder.miss("a worker could not load the recorder");
    if (isObject(options?.env) || (options?.env === undefined && !this.#canRead(__filename)))
      return { ...options, env: this.#withRecorder(options?.env ?? process.env, script) };
    if (script && Array.isArray(options?.execArgv) && !process.env.NODE_OPTIONS?.includes(optionFor(script)))
      return { ...options, execArgv: ["--require", script, ...options.execArgv] };
    return options;
  }

  /**
   * Returns how to start a program, so that any Node in it loads the recorder if it can.
   * @param {string} file A program or, if it `isLine`, a command for the shell.
   * @param {string[]} args
   * @param {{ env?: Variables, uid?: number, isLine?: boolean }} options
   */
  #prepare(file, args, { env, uid, isLine }) {
    env ??= process.env;
    const words = [file, ...args].map(String);
    const hasOtherUser = Number.isInteger(uid) && uid !== process.geteuid?.();
    if (hasOtherUser) this.#handOver(uid);
    const scripts = hasOtherUser ? this.#settings.scripts.slice(-1) : this.#settings.scripts;
    const isShell = !isLine && /(^|\/)(ba|da|z)?sh$/.test(file) && args[0] === "-c";
    const line = [...(isShell ? words.slice(2) : words), `NODE_OPTIONS=${env.NODE_OPTIONS ?? ""}`].join(" ");
    const script = isConfined(line) ? undefined : this.#findScript(scripts);

    // A shell sets variables after we have had our say.
    const quoted =
      script && process.platform !== "win32" && `'${optionFor(script).replaceAll("'", `'\\''`)} '`;
    const keep = (/** @type {string} */ text) =>
      quoted ? text.replace(TEXT_OR_ASSIGNMENT, (found, set) => (set ? set + quoted : found)) : text;
    const program = isLine ? "sh" : file;
    return {
      file: isLine ? keep(file) : file,
      args: isShell && args.length > 1 ? ["-c", keep(String(args[1])), ...args.slice(2)] : args,
      env: this.#withRecorder(env, script),
      /** @param {number} id */
      announce: (id) =>
        this.#recorder.announce({
          id,
          program,
          firstArgument: words[1],
          hasRecorder: Boolean(/(^|[/\\])bun(\.exe)?$/.test(program) ? this.#findBunScript() : script),
        }),
    };
  }

  /**
   * @param {Variables} given
   * @param {string | undefined} script
   * @returns {Variables}
   */
  #withRecorder(given, script) {
    /** @type {Variables} */
    const env = { [SETTINGS]: this.#text };
    // Node takes inherited keys too.
    for (const name in given) if (given[name] !== undefined) env[name] = given[name];
    // A recording inside this one has its own.
    if (env[SETTINGS] !== this.#text) return env;
    const remove = (/** @type {string} */ options, /** @type {string} */ each) =>
      options.replaceAll(optionFor(each), "");
    const own = this.#settings.scripts.reduce(remove, String(env.NODE_OPTIONS ?? "")).trim();
    env.NODE_OPTIONS = `${script ? optionFor(script) : ""} ${own}`.trim();
    const preload = this.#findBunScript();
    if (preload && !env.BUN_OPTIONS?.includes(preload))
      env.BUN_OPTIONS = `--preload=${preload} ${env.BUN_OPTIONS ?? ""}`.trim();
    return env;
  }

  /** `BUN_OPTIONS` knows no quotes. */
  #findBunScript() {
    return this.#findScript(this.#settings.scripts.filter((script) => !/\s/.test(script)));
  }

  /** @param {string[]} scripts */
  #findScript(scripts = this.#settings.scripts) {
    return scripts.find((script) => this.#canRead(script));
  }

  /** @param {string} path */
  #canRead(path) {
    try {
      this.#fs.closeSync(this.#fs.openSync(path, "r"));
      return true;
    } catch {
      return false;
    }
  }

  /**
   * Gives the recording's files to the user that root is about to become, as a server does once it has its port.
   * @param {any} user A name or a number.
   */
  #handOver(user) {
    if (process.geteuid?.() !== 0) return;
    try {
      this.#seteuid?.(user);
      const id = process.geteuid();
      this.#seteuid?.(0);
      if (id === 0) return;
      this.#fs.chownSync(this.#settings.folder, id, -1);
      this.#fs.chmodSync(`${this.#settings.folder}/..`, 0o711);
    } catch {
      // The program's own call fails too, or else the dump stays marked as incomplete.
    }
  }
}
