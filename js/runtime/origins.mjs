// Finds out where the bytes of a module came from, to name its profile and to apply the filter.

/** @import { Found } from "./types.mjs" */
import { now } from "./clock.mjs";
import { thread } from "./dump.mjs";
import { hasMultiMemory, patch } from "./engine.mjs";
import { bytesOf, survey } from "./survey.mjs";
import { addMark, labelOf } from "./timeline.mjs";
import { callerLines } from "./traps.mjs";

/** Where the modules of Node, test runners and their like come from: parsers of HTTP and of imports, and hashes. */
const TOOL =
  /^node:internal\/deps\/.*|(?<=node_modules[/\\])(vite|vitest|@vitest|undici|miniflare|wrangler|@cloudflare[/\\]vite[\w-]+|playwright(-core)?|(es|cjs)-module-lexer|blake3-wasm|webpack)[/\\](?!.*node_modules).*/;

/** @type {WeakMap<object, string>} */
const originOfObject = new WeakMap();
/** For glue that copies what it has read. `null` stands for several. @type {Map<number, string | null>} */
const originOfSize = new Map();

/**
 * Remembers that `contents` were read from `origin`, if they are or hold a module, and returns them.
 * @template T
 * @param {T} contents
 * @param {unknown} origin
 * @param {number} [started] When the program began to wait for them.
 */
export function noteOrigin(contents, origin, started) {
  if (typeof origin !== "string" || !/^(?!data:|blob:)./.test(origin)) return contents;
  const bytes = bytesOf(contents);
  if (bytes) {
    originOfObject.set(bytes.length === bytes.buffer.byteLength ? bytes.buffer : Object(contents), origin);
    noteSize(bytes.length, origin);
    if (started !== undefined) markFetching(origin, started);
  }
  const archive = bytesOf(contents, "PK\x03\x04");
  if (archive) noteMembers(archive, origin.replace(/(?<=:\/\/.*)[?#].*/s, ""));
  return contents;
}

/** Notes the URL of each response that is read whole. */
export function watchResponses() {
  for (const name of ["arrayBuffer", "bytes"]) {
    patch(globalThis.Response?.prototype, name, async (read, self) => {
      const started = now();
      return noteOrigin(await read.call(self), self.url, started);
    });
  }
}

/**
 * @param {string} origin
 * @param {number} started
 */
function markFetching(origin, started) {
  // A browser also knows when the request was made.
  const entry = origin.startsWith("http")
    ? globalThis.performance?.getEntriesByName?.(origin).at(-1)
    : undefined;
  if (entry)
    addMark("fetching", labelOf(origin), entry.startTime * 1000, (entry.startTime + entry.duration) * 1000);
  else addMark("fetching", labelOf(origin), started);
}

/**
 * @param {number} size
 * @param {string} origin
 */
function noteSize(size, origin) {
  const known = originOfSize.get(size);
  originOfSize.set(size, known === undefined || known === origin ? origin : null);
}

/**
 * Notes the modules in a zip file, such as a Python wheel, which a program unpacks out of our sight.
 * @param {Uint8Array} zip
 * @param {string} origin
 */
function noteMembers(zip, origin) {
  const [END, ENTRY, END_SIZE, ENTRY_SIZE] = [0x06054b50, 0x02014b50, 22, 46];
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
  const begins = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ signature) =>
    at >= 0 && at + size <= zip.length && view.getUint32(at, true) === signature;
  const end = zip.length - END_SIZE;
  let at = begins(end, END_SIZE, END) ? view.getUint32(end + 16, true) : -1;
  while (begins(at, ENTRY_SIZE, ENTRY)) {
    const [name, extra, comment] = [28, 30, 32].map((field) => view.getUint16(at + field, true));
    const path = new TextDecoder().decode(zip.slice(at + ENTRY_SIZE, at + ENTRY_SIZE + name));
    if (/\.(so|wasm)$/.test(path)) noteSize(view.getUint32(at + 24, true), `${origin}/${path}`);
    at += ENTRY_SIZE + name + extra + comment;
  }
}

/** Returns the path or URL of the innermost script that is not this one. */
export function callingScript() {
  const scripts = callerLines().map((line) => /^(?:async )?(?:.*? \()?(.+):\d+:\d+\)?$/.exec(line)?.[1]);
  return scripts.find(Boolean) ?? "";
}

/**
 * Tells whether the filter lets a module from `origin` be counted. A tool's own must be asked for by that tool's name.
 * @param {string} origin
 * @param {string} [otherNames]
 */
export function isChosen(origin, otherNames = "") {
  const { include = [], exclude = [] } = thread.recorder?.filter ?? {};
  const [names, inTool] = [`${origin}\n${otherNames}`, TOOL.exec(origin)?.[0]];
  /** @type {(whole: string) => (text: string) => boolean} */
  const isIn = (whole) => (text) => whole.toLowerCase().includes(text.toLowerCase());
  if (exclude.some(isIn(names))) return false;
  if (inTool) return include.some(isIn(`node_modules/${inTool}`));
  return include.length === 0 || include.some(isIn(names));
}

/**
 * Describes the module in `input`, if it is to be instrumented now.
 * @param {unknown} input
 * @param {string} [url]
 * @returns {Found | undefined}
 */
export function findModule(input, url) {
  const { isCountable, hasNames, sideNames } = thread.recorder ? survey(input) : {};
  const bytes = isCountable && bytesOf(input);
  if (!thread.recorder || !bytes) return undefined;
  noteOrigin(input, url);
  const file =
    originOfObject.get(Object(input)) ?? originOfObject.get(bytes.buffer) ?? originOfSize.get(bytes.length);
  const script = callingScript();
  const origin = file ?? script;
  if (!isChosen(origin, file ? "" : sideNames)) return undefined;
  const storage = hasMultiMemory() ? "memory" : "globals";
  return { bytes: bytes.slice(), origin, isInlined: !file, script: hasNames ? undefined : script, storage };
}
