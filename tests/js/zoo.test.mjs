// Published packages from many toolchains, each run through its own glue and then through every command.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Recording } from "./recording.mjs";
import { RUNTIME, installed, projectPath, succeeded } from "./support.mjs";

/**
 * By the name of its driver: the `modules` that it loads, or the script that they are `inlined` in
 * as base64; its `output`; the least number of `threads` that run wasm; and whether its counts `vary`
 * from run to run. One that is large, or inlined in other ways, `isOnlyRecorded`.
 */
const PACKAGES = JSON.parse(fs.readFileSync(projectPath("tests/zoo/packages.json"), "utf8"));
const FORMATS = ["text", "json", "html", "pprof", "firefox", "callgrind", "folded", "dot"];
const BASE64_MODULE = /AGFzbQEAAAA[\w+/]+=*/g;

/** Returns a folder with every package in it, as hard links to the installed files. */
function zooFolder(t) {
  const zoo = installed("tests/zoo/package.json", "zoo");
  const folder = new Recording(t, undefined, zoo);
  if (!fs.existsSync(path.join(zoo, "pypi"))) {
    const flags = ["--no-deps", "--ignore-requires-python", "--target", path.join(zoo, "pypi")];
    succeeded(folder.run("python3", ["-m", "pip", "install", ...flags, "-r", projectPath("tests/zoo/requirements.txt")]));
  }
  succeeded(folder.run("cp", ["-al", path.join(zoo, "node_modules"), path.join(zoo, "pypi"), "."]));
  fs.cpSync(projectPath("tests/zoo/drivers"), folder.path("drivers"), { recursive: true });
  return folder;
}

/** Copies a package's modules to 0.wasm, 1.wasm…, and returns those names and a way to put others in their place. */
function extract(folder, { modules, inlined }) {
  const script = inlined && fs.readFileSync(folder.path(inlined), "utf8");
  const originals = script
    ? script.match(BASE64_MODULE).map((text) => Buffer.from(text, "base64"))
    : modules.map((module) => fs.readFileSync(folder.path(module)));
  const names = originals.map((bytes, number) => (folder.write(`${number}.wasm`, bytes), String(number)));
  const overwrite = (file, contents) => {
    fs.rmSync(folder.path(file));
    folder.write(file, contents);
  };
  const replace = (suffix) => {
    const files = names.map((name) => [`${name}.${suffix}`, `${name}.wasm`].map((file) => folder.path(file)).find(fs.existsSync));
    const contents = files.map((file) => fs.readFileSync(file));
    if (script) overwrite(inlined, script.replace(BASE64_MODULE, () => contents.shift().toString("base64")));
    else modules.forEach((module, number) => overwrite(module, contents[number]));
  };
  return { names, replace };
}

/** What the report on a package's recording must show. */
const NAMED = {
  sqljs: (text) => assert.match(text, /JS > wasm +sqlite3_step\n[^]*JS > wasm +malloc\n|JS > wasm +malloc\n[^]*JS > wasm +sqlite3_step\n/),
  ruby: (text) => assert.match(text, /JS > wasm +rb-eval-string-protect\n/),
  rapier: (text) => assert.match(text, /% +\(compiling: estimated\)/),
};

/** No function of these modules keeps a symbol that LLVM's demangler can read. */
function assertDemangled(folder, names) {
  for (const name of names) {
    const module = fs.readFileSync(folder.path(`${name}.wasm`), "latin1");
    const symbols = [...new Set(module.match(/(orig\$)?_Z[\w$.]{4,}/g))];
    folder.write("symbols.txt", symbols.map((symbol) => symbol.replace("orig$", "")).join("\n") + "\n");
    const read = succeeded(folder.run("sh", ["-c", "llvm-cxxfilt-19 < symbols.txt"])).split("\n");
    const readable = symbols.filter((_, position) => !read[position].startsWith("_Z"));
    if (readable.length === 0) continue;
    // A report lists only what ran, so each symbol names a function that does.
    folder.write("symbols.wat", `(module ${readable.map((symbol) => `(func (@name "${symbol}"))`).join("")}
      (func (export "_start") ${readable.map((_, index) => `(call ${index})`).join("")}))`);
    succeeded(folder.tally("run", "-q", "--counters", "entry", "symbols.wat"));
    const { functions } = JSON.parse(succeeded(folder.tally("report", "symbols.tally", "--format", "json")));
    assert.equal(functions.length, readable.length + 1);
    assert.deepEqual(functions.map((each) => each.name).filter((each) => /^(orig\$)?_Z/.test(each)), []);
  }
}

function tryEveryCommand(folder, name, isExact) {
  const tally = (...args) => succeeded(folder.tally(...args));
  const profile = `${name}.tally`;
  for (const format of FORMATS) {
    tally("report", profile, "--format", format, "-o", "report.out");
    assert.ok(fs.statSync(folder.path("report.out")).size > 0, format);
  }
  const listing = tally("annotate", profile, "--view", "wasm", "--threshold", "1");
  assert.match(listing, /^ +[\d,]+ +0x[0-9a-f]+ +\S/m);
  assert.doesNotMatch(listing, /cannot be listed/);
  assert.match(tally("diff", profile, profile, ...(isExact ? ["--fail-above", "0"] : [])), /Overlap: 100.0%/);
  tally("optimize", `${name}.wasm`, "--profile", profile, "-o", `${name}.optimized.wasm`);
}

