// Compiles modules, and learns from their bytes what a compiled module cannot tell.

/** @import { Source } from "./types.mjs" */
import { PREFIX, native, patch, patchConstructor } from "./engine.mjs";

const PLAN_SECTION = "wasm-tally.plan";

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
 * Names the cure, if an engine without multi-memory has refused an instrumented module. That is
 * logged too, since glue code may swallow the error.
 * @param {unknown} error
 * @param {ReturnType<typeof survey>} findings
 */
function explain(error, { bodies }) {
  // (module (memory 0) (memory 0))
  const twoMemories = Uint8Array.of(0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0);
  const isAboutMemory = error instanceof WebAssembly.CompileError && /memor/i.test(error.message);
  if (bodies && isAboutMemory && !WebAssembly.validate(twoMemories)) {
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
export async function compile(bytes, options) {
  const findings = survey(bytes);
  try {
    return remember(await native.compile(bytes, options), findings, options);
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
    const findings = survey(args[0]);
    try {
      return remember(Reflect.construct(original, args, newTarget), findings, args[1]);
    } catch (error) {
      throw explain(error, findings);
    }
  });
  // Some loaders look at every export, and refuse those of a type that they do not expect.
  patch(native.Module, "exports", (original, self, args) =>
    original.apply(self, args).filter((/** @type {{ name: string }} */ { name }) => !name.startsWith(PREFIX)),
  );
}
