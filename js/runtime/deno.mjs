// Has a recording reach Deno's workers, and its imports of `.wasm`, which bypass `WebAssembly`.

/** @import { LoadHookSync } from "node:module" */
import { thread } from "./dump.mjs";
import { isObject, native, patch } from "./engine.mjs";
import { isChosen } from "./origins.mjs";
import { deno, isWebWorker } from "./platform.mjs";

/** The key of `wasmTally` that has what generated modules call. */
const HELPERS = "wasm-tally deno";
const HELPERS_CODE = `wasmTally[Symbol.for("${HELPERS}")]`;
const SOURCE_IMPORT = /\bimport(?:\s+source\s+\S+\s+from|\.source\s*\()\s*["'`]([^"'`]+)/g;
const COMPILE_OPTIONS = { builtins: ["js-string"] };

/** The file names that are imported as compiled modules. A hook is not told of that. */
const importedAsSource = new Set();
/** The exports behind each imported module, whose globals another may import. @type {WeakMap<object, object>} */
const exportsOfNamespace = new WeakMap();
/** @type {string | undefined} What the program takes for this worker's main module. */
let mainUrl;

/** Tells whether the recorder can do its work without a prompt. */
export const isPermitted = () =>
  ["env", "read", "write", "run", "sys"].every(
    (name) => deno.permissions.querySync({ name }).state === "granted",
  );

/** @param {string} url */
const read = (url) => process.getBuiltinModule("node:fs").readFileSync(new URL(url));
/** @param {string} specifier */
const fileName = (specifier) => specifier.replace(/[?#].*/, "").replace(/.*\//, "");

/**
 * Returns a script that does what Deno does with the module at `url`, but through `WebAssembly`.
 * @param {string} url
 */
function scriptFor(url) {
  const module = Reflect.construct(native.Module, [read(url), COMPILE_OPTIONS]);
  const specifiers = new Set(native.Module.imports(module).map((each) => JSON.stringify(each.module)));
  const imports = [...specifiers].map((specifier, index) => `[${specifier}, import${index}]`);
  return [
    ...[...specifiers].map((specifier, index) => `import * as import${index} from ${specifier};`),
    `import * as own from ${JSON.stringify(url)};`,
    `const values = ${HELPERS_CODE}.instantiate(${JSON.stringify(url)}, own, [${imports}]);`,
    ...WebAssembly.Module.exports(module).map(({ name }, index) => {
      const quoted = JSON.stringify(name);
      return `const export${index} = values(${quoted}); export { export${index} as ${quoted} };`;
    }),
  ].join("\n");
}

/**
 * Returns what gives the value of each export.
 * @param {string} url
 * @param {object} own
 * @param {[string, object][]} namespaces
 */
function instantiate(url, own, namespaces) {
  const imports = namespaces.map(([name, each]) => [name, exportsOfNamespace.get(each) ?? each]);
  const module = Reflect.construct(WebAssembly.Module, [read(url), COMPILE_OPTIONS]);
  const { exports } = new WebAssembly.Instance(module, Object.fromEntries(imports));
  exportsOfNamespace.set(own, exports);
  return (/** @type {string} */ name) => {
    const value = exports[name];
    try {
      return value instanceof WebAssembly.Global ? value.value : value;
    } catch {
      return value; // A v128.
    }
  };
}

/** @type {LoadHookSync} */
function load(url, context, next) {
  if (!fileName(url).endsWith(".wasm") || context.importAttributes?.type) {
    const loaded = next(url, context);
    if (typeof loaded.source !== "string") return loaded;
    for (const [, specifier] of loaded.source.matchAll(SOURCE_IMPORT))
      importedAsSource.add(fileName(specifier));
    return url === mainUrl
      ? { ...loaded, source: loaded.source.replaceAll("import.meta.main", "true".padEnd(16)) }
      : loaded;
  }
  const isLocal = url.startsWith("file:");
  if (isLocal && !importedAsSource.has(fileName(url))) {
    try {
      return { format: "module", source: scriptFor(url), shortCircuit: true };
    } catch {
      // Deno says what is wrong with the file.
    }
  } else if (isChosen(url)) {
    const why = `Deno imports it ${isLocal ? "with `import source`" : "from the network"}`;
    thread.recorder?.miss(why, /** @type {any} */ ({ origin: url, isInlined: false }));
  }
  // `next` would read it as text. Without a source, Deno loads it itself.
  return /** @type {any} */ ({ source: null, shortCircuit: true });
}

/**
 * Returns the URL of a module that loads the recorder, and only then the worker's own.
 * A static import would be fetched before the hook is there.
 * @param {URL} url
 * @param {boolean} isOfWeb
 */
function wrapperFor(url, isOfWeb) {
  const [recorder, own] = [process.getBuiltinModule("node:url").pathToFileURL(__filename), url].map((each) =>
    JSON.stringify(each),
  );
  const code = `import ${recorder}; const release = ${HELPERS_CODE}.become(${own}, ${isOfWeb}); await import(${own}); release?.();`;
  return new URL(`data:text/javascript,${encodeURIComponent(code)}`);
}

/**
 * Has a worker look as if it had begun at `url`. Returns what to call once that has loaded.
 * @param {string} url
 * @param {boolean} isOfWeb
 */
function become(url, isOfWeb) {
  mainUrl = url;
  if (!isOfWeb) return undefined;
  const location = new URL(url);
  Object.defineProperty(globalThis, "location", { get: () => location });
  patch(globalThis, "fetch", (fetch, self, [input, ...rest]) => {
    const resolved = typeof input === "string" ? URL.parse(input, url) : null;
    return fetch.call(self, resolved ?? input, ...rest);
  });
  return holdMessages();
}

/** Keeps messages until the program listens, or what this returns is called. */
function holdMessages() {
  /** @type {MessageEvent[]} */
  const held = [];
  const hold = (/** @type {MessageEvent} */ event) => (event.stopImmediatePropagation(), held.push(event));
  const release = () => {
    removeEventListener("message", hold);
    for (const { data, ports } of held.splice(0))
      dispatchEvent(new MessageEvent("message", { data, ports: [...ports] }));
  };
  addEventListener("message", hold);
  // A module may wait at its top level for the first message.
  const add = addEventListener.bind(globalThis);
  globalThis.addEventListener = (/** @type {any[]} */ ...args) => {
    if (args[0] === "message") setTimeout(release);
    Reflect.apply(add, undefined, args);
  };
  patch(globalThis, "onmessage", (set, self, args) => (setTimeout(release), set.apply(self, args)), "set");
  return release;
}

/**
 * Returns the arguments for a `Worker` of Node's kind.
 * @param {string | URL} file
 * @param {any} options
 */
export function wrapNodeWorker(file, options) {
  if (options?.eval) return [`require(${JSON.stringify(__filename)}); ${file}`, options];
  const url = file instanceof URL ? file : process.getBuiltinModule("node:url").pathToFileURL(file);
  return [wrapperFor(url, false), options];
}

function reachImports() {
  const { Module, registerHooks } = process.getBuiltinModule("node:module");
  if (!registerHooks)
    return thread.recorder?.miss("a Deno older than 2.9 ran, whose imports of wasm cannot be recorded");
  let hooks = registerHooks({ load });
  // While there is a hook, `require` takes these files for JavaScript too.
  patch(Module.prototype, "load", (loadFile, self, args) => {
    if (!/\.(json|node)$/.test(args[0])) return loadFile.apply(self, args);
    hooks.deregister();
    try {
      return loadFile.apply(self, args);
    } finally {
      hooks = registerHooks({ load });
    }
  });
}

function reachWebWorkers() {
  /** The wrapper imports these later than the program expects. */
  const inUse = new Set();
  patch(URL, "revokeObjectURL", (revoke, self, [url]) =>
    inUse.has(url) ? undefined : revoke.call(self, url),
  );
  globalThis.Worker = new Proxy(Worker, {
    construct(original, [file, options], newTarget) {
      const url = URL.parse(file, isWebWorker ? location.href : undefined);
      const permissions = options?.deno?.permissions;
      const isReachable =
        url && options?.type === "module" && !isObject(permissions) && permissions !== "none";
      if (isReachable) inUse.add(url.href);
      const worker = Reflect.construct(
        original,
        [isReachable ? wrapperFor(url, true) : file, options],
        newTarget,
      );
      if (!isReachable) thread.recorder?.miss("a worker of Deno's could not load the recorder");
      return worker;
    },
  });
}

/** @param {object} controls */
export function reachDeno(controls) {
  Object.defineProperty(controls, Symbol.for(HELPERS), { value: { instantiate, become } });
  reachImports();
  reachWebWorkers();
}
