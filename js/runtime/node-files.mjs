// Patches Node, so that a recording knows each module's file.

import { isObject, patch } from "./engine.mjs";
import { noteOrigin } from "./origins.mjs";

/** @param {unknown} file */
function pathOfFile(file) {
  if (typeof file === "string") return process.getBuiltinModule("node:path").resolve(file);
  return file instanceof URL ? file.href : undefined;
}

export function watchFiles() {
  const fs = process.getBuiltinModule("node:fs");
  /** @type {(contents: unknown, file: unknown) => unknown} */
  const note = (contents, file) => (isObject(contents) ? noteOrigin(contents, pathOfFile(file)) : contents);
  patch(fs, "readFileSync", (read, self, args) => note(read.apply(self, args), args[0]));
  patch(fs.promises, "readFile", async (read, self, args) => note(await read.apply(self, args), args[0]));
  patch(fs, "readFile", (read, self, args) => {
    const done = args.at(-1);
    /** @type {(...results: unknown[]) => unknown} */
    const noting = (...results) => (note(results[1], args[0]), done(...results));
    return read.apply(self, typeof done === "function" ? [...args.slice(0, -1), noting] : args);
  });
}
