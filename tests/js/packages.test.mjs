// The packages that packaging/build.py makes, installed and used outside the checkout.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { Recording, TICK, assertRecorded } from "./recording.mjs";
import { projectPath, required, succeeded } from "./support.mjs";

const CALL_THRICE = `
  const { instance } = await WebAssembly.instantiate((await import("node:fs")).readFileSync("m.wasm"));
  for (let call = 0; call < 3; call++) instance.exports.tick();`;

test("the packages", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  const made = succeeded(folder.run("python3", ["-B", projectPath("packaging/build.py"), required("WASM_TALLY"), "dist"])).trim().split("\n");
  const named = (pattern) => made.filter((file) => pattern.test(file)).map((file) => folder.path(file));
  const assertProfiles = (binary) => assert.match(folder.run(binary, ["run", "--invoke", "tick", "m.wasm"]).stderr, /1 instruction, 1 entry/);
  folder.write("package.json", "{}");
  const [, asDocumented] = fs.readFileSync(projectPath("docs/installing.md"), "utf8").match(/`(npm install .*?)`/);
  succeeded(folder.run("sh", ["-c", asDocumented], { npm_config_offline: "true", npm_config_audit: "false" }));
  const launcher = folder.path("node_modules/.bin/wasm-tally");

  await t.test("npx records a Node program", () => {
    folder.write("app.mjs", CALL_THRICE);
    succeeded(folder.run("npx", ["--offline", "wasm-tally", "record", "--", "node", "app.mjs"], folder.env));
    assertRecorded(folder, 3);
  });

  await t.test("the launcher passes on a signal, waits for the profile, and ends as the binary does", async () => {
    folder.write("spin.wat", `(module (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1) (data (i32.const 4) "\\01")
      (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) (loop (br 0))))`);
    const child = spawn(launcher, ["run", "--timeout=60s", "spin.wat"], { cwd: folder.root });
    await once(child.stdout, "data");
    child.kill("SIGTERM");
    assert.deepEqual(await once(child, "exit"), [143, null]);
    assert.ok(fs.existsSync(folder.path("spin.tally")));
  });

  await t.test("the npm package exports the runtime, with its types", () => {
    folder.write("typed.mts", `import { start, stop } from "wasm-tally";\nstart();\nexport const dump: string = stop();\n// @ts-expect-error\nstop(1);`);
    succeeded(folder.run(projectPath("node_modules/.bin/tsc"), ["--strict", "--noEmit", "--module", "nodenext", "typed.mts"]));
    folder.instrument("m.wat");
    succeeded(folder.run(folder.engine.program, ["--import", "wasm-tally", "app.mjs"], { WASM_TALLY_DIR: "dumps" }));
    assert.equal(folder.report().totals.entries, 3);
    folder.wasm(TICK);
  });

  await t.test("pip installs the wheel", () => {
    succeeded(folder.run("python3", ["-m", "pip", "install", "--no-index", "--prefix", "python", ...named(/\.whl$/)]));
    assertProfiles(fs.globSync("python/**/bin/wasm-tally", { cwd: folder.root }).map((file) => folder.path(file))[0]);
  });

  await t.test("the archive has the binary where cargo-binstall looks", () => {
    succeeded(folder.run("tar", ["-xf", ...named(/dist\/wasm-tally-/)]));
    assertProfiles(folder.path("wasm-tally"));
  });
});
