// Collects the counters of WebAssembly modules that wasm-tally has instrumented. Load it first:
//
//   node --import ./wasm-tally.mjs app.js     saves wasm-tally-*.dump.json at exit
//   import "./wasm-tally.mjs";                in a page or worker; then start(), stop(), download()
//
// `wasm-tally collect` turns the dumps into a profile.
//
// A trap stops a block halfway, so the counts are only right if each one is listed. To see them,
// JS gets a wrapper in place of each wasm function, and wasm gets the function itself back.

/** @typedef {(...args: any[]) => any} Fn */

/**
 * What one instrumented module has counted in this thread.
 * @typedef {object} Tally
 * @property {Set<Counters>} instances
 * @property {Map<string, number>} traps How often each trap happened, by its JSON fields.
 * @property {boolean} missedTrap
 */

/**
 * One instance's cells, as JSON.
 * @typedef {object} Counters
 * @property {() => string} read
 * @property {string} baseline
 */

/**
 * A compiled module.
 * @typedef {object} Source
 * @property {boolean} isInstrumented
 * @property {Tally} [tally] Known once it has an instance.
 * @property {string} [url] Its name in stack traces, once a trap has shown it.
 * @property {Uint32Array} [bodies] Where each function's body begins, if the bytes were seen.
 * @property {Uint8Array<ArrayBuffer> | WebAssembly.Module} [startless] A twin that does not run its start function.
 * @property {unknown} [options] What it was compiled with.
 */

/**
 * An instance whose calls are watched: an instrumented one, or one that imports from such.
 * @typedef {object} Scope
 * @property {Source} source
 * @property {WebAssembly.Global} [pending]
 * @property {WebAssembly.Instance} [instance] Keeps it from being retired while it can be called.
 */

/** @typedef {{ url: string, function: number, offset: number }} Frame */

const PREFIX = "wasm-tally:";
const PLAN_SECTION = "wasm-tally.plan";
const MAX_FRAMES = 8;
/** What stack traces call hook 0, even after minifying. */
const HOOK_NAME = "wasm-tally hook";

/** The engine's own API, from before it is patched. */
const native = {
  Module: WebAssembly.Module,
  Instance: WebAssembly.Instance,
  Table: WebAssembly.Table,
  Global: WebAssembly.Global,
  compile: /** @type {Fn} */ (WebAssembly.compile),
  compileStreaming: /** @type {Fn} */ (WebAssembly.compileStreaming),
  instantiate: /** @type {Fn} */ (WebAssembly.instantiate),
  tableSet: WebAssembly.Table.prototype.set,
  globalValue: WebAssembly.Global.prototype.valueOf,
};

// ---- Counts and dumps ----

/** @type {Map<string, Tally>} */
const tallies = new Map();

const thread = {
  /** Calls into wasm that have not ended, suspended ones included. */
  calls: 0,
  /** Start functions that are running with no instance to read. */
  hiddenStarts: 0,
  /** Traps that may belong to any module, or that there was no stack left to examine. */
  missedTraps: 0,
  /** Whether code that is not watched can call instrumented code. */
  isExposed: false,
  /** @type {string | undefined} */
  inexact: undefined,
  /** @type {string | undefined} The dump that `stop` made. */
  stopped: undefined,
};

/** @type {NodeHost | undefined} */
let host;

/** Swaps a dead instance's counter memory for the few cells that it used. */
const retirement = new FinalizationRegistry((/** @type {Counters} */ counters) => {
  const cells = counters.read();
  counters.read = () => cells;
});

/**
 * @param {number} count
 * @param {(index: number) => bigint} cell
 */
function formatCells(count, cell) {
  const pairs = [];
  for (let index = 0; index < count; index++) {
    const value = cell(index);
    if (value !== 0n) pairs.push(`[${index},${BigInt.asUintN(64, value)}]`);
  }
  return `[${pairs.join(",")}]`;
}

/**
 * @param {number} count
 * @param {WebAssembly.Memory | Fn} storage
 * @returns {() => string}
 */
function cellReader(count, storage) {
  if (typeof storage === "function") return () => formatCells(count, storage);
  return () => {
    const view = new DataView(storage.buffer);
    return formatCells(count, (index) => view.getBigUint64(index * 8, true));
  };
}

/**
 * Adds an instrumented instance to the dump, and returns its module's tally.
 * @param {WebAssembly.Instance} instance
 * @param {Record<string, any>} exports
 */
