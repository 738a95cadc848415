// Finds instances as they are made, and wraps their imports and exports.

/** @import { Fn, Scope } from "./types.mjs" */
import { compile, compileStreaming, sourceOf } from "./compile.mjs";
import { enroll, thread } from "./dump.mjs";
import { PREFIX, isObject, native, patch, patchConstructor } from "./engine.mjs";
import { HOOK_NAME, STRANGER, definers, seenErrors } from "./traps.mjs";
import {
  holders,
  isWasmFunction,
  share,
  suspenders,
  toJs,
  toWasm,
  watchImport,
  watchSuspendingImport,
  wrapped,
  wrappers,
} from "./wrappers.mjs";

/** What `instance.exports` gives for each watched instance. @type {WeakMap<object, object>} */
const watchedExports = new WeakMap();

/** @type {Fn | undefined} */
let sameFunctionHook;

/** Returns hook 0. A table takes only wasm functions, so a tiny module re-exports it. */
function getSameFunctionHook() {
  // (module (func (export "f") (import "h" "f") (param funcref funcref) (result i32)))
  const bytes = [
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...[1, 7, 1, 0x60, 2, 0x70, 0x70, 1, 0x7f],
    ...[2, 7, 1, 1, 0x68, 1, 0x66, 0, 0],
    ...[7, 5, 1, 1, 0x66, 0, 0],
  ];
  const f = (/** @type {unknown} */ a, /** @type {unknown} */ b) => (a === b ? 1 : 0);
  Object.defineProperty(f, "name", { value: HOOK_NAME });
  sameFunctionHook ??= /** @type {Fn} */ (
    new native.Instance(new native.Module(Uint8Array.from(bytes)), { h: { f } }).exports.f
  );
  return sameFunctionHook;
}

/**
 * Tells whether `value` is a table or global that functions may pass through.
 * @param {unknown} value
 */
function isHolder(value) {
  if (!(value instanceof native.Global)) return value instanceof native.Table;
  try {
    return !["number", "bigint"].includes(typeof native.globalValue.call(value));
  } catch {
    return false; // A v128.
  }
}

/**
 * @param {any} value An import or export.
 * @param {WebAssembly.ImportExportKind} kind
 * @param {Scope} scope
 */
function noteEntity(value, kind, scope) {
  if (isHolder(value)) share(value, scope);
  else if (kind === "tag" && scope !== STRANGER && isObject(value)) holders.set(value, scope);
}

/**
 * Has the host told before WASI reads standard input or sleeps, where no signal can be answered.
 * @param {string} name
 * @param {Fn} fn
 * @returns {Fn}
 */
function withNoticeOfBlocking(name, fn) {
  if (name !== "fd_read" && name !== "poll_oneoff") return fn;
  return (...args) => {
    if (name === "poll_oneoff" || args[0] === 0) thread.host?.beforeBlocking();
    return fn(...args);
  };
}

/**
 * Tells whether this is the module through whose table the parts of a transpiled component call
 * each other. It is made before them, so it is watched in case they are instrumented.
 * @param {WebAssembly.Module} module
 */
function isComponentShim(module) {
  return native.moduleExports(module).some(({ name, kind }) => name === "$imports" && kind === "table");
}

/**
 * Reads each import once, as the engine would, and returns those that it should get instead.
 * @param {WebAssembly.Module} module
 * @param {any} given
 * @returns {{ scope: Scope, imports: unknown }}
 */
function prepareImports(module, given) {
  const source = sourceOf(module);
  const isWatched = source.isInstrumented || isComponentShim(module);
  if (source.isInstrumented) thread.recorder?.begin();
  if (!isObject(given)) return { scope: isWatched ? { source, crossings: [] } : STRANGER, imports: given };

  const imports = Object.create(null);
  const entries = [];
  for (const { module: from, name, kind } of native.Module.imports(module)) {
    const namespace = Reflect.get(given, from);
    if (isObject(namespace)) {
      const copy = (imports[from] ??= Object.create(null));
      entries.push({ copy, name, kind, value: Reflect.get(namespace, name) });
    }
  }
  const reachesWatched = entries.some(
    ({ value }) => wrapped.has(value) || (isHolder(value) && (holders.get(value) ?? STRANGER) !== STRANGER),
  );
  /** @type {Scope} */
  const scope = isWatched || reachesWatched ? { source, crossings: [] } : STRANGER;

  let functions = 0;
  for (const { copy, name, kind, value } of entries) {
    noteEntity(value, kind, scope);
    copy[name] = toWasm(value, scope);
    if (scope === STRANGER || kind !== "function") continue;
    const [suspended, crossing] = [suspenders.get(value), { function: functions++, calls: 0 }];
    scope.crossings.push(crossing);
    if (suspended) copy[name] = watchSuspendingImport(value, suspended, scope, crossing);
    else if (typeof value === "function" && !isWasmFunction(copy[name]))
      copy[name] = watchImport(withNoticeOfBlocking(name, value), scope, crossing);
  }
  return { scope, imports };
}

/**
 * @param {WebAssembly.Global} global
 * @param {number} value
 */
function swapValue(global, value) {
  const old = global.value;
  global.value = value;
  return old;
}

