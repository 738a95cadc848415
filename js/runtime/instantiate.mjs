// Finds instances as they are made, and wraps their imports and exports.

/** @import { Realm } from "./engine.mjs" */
/** @import { Fn, Scope, Source } from "./types.mjs" */
import { installSpanHook } from "./call-spans.mjs";
import { compile, compileStreaming, makeRoomless, sourceOf } from "./compile.mjs";
import { enroll, thread } from "./dump.mjs";
import { PREFIX, isA, isObject, native, patch, patchAsync, patchConstructor } from "./engine.mjs";
import { installHeapHooks } from "./heap.mjs";
import { swapperOf } from "./hooks.mjs";
import { watchImport, watchSuspendingImport } from "./imports.mjs";
import { installLinks } from "./links.mjs";
import { STRANGER, newScope } from "./scopes.mjs";
import { makeRoom, wakeGroup } from "./sleep.mjs";
import { settleSpans } from "./spans.mjs";
import { withOriginalStacks } from "./stack-traces.mjs";
import { toAscii } from "./survey.mjs";
import { getSameFunctionHook, watchSlots } from "./targets.mjs";
import { beginStep, newCrossing, offerMemory, readLevels } from "./timeline.mjs";
import { definers, seenErrors } from "./traps.mjs";
import { holders, isWasmFunction, share, suspenders, toJs, toWasm, wrapped, wrappers } from "./wrappers.mjs";

/** What `instance.exports` gives for each watched instance. @type {WeakMap<object, object>} */
const watchedExports = new WeakMap();
const exportsOf = /** @type {Fn} */ (
  Object.getOwnPropertyDescriptor(native.Instance.prototype, "exports")?.get
);

/**
 * Tells whether `value` is a table or global that functions may pass through.
 * @param {unknown} value
 */