function enroll(instance, exports) {
  const id = BigInt.asUintN(64, exports[`${PREFIX}id`].value).toString(16).padStart(16, "0");
  const memory = exports[`${PREFIX}memory`];
  const read = cellReader(exports[`${PREFIX}cells`].value, memory ?? exports[`${PREFIX}read`]);
  const counters = { read, baseline: "[]" };
  if (memory) retirement.register(instance, counters);

  const known = tallies.get(id);
  const tally = known ?? { instances: new Set(), traps: new Map(), missedTrap: false };
  tally.instances.add(counters);
  tallies.set(id, tally);
  if (!known) host?.saveProvisional();
  return tally;
}

/** @param {string} [doubt] Why the counts are not exact, if the caller knows a reason. */
function makeDump(doubt) {
  const running = thread.hiddenStarts > 0 ? "a start function was still running" : undefined;
  const reason = doubt ?? thread.inexact ?? running;
  const inexact = reason ? `,"inexact":${JSON.stringify(reason)}` : "";
  const entries = [];
  for (const [id, tally] of tallies) {
    const isUnknown = tally.missedTrap || thread.missedTraps > 0 || thread.isExposed;
    let traps = [...tally.traps].map(([trap, count]) => `{${trap},"count":${count}}`);
    for (const { read, baseline } of tally.instances) {
      const list = isUnknown ? "null" : `[${traps.join(",")}]`;
      entries.push(`{"id":"${id}","cells":${read()},"baseline":${baseline},"traps":${list}${inexact}}`);
      // A module's instances are summed, so the first can carry the traps of all.
      traps = [];
    }
  }
  return `{"format":"wasm-tally dump","version":1${inexact},"instances":[\n${entries.join(",\n")}\n]}\n`;
}

function dumpName() {
  const [random] = crypto.getRandomValues(new BigUint64Array(1));
  return `wasm-tally-${Date.now().toString(36)}-${random.toString(36)}.dump.json`;
}

// ---- Traps ----

/** Errors that are accounted for: traps that are listed, and whatever an import threw. */
const seenErrors = new WeakSet();

/** Stands for every instance that is not watched. @type {Scope} */
const STRANGER = { source: { isInstrumented: false } };

