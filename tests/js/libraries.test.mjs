// Real programs, each with its own glue and an instrumented .wasm dropped in.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { CORPUS, Folder, NODE_20, NODE_26, exact, installed, onPath, projectPath, succeeded } from "./support.mjs";

/** Puts a copy of the libraries into `folder`, and returns the folder of their inputs. */
function copyLibraries(folder) {
  const cache = installed("bench/corpus/node/package.json", "node");
  fs.cpSync(path.join(cache, "node_modules"), folder.path("node_modules"), { recursive: true });
  fs.copyFileSync(projectPath("bench/corpus/node/run.mjs"), folder.path("run.mjs"));
  succeeded(
    folder.run("python3", ["-B", "-c", "import corpus; corpus.inputs()"], {
      PYTHONPATH: projectPath("bench/corpus"),
    }),
  );
  return path.join(CORPUS, "inputs");
}

function assertDropsIn(t, folder, wasm, args) {
  const timed = (run) => {
    const begin = performance.now();
    return [succeeded(run()), ((performance.now() - begin) / 1000).toFixed(2)];
  };
  const [expected, before] = timed(() => folder.run(folder.engine.program, args));
  fs.renameSync(folder.path(wasm), folder.path("original.wasm"));
  folder.instrument("original.wasm", wasm);
  const [output, after] = timed(() => folder.node(args));
  assert.match(expected, /\w/);
  assert.equal(output, expected);

  const { totals } = exact(folder.report(wasm, folder.dumps(), ["--top", "1"]));
  assert.ok(totals.instructions > 1e6);
  t.diagnostic(`${totals.instructions} instructions; ${before} s plain, ${after} s instrumented`);
}

for (const [name, wasm, engine] of [
  ["sqljs", "sql.js/dist/sql-wasm.wasm", NODE_26],
  ["sqljs", "sql.js/dist/sql-wasm.wasm", NODE_20],
  ["swc", "@swc/wasm/wasm_bg.wasm", NODE_26],
  ["oxc", "@oxc-parser/binding-wasm32-wasi/parser.wasm32-wasi.wasm", NODE_26],
  ["pandoc", "pandoc-wasm/src/pandoc.wasm", NODE_26],
]) {
  test(`${name} under ${engine.name}`, (t) => {
    const folder = new Folder(t, engine);
    assertDropsIn(t, folder, `node_modules/${wasm}`, ["run.mjs", name, copyLibraries(folder)]);
  });
}

test("a Dart program", (t) => {
  const folder = new Folder(t);
  succeeded(
    folder.run(onPath("dart"), [
      "compile",
      "wasm",
      projectPath("bench/corpus/inputs/bench.dart"),
      "-o",
      "bench.wasm",
    ]),
  );
  folder.write(
    "main.mjs",
    `import { readFileSync } from "node:fs";
     import { compile } from "./bench.mjs";
     (await (await compile(readFileSync("bench.wasm"))).instantiate({})).invokeMain();`,
  );
  assertDropsIn(t, folder, "bench.wasm", ["main.mjs"]);
});
