// Talks to `wasm-tally record` from a page or a worker. `host/src/record/browser/` is the other end.

import { hasDocument } from "./platform.mjs";

/** @import { Fn, Found } from "./types.mjs" */

/** The function that the recorder puts into every context, and the settings that it leaves there. */
const [BINDING, PAGE_SETTINGS] = ["wasmTallySend", "wasmTallySettings"];
const REQUEST_PATH = "/wasm-tally-reply/";
const PAUSE_TIMEOUT_MS = 120_000;
/** Modules travel in pieces of this many bytes. A shorter one is the last. */
const PIECE_SIZE = 12 << 20;

/**
 * Takes a global out of the program's sight.
 * @param {string} name
 */
function takeGlobal(name) {
  const value = Reflect.get(globalThis, name);
  Reflect.deleteProperty(globalThis, name);
  return value;
}

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  const CHUNK = 3 << 12;
  const own = Reflect.get(bytes, "toBase64");
  if (own) return own.call(bytes);
  let text = "";
  for (let start = 0; start < bytes.length; start += CHUNK) {
    text += btoa(String.fromCharCode(...bytes.subarray(start, start + CHUNK)));
  }
  return text;
}

/**
 * @param {string} text
 * @returns {Uint8Array}
 */
function fromBase64(text) {
  const own = Reflect.get(Uint8Array, "fromBase64");
  return own ? own(text) : Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

export class Link {
  /** @type {Fn} */
  #send = takeGlobal(BINDING);
  /** @type {{ filter: { include: string[], exclude: string[] }, interval: number }} */
  settings = takeGlobal(PAGE_SETTINGS);
  /** What the recorder knows this context by. */
  name = `${hasDocument ? "page" : "worker"}:${Math.random().toString(36).slice(2)}`;
  #questions = 0;
  /** @type {Map<string, (reply: string) => void>} */
  #waiting = new Map();
  /** Copied, since the program may replace them. */
  #native = {
    Request: globalThis.XMLHttpRequest,
    prompt: globalThis.prompt?.bind(globalThis),
    now: Date.now,
  };

  /**
   * @param {object} message
   * @param {string} body
   */
  tell(message, body = "") {
    this.#send(`${JSON.stringify({ ...message, thread: this.name })}\n${body}`);
  }

  /**
   * @param {object} message
   * @returns {Promise<string>}
   */
  ask(message) {
    return new Promise((resolve) => this.#pose(message, "later", resolve));
  }

  /**
   * Like `ask`, where the program cannot wait. Returns `null` if there is no way to the recorder.
   * @param {object} message
   */
  askNow(message) {
    /** @type {string | null} */
    let reply = null;
    const isWorker = !hasDocument;
    const id = this.#pose(message, isWorker ? "paused" : "fetched", (text) => (reply = text));
    // A worker takes the command that turns its debugger on even while it runs. A page does not.
    for (
      const start = this.#native.now();
      isWorker && reply === null && this.#native.now() - start < PAUSE_TIMEOUT_MS;
    ) {
      // eslint-disable-next-line no-debugger
      debugger;
    }
    this.#waiting.delete(id);
    return isWorker
      ? reply
      : (this.#fetchReply(id) ??
          this.#native.prompt?.(`wasm-tally is instrumenting a module: ${id}`) ??
          null);
  }

  /**
   * Sends a module. It yields each question to ask, takes the reply, and returns the instrumented module.
   * @param {Found} module
   * @returns {Generator<object, Uint8Array | undefined, string>}
   */
  *exchange({ bytes, ...module }) {
    const transfer = `${this.name}-${this.#questions++}`;
    for (let start = 0; start < bytes.length; start += PIECE_SIZE) {
      this.tell({ kind: "piece", transfer }, toBase64(bytes.subarray(start, start + PIECE_SIZE)));
    }
    const pieces = [fromBase64(yield { kind: "module", transfer, ...module })];
    while (pieces.at(-1)?.length === PIECE_SIZE) pieces.push(fromBase64(yield { kind: "more", transfer }));
    const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
    pieces.forEach((piece, position) => whole.set(piece, position * PIECE_SIZE));
    return whole.length > 0 ? whole : undefined;
  }

  /**
   * The recorder calls this.
   * @param {string} id
   * @param {string} text
   */
  reply(id, text) {
    this.#waiting.get(id)?.(text);
    this.#waiting.delete(id);
  }

  /**
   * @param {object} message
   * @param {string} delivery
   * @param {(reply: string) => void} take
   */
  #pose(message, delivery, take) {
    const id = `${this.name}-${this.#questions++}`;
    this.#waiting.set(id, take);
    this.tell({ ...message, question: { id, delivery } });
    return id;
  }

  /**
   * The recorder answers the request, so no server sees it. A content security policy may forbid it.
   * @param {string} id
   */
  #fetchReply(id) {
    try {
      const request = new this.#native.Request();
      request.open("GET", new URL(REQUEST_PATH + id, globalThis.origin).href, false);
      request.send();
      return request.status === 200 ? request.responseText : null;
    } catch {
      return null;
    }
  }
}