/** Instances that can call each other with no JS in between. @type {Set<Scope>} */
const linked = new Set();

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isObject(value) {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/**
 * Returns an error's frames as V8 writes them, and leaves `error.stack` as the program would find it.
 * @param {Error} error
 * @returns {string[]}
 */
function stackLines(error) {
  const format = Error.prepareStackTrace;
  if (typeof format !== "function") {
    return String(error.stack)
      .split("\n")
      .slice(1)
      .map((line) => line.replace(/^ +at /, ""));
  }
  /** @type {string[]} */
  let lines = [];
  Error.prepareStackTrace = (subject, sites) => {
    if (subject === error) lines = sites.map(String);
    return format.call(Error, subject, sites);
  };
  try {
    void error.stack;
  } finally {
    Error.prepareStackTrace = format;
  }
  return lines;
}

/**
 * Returns the wasm frames at the top of an error's stack, and whether a JS frame follows them.
 * The hook counts as part of the helper that called it.
 * @param {Error} error
 */
function topFrames(error) {
  /** @type {Frame[]} */
  const frames = [];
  const lines = stackLines(error);
  const isInHook = lines.length > 0 && lines[0].startsWith(HOOK_NAME);
  for (const line of lines.slice(isInHook ? 1 : 0)) {
    const match = /^(?:.* \()?(.*):wasm-function\[(\d+)\]:(0x[0-9a-f]+)\)?$/.exec(line);
    if (!match) return { frames, isWhole: true, isInHook };
    frames.push({ url: match[1], function: Number(match[2]), offset: Number(match[3]) });
  }
  return { frames, isWhole: false, isInHook };
}

/**
 * Returns the dump's name for what went wrong, unless the counters allow for it anyway.
 * @param {object} error
 */
function trapCause(error) {
  if (error instanceof WebAssembly.RuntimeError) {
    if (/^unreachable/i.test(error.message)) return undefined;
    if (/^memory access out of bounds/.test(error.message)) return "memory";
    return /^table index is out of bounds/.test(error.message) ? "table" : "other";
  }
  const isOverflow = error instanceof Error && /^(Maximum call stack|too much recursion)/.test(error.message);
  return isOverflow ? "stack_overflow" : undefined;
}

/**
 * Tells whether the engine may name the wrong instruction. The optimizer of V8 11 does so for table,
 * atomic and SIMD accesses; that of V8 14 does not.
 * @param {Error} error
 */
function mayBeMisplaced(error) {
  if (!/^(memory access|table index|Atomics\.wait)/.test(error.message)) return false;
  const chrome = /Chrome\/(\d+)/.exec(globalThis.navigator?.userAgent ?? "")?.[1];
  return parseInt(globalThis.process?.versions?.v8) < 14 || Number(chrome) < 140;
}

/**
 * Returns the linked module that stack traces call `url`, if only one can be meant.
 * @param {string} url
 */
function findLinkedSource(url) {
  const sources = [...linked].map((scope) => scope.source);
  const named = sources.filter((source) => source.url === url);
  const [first, ...rest] = named.length > 0 ? named : sources.filter((source) => !source.url);
  const isSame = (/** @type {Source} */ other) =>
    other.tally === first.tally && other.isInstrumented === first.isInstrumented;
  return rest.every(isSame) ? first : undefined;
}

/**
 * Lists the trap, if it is one, that ended a call of `callee`.
 * @param {unknown} error
 * @param {Scope} scope
 * @param {Fn} callee
 */
function examine(error, scope, callee) {
  for (const { pending } of linked.has(scope) ? linked : [scope]) {
    if (pending) pending.value = 0n;
  }
  if (!isObject(error) || seenErrors.has(error)) return;
  seenErrors.add(error);
  const cause = trapCause(error);
  if (!cause) return;

  const { frames, isWhole, isInHook } = topFrames(/** @type {Error} */ (error));
  const [top, bottom] = [frames.at(0), frames.at(-1)];
  // An exported function's name is its index.
  if (bottom && isWhole && definers.get(callee) === scope && callee.name === String(bottom.function)) {
    scope.source.url ??= bottom.url;
  }
  const source = linked.has(scope) ? top && findLinkedSource(top.url) : scope.source;
  if (source && !source.isInstrumented) return;
  const tally = source?.tally;
  if (!tally) {
    thread.missedTraps++;
    return;
  }

  // An overflow is corrected as a call that never began, which takes the callers' frames as well.
  const isPlaced =
    top &&
    (cause !== "stack_overflow" ||
      ((isWhole || frames.length >= MAX_FRAMES) && (isInHook || source.bodies?.includes(top.offset))));
  if (!isPlaced || mayBeMisplaced(/** @type {Error} */ (error))) {
    tally.missedTrap = true;
    return;
  }
  const foreign = frames.findIndex((frame) => frame.url !== top.url);
  const own = frames.slice(0, foreign < 0 ? MAX_FRAMES : Math.min(foreign, MAX_FRAMES));
  const trap = `"cause":"${cause}","frames":${JSON.stringify(own, ["function", "offset"])}`;
  tally.traps.set(trap, (tally.traps.get(trap) ?? 0) + 1);
}

// ---- Functions that cross between JS and wasm ----

/** What JS gets for each wasm function; a stranger's stands for itself. @type {WeakMap<Fn, Fn>} */
const wrappers = new WeakMap();
/** The function behind each wrapper, and where it came from. @type {WeakMap<Fn, { raw: Fn, scope: Scope }>} */
const wrapped = new WeakMap();
/** The instance that first exported a function, and so defines it. @type {WeakMap<Fn, Scope>} */
const definers = new WeakMap();
/** The first instance to use each table, reference global or tag. @type {WeakMap<object, Scope>} */
const holders = new WeakMap();
/** The function inside each `WebAssembly.Suspending`. @type {WeakMap<object, Fn>} */
const suspenders = new WeakMap();

/** Only a wasm function fits into it. */
const testTable = new native.Table({ element: "anyfunc", initial: 1 });

/** @param {Fn} fn */
function isWasmFunction(fn) {
  if (!/\[native code\]\s*\}$/.test(Function.prototype.toString.call(fn).slice(-32))) return false;
  try {
    native.tableSet.call(testTable, 0, fn);
    native.tableSet.call(testTable, 0, null);
    return true;
  } catch (error) {
    if (error instanceof TypeError) return false;
    throw error;
  }
}

/**
 * Notes that code of `caller` can now reach functions of `callee`.
 * @param {Scope} caller
 * @param {Scope} callee
 */