function isHolder(value) {
  if (!isA("Global", value)) return isA("Table", value);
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
 * Returns the function index of each import that the engine has `listed`. It leaves out the builtins
 * that a module was compiled with.
 * @param {WebAssembly.ModuleImportDescriptor[]} listed
 * @param {Source} source
 */
function numberFunctions(listed, { functionImports }) {
  let next = 0;
  return listed.map(({ module, name, kind }) => {
    if (kind !== "function") return -1;
    const index = functionImports?.indexOf(toAscii(`${module}\0${name}`), next) ?? next;
    next = Math.max(next, index + 1);
    return index;
  });
}

/**
 * Reads each import once, as the engine would, and returns those that it should get instead.
 * @param {WebAssembly.Module} module
 * @param {any} given
 * @returns {{ scope: Scope, imports: unknown, tables: WebAssembly.Table[] }} `tables` are those that others use too.
 */
function prepareImports(module, given) {
  const source = sourceOf(module);
  // Wasm can hand a function straight to a module that has a type for it.
  const isWatched = source.isInstrumented || source.passesFunctions || isComponentShim(module);
  if (thread.hiddenStarts === 0) makeRoom(settleSpans);
  // Any instance that is asleep now must be woken by its next call.
  thread.epoch++;
  if (source.isInstrumented) {
    thread.recorder?.begin();
    thread.seekRunner?.();
  } else thread.recorder?.noteUncounted?.(module);
  if (!isObject(given)) return { scope: isWatched ? newScope(source) : STRANGER, imports: given, tables: [] };

  const imports = Object.create(null);
  const entries = [];
  const listed = native.Module.imports(module);
  const indices = numberFunctions(listed, source);
  for (const [position, { module: from, name, kind }] of listed.entries()) {
    const namespace = Reflect.get(given, from);
    if (isObject(namespace)) {
      const copy = (imports[from] ??= Object.create(null));
      entries.push({ copy, name, kind, index: indices[position], value: Reflect.get(namespace, name) });
    }
  }
  const reachesWatched = entries.some(
    ({ value }) => wrapped.has(value) || (isHolder(value) && (holders.get(value) ?? STRANGER) !== STRANGER),
  );
  const scope = isWatched || reachesWatched ? newScope(source) : STRANGER;
  if (scope !== STRANGER) scope.lastImport = indices.reduce((last, index) => Math.max(last, index), -1);
  const tables = entries
    .map(({ value }) => value)
    .filter((value) => isA("Table", value) && holders.has(value));

  for (const { copy, name, kind, index, value } of entries) {
    noteEntity(value, kind, scope);
    if (isA("Memory", value)) offerMemory(scope, value);
    copy[name] = toWasm(value, scope);
    if (scope === STRANGER || kind !== "function") continue;
    const [suspended, crossing] = [suspenders.get(value), newCrossing(index)];
    if (index >= 0) scope.crossings.push(crossing);
    if (suspended) copy[name] = watchSuspendingImport(value, suspended, scope, crossing);
    else if (typeof value === "function" && !isWasmFunction(copy[name]))
      copy[name] = watchImport(
        withNoticeOfBlocking(name, withOriginalStacks(module, name, value)),
        scope,
        crossing,
      );
  }
  return { scope, imports, tables };
}

/**
 * Takes over a new instance, and runs its start function if the engine has not.
 * @param {WebAssembly.Instance} instance
 * @param {WebAssembly.Module} module
 * @param {Scope} scope
 */
function adopt(instance, module, scope) {
  /** @type {Record<string, any>} */
  const exports = exportsOf.call(instance);
  const visible = Object.create(null);
  for (const { name, kind } of native.moduleExports(module)) {
    const value = exports[name];
    if (kind === "function" && !wrappers.has(value)) {
      if (scope === STRANGER) wrappers.set(value, value);
      else definers.set(value, scope);
    }
    if (!sourceOf(module).isInert) noteEntity(value, kind, scope);
    if (kind === "memory" && !name.startsWith(PREFIX)) offerMemory(scope, value);
    // A loader that walks the exports must see only the module's own.
    Object.defineProperty(visible, name, { value: toJs(value, scope), enumerable: !name.startsWith(PREFIX) });
  }
  if (scope === STRANGER) return instance;

  watchedExports.set(instance, Object.freeze(visible));
  if (scope.source.isInstrumented) {
    const pending = exports[`${PREFIX}pending`];
    scope.clearPending = pending ? () => (pending.value = 0n) : exports[`${PREFIX}clear-pending`];
    const path = exports[`${PREFIX}path`];
    scope.swapPath = path ? swapperOf(path) : exports[`${PREFIX}swap-path`];
    // The first instance of a module has the recorder set itself up.
    const endEnrolling = beginStep("instrumenting", scope.source.tally ? undefined : scope.source.place);
    enroll(scope, exports, module);
    endEnrolling();
    installSpanHook(scope, exports);
    installLinks(scope, exports);
    installHeapHooks(scope, exports);
    const hooks = exports[`${PREFIX}hooks`];
    if (hooks) native.tableSet.call(hooks, 0, getSameFunctionHook());
    else exports[`${PREFIX}set-hook`]?.(0, getSameFunctionHook());
    readLevels(scope);
    if (scope.source.startless) {
      const endStarting = beginStep("starting", scope.source.place ?? "");
      try {
        visible[`${PREFIX}start`]();
      } finally {
        endStarting();
      }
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
 * @param {ReturnType<typeof prepareImports>} prepared
 */
function beginInstantiation(module, { scope, tables }) {
  // Its segments may replace functions of other instances.
  const checks = tables.map((table) => watchSlots(table, [...Array(Number(table.length)).keys()], scope));
  const hasHiddenStart =
    scope !== STRANGER &&
    !scope.source.startless &&
    (!scope.source.isInstrumented ||
      native.moduleExports(module).some(({ name }) => name === `${PREFIX}start`));
  if (hasHiddenStart) {
    wakeGroup(scope);
    thread.hiddenStarts++;
    thread.host?.saveProvisional();
  }
  const { isInstrumented, place = "" } = scope.source;
  const endInstantiating = beginStep("instantiating", isInstrumented ? place : undefined);
  return {
    /**
     * Throws `error`, unless there is now a twin to try.
     * @param {any} error
     */
    fail(error) {
      const isOurs = isObject(error) && !seenErrors.has(error);
      const { name, message } = Object(error);
      const hasNoRoom = isOurs && name === "RangeError" && /out of memory/i.test(message);
      if (hasNoRoom && makeRoomless(module)) return;
      const isRefusal = isOurs && (name === "LinkError" || name === "TypeError");
      if (scope !== STRANGER && !isRefusal && !(hasNoRoom && !hasHiddenStart)) {
        thread.inexact ??= "an instance failed to start, and its counts were lost";
        thread.host?.saveProvisional();
      }
      throw error;
    },
    end() {
      endInstantiating();
      for (const check of checks) check();
      if (hasHiddenStart) thread.hiddenStarts--;
    },
  };
}

/**
 * @param {Realm} realm
 * @param {WebAssembly.Module} module
 * @param {unknown} given
 * @param {Function} newTarget
 * @returns {WebAssembly.Instance}
 */
function instantiateNow(realm, module, given, newTarget) {
  const source = sourceOf(module);
  if (source.roomless) return instantiateNow(realm, source.roomless, given, newTarget);
  if (source.startless instanceof Uint8Array) {
    source.startless = Reflect.construct(native.Module, [source.startless, source.options]);
  }
  const prepared = prepareImports(module, given);
  const attempt = beginInstantiation(module, prepared);
  let instance;
  try {
    instance = Reflect.construct(realm.Instance, [source.startless ?? module, prepared.imports], newTarget);
  } catch (error) {
    attempt.fail(error);
  } finally {
    attempt.end();
  }
  return instance ? adopt(instance, module, prepared.scope) : instantiateNow(realm, module, given, newTarget);
}

/**
 * @param {Realm} realm
 * @param {WebAssembly.Module} module
 * @param {unknown} given
 * @returns {Promise<WebAssembly.Instance>}
 */
async function instantiateLater(realm, module, given) {
  const source = sourceOf(module);
  if (source.roomless) return instantiateLater(realm, source.roomless, given);
  const prepared = prepareImports(module, given);
  if (source.startless instanceof Uint8Array) {
    source.startless = await native.compile(source.startless, source.options);
  }
  const attempt = beginInstantiation(module, prepared);
  let instance;
  try {
    instance = await realm.instantiate(source.startless ?? module, prepared.imports);
  } catch (error) {
    attempt.fail(error);
  } finally {
    attempt.end();
  }
  return instance ? adopt(instance, module, prepared.scope) : instantiateLater(realm, module, given);
}

/**
 * @param {Realm} realm
 * @param {Promise<WebAssembly.Module>} compiling
 * @param {unknown} imports
 */
async function instantiateCompiled(realm, compiling, imports) {
  const module = await compiling;
  const instance = await instantiateLater(realm, module, imports);
  return Object.assign(new realm.Object(), { module, instance });
}

/** @param {Realm} realm */
export function patchInstantiation(realm) {
  patchAsync(realm, "instantiate", (input, imports, options) =>
    isA("Module", input)
      ? instantiateLater(realm, input, imports)
      : instantiateCompiled(realm, compile(realm, input, options), imports),
  );
  patchAsync(realm, "instantiateStreaming", (response, imports, options) =>
    instantiateCompiled(realm, compileStreaming(realm, response, options), imports),
  );
  patchConstructor(realm, "Instance", (original, args, newTarget) =>
    isA("Module", args[0])
      ? instantiateNow(realm, args[0], args[1], newTarget)
      : Reflect.construct(original, args, newTarget),
  );
  patch(
    realm.Instance.prototype,
    "exports",
    (get, self) => watchedExports.get(self) ?? get.call(self),
    "get",
  );
}
