// Patches Node, so that a recording knows each module's file.

import { now } from "./clock.mjs";
import { isObject, patch } from "./engine.mjs";
import { noteOrigin } from "./origins.mjs";

/** @param {unknown} file */
function pathOfFile(file) {
  if (typeof file === "string") return process.getBuiltinModule("node:path").resolve(file);
  return file instanceof URL ? file.href : undefined;
}

export function watchFiles() {
  const fs = process.getBuiltinModule("node:fs");
  /** Returns what takes the contents of a `file` that is about to be read. */
  const noter =
    (/** @type {unknown} */ file, started = now()) =>
    (/** @type {unknown} */ contents) =>
      isObject(contents) ? noteOrigin(contents, pathOfFile(file), started) : contents;
  patch(fs, "readFileSync", (read, self, args) => noter(args[0])(read.apply(self, args)));
  patch(fs.promises, "readFile", async (read, self, args) => noter(args[0])(await read.apply(self, args)));
  patch(fs, "readFile", (read, self, args) => {
    const [done, note] = [args.at(-1), noter(args[0])];
    /** @type {(...results: unknown[]) => unknown} */
    const noting = (...results) => (note(results[1]), done(...results));
    return read.apply(self, typeof done === "function" ? [...args.slice(0, -1), noting] : args);
  });
}