/**
 * Takes over a new instance, and runs its start function if the engine has not.
 * @param {WebAssembly.Instance} instance
 * @param {WebAssembly.Module} module
 * @param {Scope} scope
 */
function adopt(instance, module, scope) {
  /** @type {Record<string, any>} */
  const exports = Reflect.get(native.Instance.prototype, "exports", instance);
  const visible = Object.create(null);
  for (const { name, kind } of native.moduleExports(module)) {
    const value = exports[name];
    if (kind === "function" && !wrappers.has(value)) {
      if (scope === STRANGER) wrappers.set(value, value);
      else definers.set(value, scope);
    }
    noteEntity(value, kind, scope);
    // A loader that walks the exports must see only the module's own.
    Object.defineProperty(visible, name, { value: toJs(value, scope), enumerable: !name.startsWith(PREFIX) });
  }
  if (scope === STRANGER) return instance;

  watchedExports.set(instance, Object.freeze(visible));
  if (scope.source.isInstrumented) {
    scope.instance = instance;
    const pending = exports[`${PREFIX}pending`];
    scope.clearPending = pending ? () => (pending.value = 0n) : exports[`${PREFIX}clear-pending`];
    const path = exports[`${PREFIX}path`];
    scope.swapPath = path ? (value) => swapValue(path, value) : exports[`${PREFIX}swap-path`];
    ({ tally: scope.source.tally, counters: scope.counters } = enroll(instance, exports, scope.crossings));
    const hooks = exports[`${PREFIX}hooks`];
    if (hooks) native.tableSet.call(hooks, 0, getSameFunctionHook());
    else exports[`${PREFIX}set-hook`]?.(0, getSameFunctionHook());
    if (scope.source.startless) {
      visible[`${PREFIX}start`]();
      // That call was the engine's to make, not the program's.
      const own = scope.crossings.find((each) => String(each.function) === exports[`${PREFIX}start`].name);
      if (own) own.calls--;
    }
  }
  return instance;
}

/**
 * Allows for code that the engine runs while it instantiates, out of sight of the wrappers.
 * @param {WebAssembly.Module} module
 * @param {Scope} scope
 */
function beginInstantiation(module, scope) {
  const hasHiddenStart =
    scope !== STRANGER &&
    !scope.source.startless &&
    (!scope.source.isInstrumented ||
      native.moduleExports(module).some(({ name }) => name === `${PREFIX}start`));
  if (hasHiddenStart) {
    thread.hiddenStarts++;
    thread.host?.saveProvisional();
  }
  return {
    /** @param {unknown} error */
    fail(error) {
      const isRefusal = error instanceof WebAssembly.LinkError || error instanceof TypeError;
      if (scope === STRANGER || (isRefusal && !seenErrors.has(error))) return;
      thread.inexact ??= "an instance failed to start, and its counts were lost";
      thread.host?.saveProvisional();
    },
    end() {
      if (hasHiddenStart) thread.hiddenStarts--;
    },
  };
}

/**
 * @param {WebAssembly.Module} module
 * @param {unknown} given
 * @param {Function} newTarget
 */
function instantiateNow(module, given, newTarget) {
  const source = sourceOf(module);
  if (source.startless instanceof Uint8Array) {
    source.startless = Reflect.construct(native.Module, [source.startless, source.options]);
  }
  const { scope, imports } = prepareImports(module, given);
  const attempt = beginInstantiation(module, scope);
  let instance;
  try {
    instance = Reflect.construct(native.Instance, [source.startless ?? module, imports], newTarget);
  } catch (error) {
    attempt.fail(error);
    throw error;
  } finally {
    attempt.end();
  }
  return adopt(instance, module, scope);
}

/**
 * @param {WebAssembly.Module} module
 * @param {unknown} given
 */
async function instantiateLater(module, given) {
  const source = sourceOf(module);
  const { scope, imports } = prepareImports(module, given);
  if (source.startless instanceof Uint8Array) {
    source.startless = await native.compile(source.startless, source.options);
  }
  const attempt = beginInstantiation(module, scope);
  let instance;
  try {
    instance = await native.instantiate(source.startless ?? module, imports);
  } catch (error) {
    attempt.fail(error);
    throw error;
  } finally {
    attempt.end();
  }
  return adopt(instance, module, scope);
}

/**
 * @param {Promise<WebAssembly.Module>} compiling
 * @param {unknown} imports
 */
async function instantiateCompiled(compiling, imports) {
  const module = await compiling;
  return { module, instance: await instantiateLater(module, imports) };
}

export function patchInstantiation() {
  patch(WebAssembly, "instantiate", (_, __, [input, imports, options]) =>
    input instanceof native.Module
      ? instantiateLater(input, imports)
      : instantiateCompiled(compile(input, options), imports),
  );
  patch(WebAssembly, "instantiateStreaming", (_, __, [response, imports, options]) =>
    instantiateCompiled(compileStreaming(response, options), imports),
  );
  patchConstructor("Instance", (original, args, newTarget) =>
    args[0] instanceof native.Module
      ? instantiateNow(args[0], args[1], newTarget)
      : Reflect.construct(original, args, newTarget),
  );
  patch(
    native.Instance.prototype,
    "exports",
    (get, self) => watchedExports.get(self) ?? get.call(self),
    "get",
  );
}
