// The file that one Node thread keeps its dump in.

/** @import { Circumstances } from "./types.mjs" */
import { dumpName, hasNews, makeDump, thread } from "./dump.mjs";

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
    if (!this.#exists && !hasNews()) return;
    try {
      if (!thread.recorder) this.#fs.mkdirSync(this.#folder, { recursive: true });
      const draft = `${this.#folder}/${dumpName()}.part`;
      this.#fs.writeFileSync(draft, makeDump(circumstances), { flag: "wx" });
      this.#fs.renameSync(draft, this.#path);
      this.#exists = true;
    } catch (error) {
      if (this.#hasWarned) return;
      this.#hasWarned = true;
      if (thread.recorder)
        thread.recorder.miss(`a thread could not save its counts: ${Object(error).code ?? error}`);
      else this.#fs.writeSync(2, `wasm-tally: cannot save ${this.#path}: ${error}\n`);
    }
  }

  /** Leaves the file as it is, and goes on in another. */
  moveOn() {
    this.#path = `${this.#folder}/${dumpName()}`;
    this.#exists = false;
  }
}
