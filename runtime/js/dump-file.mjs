// The file that one Node thread keeps its dump in.

/** @import { Circumstances } from "./types.mjs" */
import { dumpName, makeDump, tallies, thread } from "./dump.mjs";

export class DumpFile {
  #fs = process.getBuiltinModule("node:fs");
  #folder =
    thread.recorder?.folder ??
    process.getBuiltinModule("node:path").resolve(process.env.WASM_TALLY_DIR || ".");
  #path = `${this.#folder}/${dumpName()}`;
  #exists = false;
  #hasWarned = false;

  /**
   * Replaces the file, unless the thread has had nothing to count.
   * @param {Circumstances} circumstances
   */
  write(circumstances) {
    if (!this.#exists && tallies.size === 0 && !thread.inexact && thread.hiddenStarts === 0) return;
    try {
      this.#fs.mkdirSync(this.#folder, { recursive: true });
      this.#fs.writeFileSync(`${this.#path}.part`, thread.stopped ?? makeDump(circumstances));
      this.#fs.renameSync(`${this.#path}.part`, this.#path);
      this.#exists = true;
    } catch (error) {
      if (!this.#hasWarned) this.#fs.writeSync(2, `wasm-tally: cannot save ${this.#path}: ${error}\n`);
      this.#hasWarned = true;
    }
  }
}
