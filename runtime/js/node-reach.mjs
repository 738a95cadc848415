// Patches Node, so that a recording reaches every process, worker and context, and knows each module's file.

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
    return spawn.call(self, options);
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    patch(children, name, (run, self, args) => run.apply(self, args.map(withEnv)));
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

  // Jest and vitest's vm pools run tests in contexts, each of which has its own `WebAssembly`.
  patch(process.getBuiltinModule("node:vm"), "createContext", (create, self, args) => {
    const context = create.apply(self, args);
    const own = { value: WebAssembly, writable: true, configurable: true };
    if (!Object.hasOwn(context, "WebAssembly")) Reflect.defineProperty(context, "WebAssembly", own);
    return context;
  });
  process.getBuiltinModule("node:module").syncBuiltinESMExports();
}