function link(caller, callee) {
  if (caller === callee) return;
  if (caller === STRANGER) thread.isExposed = true;
  linked.add(caller).add(callee);
}

/**
 * Notes that an instance can both read and write a table or global.
 * @param {object} holder
 * @param {Scope} scope
 */
function share(holder, scope) {
  const first = holders.get(holder) ?? scope;
  holders.set(holder, first === STRANGER ? scope : first);
  link(first, scope);
  link(scope, first);
}

/**
 * Returns what JS gets for a value that comes out of `scope`.
 * @param {any} value
 * @param {Scope | undefined} scope
 */
function toJs(value, scope) {
  if (typeof value !== "function") return value;
  const known = wrappers.get(value);
  if (known) return known;
  if (!scope || scope === STRANGER || !isWasmFunction(value)) return value;

  const wrapper = resemble(watchCalls(value, scope), value);
  wrappers.set(value, wrapper);
  wrapped.set(wrapper, { raw: value, scope });
  return wrapper;
}

/**
 * Returns what wasm gets for a value that goes into `scope`.
 * @param {any} value
 * @param {Scope} scope
 */
function toWasm(value, scope) {
  if (typeof value !== "function") return value;
  const origin = wrapped.get(value);
  if (origin) {
    link(scope, origin.scope);
    return origin.raw;
  }
  if (isWasmFunction(value)) {
    if (!wrappers.has(value)) wrappers.set(value, value);
    link(scope, STRANGER);
  }
  return value;
}

/**
 * Like `toWasm`, for a value that goes into a table or global.
 * @param {any} value
 * @param {object} holder
 */
function toHolder(value, holder) {
  if (typeof value !== "function" || !isObject(holder)) return value;
  const scope = holders.get(holder) ?? wrapped.get(value)?.scope ?? (isWasmFunction(value) && STRANGER);
  if (!scope) return value;
  holders.set(holder, scope);
  return toWasm(value, scope);
}

/**
 * @param {any} result
 * @param {Scope} scope
 */
function resultToJs(result, scope) {
  const MAX_RESULTS = 1000;
  if (typeof result === "function") return toJs(result, scope);
  if (Array.isArray(result) && result.length <= MAX_RESULTS) {
    // An array of the program's own holds no function that needs a wrapper, so is never written.
    for (let index = 0; index < result.length; index++) {
      const value = result[index];
      if (typeof value === "function" && toJs(value, scope) !== value) result[index] = toJs(value, scope);
    }
  }
  return result;
}

/**
 * @param {Fn} wrapper
 * @param {Fn} original
 */
function resemble(wrapper, original) {
  return Object.defineProperties(wrapper, {
    name: { value: original.name },
    length: { value: original.length },
  });
}

/**
 * @param {Fn} raw
 * @param {Scope} scope
 * @returns {Fn}
 */
function watchCalls(raw, scope) {
  return (...args) => {
    for (let index = 0; index < args.length; index++) {
      if (typeof args[index] === "function") args[index] = toWasm(args[index], scope);
    }
    if (thread.calls === 0) host?.enter();
    thread.calls++;
    try {
      return resultToJs(raw(...args), scope);
    } catch (error) {
      // Counted first, since there may be no stack left for another call.
      thread.missedTraps++;
      try {
        examine(error, scope, raw);
        thread.missedTraps--;
      } catch {
        // The program must get its own error.
      }
      throw error;
    } finally {
      if (--thread.calls === 0) host?.leave();
    }
  };
}

/**
 * Like `watchCalls`, for the result of `WebAssembly.promising(raw)`.
 * @param {Fn} promising
 * @param {Fn} raw
 * @param {Scope} scope
 * @returns {Fn}
 */
function watchPromises(promising, raw, scope) {
  return async (...args) => {
    if (thread.calls === 0) host?.enter();
    thread.calls++;
    try {
      return resultToJs(await promising(...args.map((arg) => toWasm(arg, scope))), scope);
    } catch (error) {
      try {
        examine(error, scope, raw);
      } catch {
        thread.missedTraps++;
      }
      throw error;
    } finally {
      if (--thread.calls === 0) host?.leave();
    }
  };
}

/** @param {unknown} error */
function excuse(error) {
  if (isObject(error)) seenErrors.add(error);
}

/**
 * Wraps a JS import, so that what it throws is not taken for a trap of its caller.
 * @param {Fn} fn
 * @param {Scope} scope
 * @returns {Fn}
 */
