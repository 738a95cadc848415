// Compiles modules, and learns from their bytes what a compiled module cannot tell.

/** @import { Source } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { PREFIX, hasMultiMemory, native, patch, patchConstructor } from "./engine.mjs";
import { findModule } from "./origins.mjs";
import { survey } from "./survey.mjs";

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
  const source = sourceOf(module);
  if (source.isInstrumented) Object.assign(source, findings, { options });
  return module;
}

/**
 * Names the cure, if an engine without multi-memory has refused an instrumented module. That is
 * logged too, since glue code may swallow the error.
 * @param {unknown} error
 * @param {ReturnType<typeof survey>} findings
 */
function explain(error, { bodies }) {
  const isAboutMemory = error instanceof WebAssembly.CompileError && /memor/i.test(error.message);
  if (bodies && isAboutMemory && !hasMultiMemory()) {
    const cure = "this engine lacks multi-memory; instrument the module with --storage globals";
    console.error(`wasm-tally: ${cure}`);
    error.message += ` (wasm-tally: ${cure})`;
  }
  return error;
}

/**
 * @param {unknown} bytes
 * @param {unknown} options
 */
async function compileAsIs(bytes, options) {
  const findings = survey(bytes);
  try {
    return remember(await native.compile(bytes, options), findings, options);
  } catch (error) {
    throw explain(error, findings);
  }
}

/**
 * @param {unknown} bytes
 * @param {unknown} options
 * @param {string} [url]
 */
export async function compile(bytes, options, url) {
  const found = findModule(bytes, url);
  const counted = found && (await thread.recorder?.swapLater(found));
  try {
    if (counted) return await compileAsIs(counted, options);
  } catch (error) {
    if (found) thread.recorder?.warn(found.origin, `the engine refuses it with counters: ${error}`);
  }
  return compileAsIs(found?.bytes ?? bytes, options);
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
 * @param {Response | PromiseLike<Response>} promise
 * @param {unknown} options
 */
export async function compileStreaming(promise, options) {
  const response = await promise;
  const canCopy = response instanceof Response && !response.bodyUsed && !response.body?.locked;
  // Anything else is left for the engine to refuse.
  if (
    thread.recorder &&
    canCopy &&
    response.ok &&
    response.headers.get("content-type")?.toLowerCase() === "application/wasm"
  ) {
    return compile(await response.arrayBuffer(), options, response.url);
  }
  const copy = canCopy ? response.clone() : undefined;
  try {
    const module = await native.compileStreaming(response, options);
    if (!sourceOf(module).isInstrumented) return module;
    return remember(module, survey(await copy?.arrayBuffer()), options);
  } catch (error) {
    if (!(error instanceof WebAssembly.CompileError) || !copy || copy.bodyUsed) throw error;
    throw explain(error, survey(await copy.arrayBuffer()));
  } finally {
    if (copy && !copy.bodyUsed) copy.body?.cancel().catch(() => {});
  }
}

export function patchCompilation() {
  patch(WebAssembly, "compile", (_, __, [bytes, options]) => compile(bytes, options));
  patch(WebAssembly, "compileStreaming", (_, __, [response, options]) => compileStreaming(response, options));
  patchConstructor("Module", (original, args, newTarget) => {
    const found = findModule(args[0]);
    const counted = found && thread.recorder?.swapNow(found);
    try {
      if (counted) return compileNow(original, [counted, ...args.slice(1)], newTarget);
    } catch (error) {
      if (found) thread.recorder?.warn(found.origin, `the engine refuses it with counters: ${error}`);
    }
    return compileNow(original, args, newTarget);
  });
  // Some loaders look at every export, and refuse those of a type that they do not expect.
  patch(native.Module, "exports", (original, self, args) =>
    original.apply(self, args).filter((/** @type {{ name: string }} */ { name }) => !name.startsWith(PREFIX)),
  );
}
