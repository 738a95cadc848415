// Reads the bytes of a module.

/** @import { Source } from "./types.mjs" */

const PLAN_SECTION = "wasm-tally.plan";
/** `funcref`, and what a reference to a type of the module begins with. A number may look like one, which does no harm. */
const FUNCTION_TYPES = [0x70, 0x63, 0x64];

/**
 * Returns what is the same of a name, whether it was decoded or not.
 * @param {string} name
 */
export const toAscii = (name) => name.replace(/[\x80-\uffff]+/g, "?");

/**
 * Reads past the type of an import, byte by byte.
 * @param {number} kind
 * @param {() => number} next
 */
function skipImportType(kind, next) {
  const [TABLE, MEMORY, GLOBAL, TAG] = [1, 2, 3, 4];
  const skipNumber = () => {
    while (next() & 0x80);
  };
  if ((kind === TABLE || kind === GLOBAL) && [0x63, 0x64].includes(next())) skipNumber();
  if (kind === TAG) next();
  // The flags of limits say whether a maximum and a page size follow the minimum.
  const flags = kind === TABLE || kind === MEMORY ? next() : 0;
  skipNumber();
  if (flags & 0x01) skipNumber();
  if (flags & 0x08) skipNumber();
}

/**
 * Returns a view of a buffer or of a typed array, from any realm, if it begins as a module does.
 * @param {unknown} input
 * @param {string} magic The first four bytes, for another kind of file.
 */
export function bytesOf(input, magic = "\0asm") {
  const view = ArrayBuffer.isView(input) ? input : undefined;
  const buffer = /** @type {ArrayBuffer} */ (view?.buffer ?? input);
  if (!/ArrayBuffer\]$/.test(Object.prototype.toString.call(buffer)) || buffer.byteLength === 0)
    return undefined;
  const bytes = new Uint8Array(buffer, view?.byteOffset, view?.byteLength);
  return String.fromCharCode(...bytes.subarray(0, 4)) === magic ? bytes : undefined;
}

/**
 * @typedef {object} Countable
 * @property {boolean} [isCountable]
 * @property {boolean} [hasNames]
 * @property {string} [sideNames] The text of the sections that name a side module: its exports, and its own name.
 */

/**
 * Reads what only the bytes of a module can tell. One with code and no counters `isCountable`.
 * The engine judges their validity.
 * @param {unknown} input
 * @returns {Pick<Source, "bodies" | "startless" | "passesFunctions" | "functionImports" | "isInert"> & Countable}
 */
export function survey(input) {
  const [CUSTOM, TYPE, IMPORT, EXPORT, START, CODE, HEADER_SIZE] = [0, 1, 2, 7, 8, 10, 8];
  const bytes = bytesOf(input);
  if (!bytes) return {};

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

  // Not every engine has `TextDecoder`.
  const text = (/** @type {number} */ length) =>
    toAscii(Array.from(bytes.subarray(at, (at += length)), (byte) => String.fromCharCode(byte)).join(""));

  let start, code, imports, exports;
  /** Where the data of each custom section begins. @type {Map<string, number>} */
  const custom = new Map();
  let passesFunctions = false;
  while (at < bytes.length) {
    const header = at++;
    const size = number();
    const contents = at;
    if (bytes[header] === TYPE)
      passesFunctions = FUNCTION_TYPES.some((code) => bytes.subarray(at + 1, at + size).includes(code));
    if (bytes[header] === START) start = [header, contents];
    if (bytes[header] === CODE) code = contents;
    if (bytes[header] === IMPORT) imports = contents;
    if (bytes[header] === EXPORT) exports = [contents, size];
    if (bytes[header] === CUSTOM) custom.set(text(Math.min(number(), size)), at);
    at = contents + size;
  }
  if (code === undefined) return { isInert: imports === undefined };
  if (!custom.has(PLAN_SECTION)) {
    let sideNames;
    if (custom.has("dylink.0") && exports) {
      // It shares its table with modules that are loaded later.
      passesFunctions = true;
      at = exports[0];
      sideNames = text(exports[1]);
      at = custom.get("name") ?? bytes.length;
      if (bytes[at++] === 0) sideNames += text(number());
    }
    return { isCountable: true, passesFunctions, hasNames: custom.has("name"), sideNames };
  }

  const functionImports = [];
  at = imports ?? bytes.length;
  for (let left = number(); left > 0 && at < bytes.length; left--) {
    const [name, kind] = [`${text(number())}\0${text(number())}`, bytes[at++]];
    if (kind === 0) functionImports.push(name);
    skipImportType(kind, () => bytes[at++]);
  }

  at = code;
  const bodies = new Uint32Array(Math.min(number(), bytes.length));
  for (let index = 0; index < bodies.length; index++) {
    const size = number();
    bodies[index] = at;
    at += size;
  }
  if (!start) return { bodies, functionImports };
  // This makes it a nameless custom section. The program's own module keeps its start function,
  // since it may be sent to a thread where nothing would call it.
  const startless = bytes.slice();
  for (const offset of start) startless[offset] = 0;
  return { bodies, functionImports, startless };
}
