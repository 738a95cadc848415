// Compiles modules, and learns from their bytes what a compiled module cannot tell.

/** @import { Realm } from "./engine.mjs" */
/** @import { Found, Source } from "./types.mjs" */
import { now } from "./clock.mjs";
import { thread } from "./dump.mjs";
import { PREFIX, hasMultiMemory, native, patch, patchAsync, patchConstructor } from "./engine.mjs";
import { findModule, noteOrigin } from "./origins.mjs";
import { survey } from "./survey.mjs";
import { beginStep } from "./timeline.mjs";

/** @type {WeakMap<WebAssembly.Module, Source>} */
const sources = new WeakMap();

/** @param {WebAssembly.Module} module */
export function sourceOf(module) {
  const source = sources.get(module) ?? {
    isInstrumented: native
      .moduleExports(module)
      .some(({ name }) => name === `${PREFIX}id` || name === `${PREFIX}identify`),
  };
  sources.set(module, source);
  return source;
}

/**
 * @param {WebAssembly.Module} module
 * @param {ReturnType<typeof survey>} findings
 * @param {unknown} options
 */
function remember(module, findings, options) {
  Object.assign(sourceOf(module), findings, { options });
  return module;
}

/**
 * @param {unknown} error
 * @returns {error is Error}
 */
const isCompileError = (error) => Object(error).name === "CompileError";

/**
 * Names the cure, if an engine without multi-memory has refused an instrumented module. That is
 * logged too, since glue code may swallow the error.
 * @param {unknown} error
 * @param {ReturnType<typeof survey>} findings
 */
function explain(error, { bodies }) {
  const isAboutMemory = isCompileError(error) && /memor/i.test(error.message);
  if (bodies && isAboutMemory && !hasMultiMemory()) {
    const cure = "this engine lacks multi-memory; instrument the module with --storage globals";
    console.error(`wasm-tally: ${cure}`);
    error.message += ` (wasm-tally: ${cure})`;
  }
  return error;
}

/**
 * @param {WebAssembly.Module} module
 * @param {Found | undefined} found
 */
function swappedFor(module, found) {
  if (found?.storage === "memory") sourceOf(module).found = found;
  sourceOf(module).place = found?.origin;
  return module;
}

/**
 * Gives `module` a twin that needs no memory for its counters, and tells whether it could. Each memory
 * takes gigabytes of addresses, however small it is.
 * @param {WebAssembly.Module} module
 */
export function makeRoomless(module) {
  const source = sourceOf(module);
  const counted = source.found && thread.recorder?.swapNow({ ...source.found, storage: "globals" });
  source.found = undefined;
  if (counted) source.roomless = compileNow(native.Module, [counted, source.options], native.Module);
  return Boolean(counted);
}

/**
 * @param {Realm} realm
 * @param {unknown} bytes
 * @param {unknown} options
 */
async function compileAsIs(realm, bytes, options) {
  const findings = survey(bytes);
  try {
    return remember(await realm.compile(bytes, options), findings, options);
  } catch (error) {
    throw explain(error, findings);
  }
}

/**
 * @param {Realm} realm
 * @param {unknown} bytes
 * @param {unknown} options
 * @param {string} [url]
 */
export async function compile(realm, bytes, options, url) {
  const found = findModule(bytes, url);
  const endInstrumenting = beginStep("instrumenting", found?.origin);
  const counted = found && (await thread.recorder?.swapLater(found));
  endInstrumenting();
  const endCompiling = beginStep("compiling", counted && found.origin);
  let refusal;
  try {
    if (counted) return swappedFor(await compileAsIs(realm, counted, options), found);
  } catch (error) {
    refusal = `the engine refuses it with counters: ${error}`;
  } finally {
    endCompiling();
  }
  const module = await compileAsIs(realm, found?.bytes ?? bytes, options);
  // Had the engine refused the original too, nothing would be missed.
  if (refusal) thread.recorder?.miss(refusal, found);
  return module;
}

/**
 * @param {Function} original
 * @param {any[]} args
 * @param {Function} newTarget
 */
function compileNow(original, args, newTarget) {
  const findings = survey(args[0]);
  try {
    return remember(Reflect.construct(original, args, newTarget), findings, args[1]);
  } catch (error) {
    throw explain(error, findings);
  }
}

/**
 * @param {Realm} realm
 * @param {Response | PromiseLike<Response>} promise
 * @param {unknown} options
 */
export async function compileStreaming(realm, promise, options) {
  const started = now();
  const response = await promise;
  const canCopy = response instanceof Response && !response.bodyUsed && !response.body?.locked;
  // Anything else is left for the engine to refuse.
  if (
    thread.recorder &&
    canCopy &&
    response.ok &&
    response.headers.get("content-type")?.toLowerCase() === "application/wasm"
  ) {
    return compile(
      realm,
      noteOrigin(await response.arrayBuffer(), response.url, started),
      options,
      response.url,
    );
  }
  const copy = canCopy ? response.clone() : undefined;
  try {
    const module = await realm.compileStreaming(response, options);
    return remember(module, survey(await copy?.arrayBuffer()), options);
  } catch (error) {
    if (!isCompileError(error) || !copy || copy.bodyUsed) throw error;
    throw explain(error, survey(await copy.arrayBuffer()));
  } finally {
    if (copy && !copy.bodyUsed) copy.body?.cancel().catch(() => {});
  }
}

/** @param {Realm} realm */
export function patchCompilation(realm) {
  patchAsync(realm, "compile", (bytes, options) => compile(realm, bytes, options));
  patchAsync(realm, "compileStreaming", (response, options) => compileStreaming(realm, response, options));
  patchConstructor(realm, "Module", (original, args, newTarget) => {
    const found = findModule(args[0]);
    const endInstrumenting = beginStep("instrumenting", found?.origin);
    const counted = found && thread.recorder?.swapNow(found);
    endInstrumenting();
    const endCompiling = beginStep("compiling", counted && found.origin);
    let refusal;
    try {
      if (counted) return swappedFor(compileNow(original, [counted, ...args.slice(1)], newTarget), found);
    } catch (error) {
      refusal = `the engine refuses it with counters: ${error}`;
    } finally {
      endCompiling();
    }
    const module = compileNow(original, args, newTarget);
    if (refusal) thread.recorder?.miss(refusal, found);
    return module;
  });
  // Some loaders look at every export, and refuse those of a type that they do not expect.
  patch(realm.Module, "exports", (original, self, args) =>
    original.apply(self, args).filter((/** @type {{ name: string }} */ { name }) => !name.startsWith(PREFIX)),
  );
}
