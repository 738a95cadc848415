// Reads the bytes of a module.

/** @import { Source } from "./types.mjs" */

const PLAN_SECTION = "wasm-tally.plan";
/** `funcref`, and what a reference to a type of the module begins with. A number may look like one, which does no harm. */
const FUNCTION_TYPES = [0x70, 0x63, 0x64];

/**
 * Returns a view of a buffer or of a typed array, from any realm, if it begins as a module does.
 * @param {unknown} input
 */
export function bytesOf(input) {
  const view = ArrayBuffer.isView(input) ? input : undefined;
  const buffer = /** @type {ArrayBuffer} */ (view?.buffer ?? input);
  if (!/ArrayBuffer\]$/.test(Object.prototype.toString.call(buffer)) || buffer.byteLength === 0)
    return undefined;
  const bytes = new Uint8Array(buffer, view?.byteOffset, view?.byteLength);
  return String.fromCharCode(...bytes.subarray(0, 4)) === "\0asm" ? bytes : undefined;
}

/**
 * Reads what only the bytes of a module can tell. One with code and no counters `isCountable`.
 * The engine judges their validity.
 * @param {unknown} input
 * @returns {Pick<Source, "bodies" | "startless" | "passesFunctions"> & { isCountable?: boolean }}
 */
export function survey(input) {
  const [CUSTOM, TYPE, START, CODE, HEADER_SIZE] = [0, 1, 8, 10, 8];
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

  let start, code;
  let hasPlan = false;
  let passesFunctions = false;
  while (at < bytes.length) {
    const header = at++;
    const size = number();
    const contents = at;
    if (bytes[header] === TYPE)
      passesFunctions = FUNCTION_TYPES.some((code) => bytes.subarray(at + 1, at + size).includes(code));
    if (bytes[header] === START) start = [header, contents];
    if (bytes[header] === CODE) code = contents;
    if (bytes[header] === CUSTOM && number() === PLAN_SECTION.length) {
      hasPlan ||= String.fromCharCode(...bytes.subarray(at, at + PLAN_SECTION.length)) === PLAN_SECTION;
    }
    at = contents + size;
  }
  if (code === undefined) return {};
  if (!hasPlan) return { isCountable: true, passesFunctions };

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
