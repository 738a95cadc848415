// Patches Node, so that a recording reaches every process, worker and context, and knows each module's file.

import { thread } from "./dump.mjs";
import { isObject, patch } from "./engine.mjs";
import { SETTINGS } from "./node-recorder.mjs";
import { noteOrigin } from "./origins.mjs";
import { SIGNAL_THREAD } from "./signals.mjs";

/** @param {unknown} file */
function pathOfFile(file) {
  if (typeof file === "string") return process.getBuiltinModule("node:path").resolve(file);
  return file instanceof URL ? file.href : undefined;
}

export function watchFiles() {
  const fs = process.getBuiltinModule("node:fs");
  /** @type {(contents: unknown, file: unknown) => unknown} */
  const note = (contents, file) => (isObject(contents) ? noteOrigin(contents, pathOfFile(file)) : contents);
  patch(fs, "readFileSync", (read, self, args) => note(read.apply(self, args), args[0]));
  patch(fs.promises, "readFile", async (read, self, args) => note(await read.apply(self, args), args[0]));
  patch(fs, "readFile", (read, self, args) => {
    const done = args.at(-1);
    /** @type {(...results: unknown[]) => unknown} */
    const noting = (...results) => (note(results[1], args[0]), done(...results));
    return read.apply(self, typeof done === "function" ? [...args.slice(0, -1), noting] : args);
  });
}

/**
 * A shell sets variables after we have had our say.
 * @param {unknown[]} words
 */
function warnOfOverride(words) {
  const overrides = (/** @type {unknown} */ word) =>
    typeof word === "string" && /(^|\s)NODE_OPTIONS=/.test(word) && !/[$%]\{?NODE_OPTIONS/.test(word);
  if (words.flat().some(overrides)) {
    thread.recorder?.warn(
      "",
      'a command sets NODE_OPTIONS, so it may not be recorded; keep "$NODE_OPTIONS" in the new value',
    );
  }
}

/** Jest and vitest's vm pools run tests in contexts, each of which has its own `WebAssembly`. */
function reachContexts() {
  const vm = process.getBuiltinModule("node:vm");
  /** @type {(context: any, options: any) => unknown} */
  const lend = (context, options) => {
    const isForbidden = (options?.codeGeneration ?? options?.contextCodeGeneration)?.wasm === false;
    if (isObject(context) && !isForbidden && !Object.hasOwn(context, "WebAssembly")) {
      Reflect.defineProperty(context, "WebAssembly", {
        value: WebAssembly,
        writable: true,
        configurable: true,
      });
    }
    return context;
  };
  patch(vm, "createContext", (create, self, args) => lend(create.apply(self, args), args[1]));
  patch(vm, "runInNewContext", (run, self, [code, context = {}, options]) =>
    run.call(self, code, lend(context, options), options),
  );
  patch(vm.Script.prototype, "runInNewContext", (run, self, [context = {}, options]) =>
    run.call(self, lend(context, options), options),
  );
}

/**
 * Keeps the recording in the environments that the program makes for its children.
 * @param {string} option What loads this script.
 */
export function reachChildren(option) {
  const settings = process.env[SETTINGS];
  /** @param {Record<string, string | undefined>} env */
  const recorded = (env) => {
    const options = env.NODE_OPTIONS ?? "";
    // A recording inside this one has its own.
    const isKept = options.includes(option) || (env[SETTINGS] ?? settings) !== settings;
    return { [SETTINGS]: settings, ...env, NODE_OPTIONS: isKept ? options : `${option} ${options}`.trim() };
  };
  /** @param {any} options */
  const withEnv = (options) =>
    typeof options?.env === "object" && options.env ? { ...options, env: recorded(options.env) } : options;

  const children = process.getBuiltinModule("node:child_process");
  patch(children.ChildProcess.prototype, "spawn", (spawn, self, [options]) => {
    /** @type {string[][] | undefined} */
    const pairs = options?.envPairs?.map((/** @type {string} */ pair) => pair.split(/(?<=.)=(.*)/s, 2));
    if (pairs)
      options.envPairs = Object.entries(recorded(Object.fromEntries(pairs))).map((pair) => pair.join("="));
    warnOfOverride([options?.args]);
    return spawn.call(self, options);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    patch(children, name, (run, self, args) => (warnOfOverride(args), run.apply(self, args.map(withEnv))));
  }

  const threads = process.getBuiltinModule("node:worker_threads");
  threads.Worker = new Proxy(threads.Worker, {
    construct: (original, [file, options], newTarget) =>
      Reflect.construct(
        original,
        [file, options?.name === SIGNAL_THREAD ? options : withEnv(options)],
        newTarget,
      ),
  });

  reachContexts();
  process.getBuiltinModule("node:module").syncBuiltinESMExports();
}
