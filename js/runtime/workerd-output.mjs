// Takes the messages of `workerd.mjs` out of workerd's output, and leaves their files in the recording's folder.

/** @import { Readable } from "node:stream" */
/** @import { NodeRecorder } from "./node-recorder.mjs" */
import { MESSAGE_START } from "./workerd-link.mjs";

const NEWLINE = 0x0a;
const UNSAVED = JSON.stringify({ why: "a Worker was ended before it could save its counts" });

/** What reads the rest of each output that is still open. @type {Set<() => void>} */
const drains = new Set();
const drainAll = () => drains.forEach((drain) => drain());

export class WorkerdOutput {
  /** Copied, since tests replace its functions by mocks. */
  #fs = { ...process.getBuiltinModule("node:fs") };
  #folder;
  #recorder;
  /** The line so far. @type {Buffer[]} */
  #pieces = [];
  /** How many stretches each Worker has ended. @type {Record<string, number>} */
  #stretches = {};

  /**
   * @param {string} folder
   * @param {NodeRecorder} recorder
   */
  constructor(folder, recorder) {
    this.#folder = folder;
    this.#recorder = recorder;
  }

  /** @param {Readable} stream */
  filter(stream) {
    const { push, destroy } = stream;
    stream.push = (chunk) => {
      const rest = chunk ? this.#sift(chunk) : Buffer.concat(this.#pieces.splice(0));
      const wantsMore = rest.length === 0 || push.call(stream, rest);
      return chunk ? wantsMore : push.call(stream, null);
    };
    // Miniflare closes the stream before it kills workerd, with whatever is unread.
    const drain = () => {
      const descriptor = Reflect.get(stream, "_handle")?.fd;
      try {
        for (;;) {
          const chunk = Buffer.allocUnsafe(1 << 16);
          const length = this.#fs.readSync(descriptor, chunk);
          if (length === 0) return;
          this.#sift(chunk.subarray(0, length));
        }
      } catch {
        // There is no more for now.
      }
    };
    stream.destroy = (error) => {
      if (drains.delete(drain)) drain();
      if (drains.size === 0) process.off("exit", drainAll);
      return destroy.call(stream, error);
    };
    if (drains.size === 0) process.on("exit", drainAll);
    drains.add(drain);
  }

  /**
   * Returns the whole lines that are the program's.
   * @param {Buffer} chunk
   */
  #sift(chunk) {
    const kept = [];
    for (let end; (end = chunk.indexOf(NEWLINE) + 1) > 0; chunk = chunk.subarray(end)) {
      const line = Buffer.concat([...this.#pieces.splice(0), chunk.subarray(0, end)]);
      if (!(line.includes(MESSAGE_START) && this.#take(line.toString()))) kept.push(line);
    }
    this.#pieces.push(Buffer.from(chunk));
    return Buffer.concat(kept);
  }

  /**
   * Tells whether the line is a message.
   * @param {string} line Plain, or in JSON if the logs are structured.
   */
  #take(line) {
    try {
      const text = line.startsWith("{") ? JSON.parse(line).message : line;
      const [, kind, worker, body] =
        new RegExp(`^${MESSAGE_START}(\\w+) ([\\w-]+) (.*)`, "s").exec(text) ?? [];
      if (!kind) return false;
      const marker = `${this.#folder}/${worker}.missed.json`;
      if (kind === "missed") this.#recorder.miss(body.trim());
      if (kind === "running") this.#fs.writeFileSync(marker, UNSAVED);
      if (kind === "stretch") this.#stretches[worker] = (this.#stretches[worker] ?? 0) + 1;
      if (kind === "dump") {
        this.#fs.writeFileSync(`${this.#folder}/${worker}-${this.#stretches[worker] ?? 0}.dump.json`, body);
        this.#fs.rmSync(marker, { force: true });
      }
    } catch (error) {
      this.#recorder.miss(`a Worker could not save its counts: ${Object(error).code ?? error}`);
    }
    return true;
  }
}