function watchImport(fn, scope) {
  return (...args) => {
    for (let index = 0; index < args.length; index++) {
      if (typeof args[index] === "function") args[index] = toJs(args[index], scope);
    }
    try {
      return toWasm(fn(...args), scope);
    } catch (error) {
      try {
        excuse(error);
      } catch {
        // Out of stack. The error is then examined like any other.
      }
      throw error;
    }
  };
}

/**
 * @param {object} suspending A `WebAssembly.Suspending`.
 * @param {Fn} fn The function in it.
 * @param {Scope} scope
 */
function watchSuspendingImport(suspending, fn, scope) {
  const call = watchImport(fn, scope);
  const watched = (/** @type {unknown[]} */ ...args) => {
    const result = call(...args);
    if (result instanceof Promise) result.catch(excuse);
    return result;
  };
  return Reflect.construct(suspending.constructor, [watched]);
}

// ---- Compiling ----

/** @type {WeakMap<WebAssembly.Module, Source>} */
const sources = new WeakMap();

/** @param {WebAssembly.Module} module */
function sourceOf(module) {
  const source = sources.get(module) ?? {
    isInstrumented: native.Module.exports(module).some(({ name }) => name === `${PREFIX}id`),
  };
  sources.set(module, source);
  return source;
}

/**
 * Reads what only the bytes of an instrumented module can tell. The engine judges their validity.
 * @param {unknown} input
 * @returns {Pick<Source, "bodies" | "startless">}
 */
function survey(input) {
  const [CUSTOM, START, CODE, HEADER_SIZE] = [0, 8, 10, 8];
  const view = ArrayBuffer.isView(input) ? input : undefined;
  const buffer = view?.buffer ?? input;
  if (!(buffer instanceof ArrayBuffer) || buffer.byteLength === 0) return {};
  const bytes = new Uint8Array(buffer, view?.byteOffset, view?.byteLength);

  let at = HEADER_SIZE;
  const number = () => {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = bytes[at++];
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) break;
    }
    return value >>> 0;
  };

  let start, code;
  let hasPlan = false;
  while (at < bytes.length) {
    const header = at++;
    const size = number();
    const contents = at;
    if (bytes[header] === START) start = [header, contents];
    if (bytes[header] === CODE) code = contents;
    if (bytes[header] === CUSTOM && number() === PLAN_SECTION.length) {
      hasPlan ||= String.fromCharCode(...bytes.subarray(at, at + PLAN_SECTION.length)) === PLAN_SECTION;
    }
    at = contents + size;
  }
  if (!hasPlan || code === undefined) return {};

  at = code;
  const bodies = new Uint32Array(Math.min(number(), bytes.length));
  for (let index = 0; index < bodies.length; index++) {
    const size = number();
    bodies[index] = at;
    at += size;
  }
  if (!start) return { bodies };
  // This makes it a nameless custom section. The program's own module keeps its start function,
  // since it may be sent to a thread where nothing would call it.
  const startless = bytes.slice();
  for (const offset of start) startless[offset] = 0;
  return { bodies, startless };
}

/**
 * @param {WebAssembly.Module} module
 * @param {ReturnType<typeof survey>} findings
 * @param {unknown} options
 */
function remember(module, findings, options) {
  const source = sourceOf(module);
  if (source.isInstrumented) Object.assign(source, findings, { options });
  return module;
}

/**
 * @param {unknown} bytes
 * @param {unknown} options
 */
async function compile(bytes, options) {
  const findings = survey(bytes);
  return remember(await native.compile(bytes, options), findings, options);
}

/**
 * @param {Response | PromiseLike<Response>} promise
 * @param {unknown} options
 */
async function compileStreaming(promise, options) {
  const response = await promise;
  const canCopy = response instanceof Response && !response.bodyUsed && !response.body?.locked;
  const copy = canCopy ? response.clone() : undefined;
  try {
    const module = await native.compileStreaming(response, options);
    if (!sourceOf(module).isInstrumented) return module;
    return remember(module, survey(await copy?.arrayBuffer()), options);
  } finally {
    if (copy && !copy.bodyUsed) copy.body?.cancel().catch(() => {});
  }
}

// ---- Instantiating ----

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
 * Reads each import once, as the engine would, and returns those that it should get instead.
 * @param {WebAssembly.Module} module
 * @param {any} given
 * @returns {{ scope: Scope, imports: unknown }}
 */