for (const [driver, pack] of Object.entries(PACKAGES)) {
  test(`${driver} (${pack.producer})`, (t) => {
    const folder = zooFolder(t);
    const { names, replace } = extract(folder, pack);
    // A pool's thread may really be in wasm when the process exits, and the profile then says so.
    const faults = ({ caveats }) => caveats.filter(({ reason }) => !(pack.threads && /ended while it ran wasm|start function was still running/.test(reason)));
    const exact = (report) => (assert.deepEqual(faults(report), []), report);
    const assertOutput = (env) => {
      // The shell ends once all children have too, since they hold the pipe.
      const output = folder.run("bash", ["-c", `set -o pipefail; "$0" drivers/${driver}.mjs 2> >(cat >&2) | cat`, folder.engine.program], env);
      assert.equal(succeeded(output), pack.output);
    };

    const recording = folder.record([`drivers/${driver}.mjs`]);
    assert.equal(recording.stdout, pack.output);
    assert.doesNotMatch(recording.stderr, /ran untouched|may be missing|is left out/);
    const recorded = folder.profiles().map((name) => exact(folder.recorded(name, "--top", "1")));
    succeeded(folder.tally("report", "tally", "-o", "all.html"));
    succeeded(folder.tally("report", "tally", "--format", "trace", "-o", "trace.json"));
    assertDemangled(folder, names);
    NAMED[driver]?.(succeeded(folder.tally("report", "tally", "--top", "1000")), recorded[0]);
    if (pack.isOnlyRecorded) return;

    for (const name of names) folder.instrument(`${name}.wasm`, `${name}.counted.wasm`);
    replace("counted.wasm");
    assertOutput({ NODE_OPTIONS: `--import ${RUNTIME}`, WASM_TALLY_DIR: "dumps" });
    assert.ok(folder.dumps().length >= (pack.threads ?? 1), `${folder.dumps().length} threads`);

    const ran = names.filter((name) => folder.tally("collect", `${name}.counted.wasm`, "dumps", "-o", `${name}.tally`).status === 0);
    assert.equal(ran.length, pack.inlined ? 3 : names.length);
    for (const name of ran) {
      const { totals, source, caveats } = exact(JSON.parse(succeeded(folder.tally("report", `${name}.tally`, "--format", "json", "--top", "1"))));
      const twin = recorded.find((each) => each.source.sha256 === source.sha256).totals;
      t.diagnostic(`${totals.instructions} instructions in ${folder.dumps().length} threads; recorded, ${twin.instructions}`);
      if (!pack.vary) assert.deepEqual([twin.instructions, twin.entries], [totals.instructions, totals.entries]);
      // Threads race, and so do any amount of work. Random seeds and names change it little.
      else if (!pack.threads) assert.ok(Math.abs(twin.instructions / totals.instructions - 1) < 0.1);
      tryEveryCommand(folder, name, caveats.length === 0);
      const coverage = ["coverage", "lcov"].map((format) => folder.tally("report", `${name}.tally`, "--format", format, "--all-files"));
      for (const output of coverage) {
        if (pack.hasLines) assert.match(succeeded(output), /total|end_of_record/);
        else assert.match(output.stderr, /neither DWARF nor a source map/);
        assert.doesNotMatch(output.stderr, /stale/);
      }
    }

    replace("optimized.wasm");
    assertOutput();

    for (const name of names) folder.instrument(`${name}.wasm`, `${name}.paths.wasm`, ["--allocations"]);
    replace("paths.wasm");
    assertOutput({ NODE_OPTIONS: `--import ${RUNTIME}`, WASM_TALLY_DIR: "paths" });
    for (const name of ran) {
      const { caveats, paths, totals } = folder.report(`${name}.paths.wasm`, ["paths"], ["--top", "1"]);
      t.diagnostic(`${paths.count} paths; allocations: ${JSON.stringify(totals.allocations)}`);
      assert.deepEqual([faults({ caveats }).filter(({ kinds }) => kinds.join() !== "allocations"), paths.cut.paths], [[], 0]);
      for (const format of ["text", "html", "pprof"]) succeeded(folder.tally("report", "js.tally", "--format", format, "-o", "report.out"));
    }
  });
}

test("Emscripten's dynamic loader takes instrumented modules, without the runtime", (t) => {
  const [folder, pack] = [zooFolder(t), PACKAGES["tree-sitter"]];
  const { names, replace } = extract(folder, pack);
  for (const name of names) succeeded(folder.tally("instrument", `${name}.wasm`, "-o", `${name}.counted.wasm`));
  replace("counted.wasm");
  const output = folder.run(folder.engine.program, ["drivers/tree-sitter.mjs"]);
  assert.deepEqual([succeeded(output), output.stderr], [pack.output, ""]);
});
