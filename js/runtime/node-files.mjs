// Patches Node, Deno and Bun, so that a recording knows each module's file.

import { now } from "./clock.mjs";
import { isObject, patch } from "./engine.mjs";
import { noteOrigin, watchResponses } from "./origins.mjs";
import { deno, isBun } from "./platform.mjs";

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
  for (const owner of [fs, deno])
    patch(owner, "readFileSync", (read, self, args) => noter(args[0])(read.apply(self, args)));
  for (const owner of [fs.promises, deno])
    patch(owner, "readFile", async (read, self, args) => noter(args[0])(await read.apply(self, args)));
  // In Node, the first use of `Response` loads its HTTP client.
  if (deno || isBun) watchResponses();
  // `Bun.file` returns a blob with a name.
  for (const name of isBun ? ["arrayBuffer", "bytes"] : [])
    patch(Blob.prototype, name, async (read, self) => noter(self.name)(await read.call(self)));
  patch(fs, "readFile", (read, self, args) => {
    const [done, note] = [args.at(-1), noter(args[0])];
    /** @type {(...results: unknown[]) => unknown} */
    const noting = (...results) => (note(results[1]), done(...results));
    return read.apply(self, typeof done === "function" ? [...args.slice(0, -1), noting] : args);
  });
}