function prepareImports(module, given) {
  const source = sourceOf(module);
  if (!isObject(given)) return { scope: source.isInstrumented ? { source } : STRANGER, imports: given };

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
  const scope = source.isInstrumented || reachesWatched ? { source } : STRANGER;

  for (const { copy, name, kind, value } of entries) {
    noteEntity(value, kind, scope);
    copy[name] = toWasm(value, scope);
    if (scope === STRANGER || kind !== "function") continue;
    const suspended = suspenders.get(value);
    if (suspended) copy[name] = watchSuspendingImport(value, suspended, scope);
    else if (typeof value === "function" && !isWasmFunction(copy[name]))
      copy[name] = watchImport(value, scope);
  }
  return { scope, imports };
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
  for (const { name, kind } of native.Module.exports(module)) {
    const value = exports[name];
    if (kind === "function" && !wrappers.has(value)) {
      if (scope === STRANGER) wrappers.set(value, value);
      else definers.set(value, scope);
    }
    noteEntity(value, kind, scope);
    visible[name] = toJs(value, scope);
  }
  if (scope === STRANGER) return instance;

  watchedExports.set(instance, Object.freeze(visible));
  if (scope.source.isInstrumented) {
    scope.instance = instance;
    scope.pending = exports[`${PREFIX}pending`];
    scope.source.tally = enroll(instance, exports);
    const hooks = exports[`${PREFIX}hooks`];
    if (hooks) native.tableSet.call(hooks, 0, getSameFunctionHook());
    if (scope.source.startless) visible[`${PREFIX}start`]();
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
      native.Module.exports(module).some(({ name }) => name === `${PREFIX}start`));
  if (hasHiddenStart) {
    thread.hiddenStarts++;
    host?.saveProvisional();
  }
  return {
    /** @param {unknown} error */
    fail(error) {
      const isRefusal = error instanceof WebAssembly.LinkError || error instanceof TypeError;
      if (scope === STRANGER || (isRefusal && !seenErrors.has(error))) return;
      thread.inexact ??= "an instance failed to start, and its counts were lost";
      host?.saveProvisional();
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

// ---- Patching the API ----

/**
 * Replaces a method or accessor, if it exists, by a proxy, which keeps its name and length.
 * @param {object | undefined} owner
 * @param {string} name
 * @param {(original: Fn, self: any, args: any[]) => unknown} apply
 * @param {"value" | "get" | "set"} part
 */
function patch(owner, name, apply, part = "value") {
  const original = owner && Object.getOwnPropertyDescriptor(owner, name)?.[part];
  if (original) Object.defineProperty(owner, name, { [part]: new Proxy(original, { apply }) });
}

/**
 * @param {string} name
 * @param {(original: Function, args: any[], newTarget: Function) => object} construct
 */
function patchConstructor(name, construct) {
  const original = Reflect.get(WebAssembly, name);
  if (!original) return;
  const proxy = new Proxy(original, { construct });
  Object.defineProperty(WebAssembly, name, { value: proxy });
  Object.defineProperty(original.prototype, "constructor", { value: proxy });
}

function patchInstantiation() {
  patch(WebAssembly, "compile", (_, __, [bytes, options]) => compile(bytes, options));
  patch(WebAssembly, "compileStreaming", (_, __, [response, options]) => compileStreaming(response, options));
  patch(WebAssembly, "instantiate", (_, __, [input, imports, options]) =>
    input instanceof native.Module
      ? instantiateLater(input, imports)
      : instantiateCompiled(compile(input, options), imports),
  );
  patch(WebAssembly, "instantiateStreaming", (_, __, [response, imports, options]) =>
    instantiateCompiled(compileStreaming(response, options), imports),
  );
  patchConstructor("Module", (original, args, newTarget) =>
    remember(Reflect.construct(original, args, newTarget), survey(args[0]), args[1]),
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

/** Patches every other door by which a function passes between JS and wasm. */
function patchReferences() {
  const unwrap = (/** @type {any} */ value) => wrapped.get(value)?.raw ?? value;
  /** @type {Parameters<typeof patch>[2]} */
  const read = (original, self, args) => toJs(original.apply(self, args), holders.get(self));
  /** @type {Parameters<typeof patch>[2]} */
  const write = (original, self, args) =>
    original.apply(
      self,
      args.map((arg) => toHolder(arg, self)),
    );

  patch(native.Table.prototype, "get", read);
  patch(native.Table.prototype, "set", write);
  patch(native.Table.prototype, "grow", write);
  patch(native.Global.prototype, "valueOf", read);
  patch(native.Global.prototype, "value", read, "get");
  patch(native.Global.prototype, "value", write, "set");
  for (const name of ["Table", "Global"]) {
    patchConstructor(name, (original, args, newTarget) => {
      const holder = Reflect.construct(original, args.map(unwrap), newTarget);
      toHolder(args[1], holder);
      return holder;
    });
  }

  patch(Reflect.get(WebAssembly, "Exception")?.prototype, "getArg", (original, self, args) =>
    toJs(original.apply(self, args), holders.get(args[0])),
  );
  patchConstructor("Exception", (original, args, newTarget) => {
    const [tag, payload] = args;
    if (Array.isArray(payload)) args[1] = payload.map((value) => toHolder(value, tag));
    return Reflect.construct(original, args, newTarget);
  });

  patch(WebAssembly, "promising", (original, self, args) => {
    const origin = wrapped.get(args[0]);
    const promising = original.apply(self, args.map(unwrap));
    return origin ? resemble(watchPromises(promising, origin.raw, origin.scope), promising) : promising;
  });
  patchConstructor("Suspending", (original, args, newTarget) => {
    const suspending = Reflect.construct(original, args, newTarget);
    suspenders.set(suspending, args[0]);
    return suspending;
  });
}

// ---- Node ----

/** What each thread tells the others about itself, in shared memory. */
const Status = { ABSENT: 0, SAVED: 1, UNSAVED: 2, IN_WASM: 3, SAVING: 4 };
const MAX_THREADS = 1 << 16;
const ANSWER_TIMEOUT_MS = 1000;
const SAVE_TIMEOUT_MS = 30_000;

/**
 * Keeps this thread's dump file. A thread can be killed with no notice, so the file says that it
 * is inexact from before wasm runs until the counts are saved.
 */
class NodeHost {
  #fs = process.getBuiltinModule("node:fs");
  #threads = process.getBuiltinModule("node:worker_threads");
  #folder = process.getBuiltinModule("node:path").resolve(process.env.WASM_TALLY_DIR || ".");
  #file = `${this.#folder}/${dumpName()}`;
  #slot = this.#threads.threadId % MAX_THREADS;
  #channel = new this.#threads.BroadcastChannel("wasm-tally");
  /** The slots of the workers that this thread started. @type {Set<number>} */
  #children = new Set();
  #statuses;
  #hasFile = false;
  #hasWarned = false;

  constructor() {
    const inherited = /** @type {SharedArrayBuffer | undefined} */ (
      this.#threads.getEnvironmentData("wasm-tally")
    );
    const shared = inherited ?? new SharedArrayBuffer(MAX_THREADS * Int32Array.BYTES_PER_ELEMENT);
    this.#threads.setEnvironmentData("wasm-tally", shared);
    this.#statuses = new Int32Array(shared);
    this.#announce(Status.SAVED);

    this.#channel.onmessage = ({ data }) => {
      if (data === this.#slot) this.#saveBeforeTermination();
    };
    this.#channel.unref();
    process.on("worker", (worker) => this.#watchChild(worker));
    patch(this.#threads.Worker.prototype, "terminate", (terminate, worker, args) => {
      if (worker.threadId > 0) this.#askToSave([worker.threadId % MAX_THREADS]);
      return terminate.apply(worker, args);
    });
    this.#saveAtExit();
  }

  enter() {
    if (this.#statuses[this.#slot] === Status.SAVED) this.saveProvisional();
    this.#statuses[this.#slot] = Status.IN_WASM;
  }

  leave() {
    this.#statuses[this.#slot] = Status.UNSAVED;
  }

  saveProvisional() {
    this.#write("a thread was ended before it could save its counts");
    this.#announce(thread.calls > 0 ? Status.IN_WASM : Status.UNSAVED);
  }

  /** @param {import("node:worker_threads").Worker} worker */
  #watchChild(worker) {
    const slot = worker.threadId % MAX_THREADS;
    this.#children.add(slot);
    worker.once("exit", () => {
      if (!this.#isAbsent(slot)) this.#children.delete(slot);
    });
  }

  /** @param {number} slot */
  #isAbsent(slot) {
    return Atomics.load(this.#statuses, slot) === Status.ABSENT;
  }

  /** Saves after the program's own exit listeners, which may still call wasm. */
  #saveAtExit() {
    let isExiting = false;
    const finish = () => {
      if (this.#statuses[this.#slot] !== Status.SAVED || !isExiting) this.#saveWithChildren();
      isExiting = true;
    };
    const emit = /** @type {Fn} */ (process.emit);
    process.emit = /** @type {any} */ (
      /** @this {unknown} */
      function (/** @type {unknown[]} */ ...args) {
        try {
          return emit.apply(this, args);
        } finally {
          if (args[0] === "exit") finish();
        }
      }
    );
    // A listener that calls process.exit never returns to `emit`.
    patch(process, "reallyExit", (exit, self, args) => {
      finish();
      return exit.apply(self, args);
    });
  }

  #saveBeforeTermination() {
    // A suspended call can resume without passing a wrapper.
    if (thread.calls > 0) return this.saveProvisional();
    this.#saveWithChildren();
  }

  #saveWithChildren() {
    this.#announce(Status.SAVING);
    const children = [...this.#children];
    this.#askToSave(children);
    const isAnyAbsent = children.some((slot) => this.#isAbsent(slot));
    this.#write(isAnyAbsent ? "a worker did not load wasm-tally.mjs" : undefined);
    this.#announce(Status.SAVED);
  }

  /**
   * Gives workers that are about to be ended a moment to save. One that is in wasm cannot answer.
   * @param {number[]} slots
   */
  #askToSave(slots) {
    const unsaved = slots.filter((slot) => Atomics.load(this.#statuses, slot) === Status.UNSAVED);
    for (const slot of unsaved) this.#channel.postMessage(slot);
    const deadline = performance.now() + ANSWER_TIMEOUT_MS;
    for (const slot of slots) {
      Atomics.wait(this.#statuses, slot, Status.UNSAVED, deadline - performance.now());
      Atomics.wait(this.#statuses, slot, Status.SAVING, SAVE_TIMEOUT_MS);
    }
  }

  /** @param {number} status */
  #announce(status) {
    Atomics.store(this.#statuses, this.#slot, status);
    Atomics.notify(this.#statuses, this.#slot);
  }

  /** @param {string | undefined} doubt */
  #write(doubt) {
    if (!this.#hasFile && tallies.size === 0 && !thread.inexact && thread.hiddenStarts === 0) return;
    try {
      this.#fs.mkdirSync(this.#folder, { recursive: true });
      this.#fs.writeFileSync(`${this.#file}.part`, thread.stopped ?? makeDump(doubt));
      this.#fs.renameSync(`${this.#file}.part`, this.#file);
      this.#hasFile = true;
    } catch (error) {
      if (!this.#hasWarned) this.#fs.writeSync(2, `wasm-tally: cannot save ${this.#file}: ${error}\n`);
      this.#hasWarned = true;
    }
  }
}

// ---- The interface ----

const controls = {
  /** Forgets what this thread has counted so far. */
  start() {
    for (const tally of tallies.values()) {
      for (const counters of tally.instances) counters.baseline = counters.read();
      tally.traps.clear();
      tally.missedTrap = false;
    }
    thread.missedTraps = 0;
    thread.stopped = undefined;
    thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : undefined;
    host?.saveProvisional();
  },

  /** Returns the dump as JSON text. It stays the same until the next `start`. */
  stop() {
    return (thread.stopped ??= makeDump());
  },

  /**
   * Stops, and has the browser save the dump. Returns a `blob:` URL of it, which a worker also
   * logs, since only a page can begin a download.
   */
  download(name = dumpName()) {
    const url = URL.createObjectURL(new Blob([controls.stop()], { type: "application/octet-stream" }));
    if (typeof document === "undefined") console.log(`wasm-tally: open ${url} and save it as ${name}`);
    else Object.assign(document.createElement("a"), { href: url, download: name }).click();
    return url;
  },
};

/** @returns {typeof controls} */
function install() {
  // A second copy, as from both a bundle and `--import`, would count everything twice.
  const installed = Reflect.get(globalThis, "wasmTally");
  if (typeof installed?.stop === "function") return installed;

  patchInstantiation();
  patchReferences();
  if (typeof globalThis.process?.getBuiltinModule === "function") host = new NodeHost();
  else if (globalThis.process?.versions?.node)
    console.warn("wasm-tally: saving at exit needs Node 20.16 or later");
  Reflect.set(globalThis, "wasmTally", controls);
  return controls;
}

export const { start, stop, download } = install();
