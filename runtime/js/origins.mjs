// Finds out where the bytes of a module came from, to name its profile and to apply the filter.

/** @import { Found } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { hasMultiMemory } from "./engine.mjs";
import { bytesOf, survey } from "./survey.mjs";
import { stackLines } from "./traps.mjs";

const CALLERS_READ = 16;

/** @type {WeakMap<object, string>} */
const originOfObject = new WeakMap();
/** For glue that copies what it has read. `null` stands for several. @type {Map<number, string | null>} */
const originOfSize = new Map();

/**
 * Remembers that `contents` were read from `origin`, if they are a module, and returns them.
 * @template T
 * @param {T} contents
 * @param {unknown} origin
 */
export function noteOrigin(contents, origin) {
  const bytes = bytesOf(contents);
  if (bytes && typeof origin === "string" && /^(?!data:|blob:)./.test(origin)) {
    originOfObject.set(bytes.length === bytes.buffer.byteLength ? bytes.buffer : Object(contents), origin);
    const known = originOfSize.get(bytes.length);
    originOfSize.set(bytes.length, known === undefined || known === origin ? origin : null);
  }
  return contents;
}

/** Returns the path or URL of the innermost script that is not this one. */
function callingScript() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = CALLERS_READ;
  const lines = stackLines(new Error());
  Error.stackTraceLimit = stackTraceLimit;
  const scripts = lines.map((line) => /^(?:async )?(?:.*? \()?(.+):\d+:\d+\)?$/.exec(line)?.[1]);
  return scripts.find((script) => script && !/(^|[/\\])wasm-tally\.\w+$/.test(script)) ?? "";
}

/**
 * Describes the module in `input`, if it is to be instrumented now.
 * @param {unknown} input
 * @param {string} [url]
 * @returns {Found | undefined}
 */
export function findModule(input, url) {
  const bytes = thread.recorder && survey(input).isCountable && bytesOf(input);
  if (!thread.recorder || !bytes) return undefined;
  noteOrigin(input, url);
  const file =
    originOfObject.get(Object(input)) ?? originOfObject.get(bytes.buffer) ?? originOfSize.get(bytes.length);
  const origin = file ?? callingScript();
  const matches = (/** @type {string} */ text) => origin.toLowerCase().includes(text.toLowerCase());
  const { include, exclude } = thread.recorder.filter;
  // Node's HTTP client and its TypeScript parser are wasm too.
  const isNodes = origin.startsWith("node:internal/deps/");
  if (isNodes || exclude.some(matches) || (include.length > 0 && !include.some(matches))) return undefined;
  return { bytes: bytes.slice(), origin, isInlined: !file, storage: hasMultiMemory() ? "memory" : "globals" };
}
