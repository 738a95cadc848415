// A script's functions inside real interpreters, against what each interpreter says itself.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Recording } from "./recording.mjs";
import { Server } from "./serving.mjs";
import { CORPUS, installed, projectPath, required, succeeded } from "./support.mjs";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const lineOf = (file, text) => fs.readFileSync(projectPath(`tests/scripts/${file}`), "utf8").split("\n").findIndex((line) => line.includes(text)) + 1;

function scriptFolder(t) {
  const folder = new Recording(t, undefined, installed("tests/scripts/package.json", "scripts"));
  fs.cpSync(projectPath("tests/scripts"), folder.root, { recursive: true });
  return folder;
}

function fetched(folder, name) {
  succeeded(folder.run("python3", [projectPath("bench/corpus/corpus.py"), "fetch", name]));
  return path.join(CORPUS, name);
}

/** Adds up `[frames, calls]`. Recursion may be folded, which keeps the first frame of each function, and the last of all. */
function byStack(entries) {
  const calls = {};
  for (const [frames, count] of entries) {
    const key = `${[...new Set(frames)].join(";")} at ${frames.at(-1)}`;
    calls[key] = (calls[key] ?? 0) + count;
  }
  return calls;
}

const told = (calls) => Object.entries(calls).map(([stack, count]) => [stack.split(";"), count]);

/** Returns the `[frames, amount]` of each stack that ends in a script's function, with only such frames. */
function counted(folder, profile, metric, part = "name") {
  const lines = succeeded(folder.tally("report", profile, "--format", "folded", "--metric", metric)).trim().split("\n");
  const named = (frame) => /^(?<name>.*) \(.*:(?<line>\d+)\)$/.exec(frame)?.groups[part];
  const stacks = lines.map((line) => /^(.*) (\d+)$/.exec(line)).map(([, stack, amount]) => [stack.split(";").map(named), Number(amount)]);
  return stacks.filter(([frames]) => frames.at(-1)).map(([frames, amount]) => [frames.filter(Boolean), amount]);
}

const below = (root, stacks) => stacks.filter(([frames]) => frames.slice(0, -1).includes(root)).map(([frames, count]) => [frames.slice(frames.indexOf(root) + 1), count]);

function assertAddsUp(folder, profile) {
  const report = JSON.parse(succeeded(folder.tally("report", profile, "--format", "json")));
  assert.deepEqual(report.caveats, []);
  const folded = succeeded(folder.tally("report", profile, "--format", "folded", "--metric", "instructions"));
  assert.equal(sum(folded.match(/\d+$/gm).map(Number)), report.totals.instructions);
  return report;
}

function assertPython(folder, profile, calls) {
  const suspends = new Set(Object.keys(calls).filter((stack) => !stack.startsWith("workload")));
  assert.deepEqual([...suspends].sort(), ["Pause.__await__", "numbers", "relay", "step", "task"]);
  const stacks = below("unwatched", counted(folder, profile, "calls"));
  assert.deepEqual(byStack(stacks.map(([frames, count]) => [suspends.has(frames.at(-1)) ? frames.slice(-1) : frames, count])), byStack(told(calls)));
  const report = assertAddsUp(folder, profile);
  const found = report.script_functions.find(({ name }) => name === "distinct");
  assert.deepEqual([path.basename(found.file), found.line, found.calls], ["workload.py", lineOf("workload.py", "def distinct"), 1]);
  return report;
}

for (const version of ["3.12", "3.13", "3.14"]) {
  test(`Pyodide's Python ${version} has the calls and stacks of sys.setprofile`, (t) => {
    const [folder, isLatest] = [scriptFolder(t), version === "3.14"];
    folder.write("main.mjs", `
      import fs from "node:fs";
      import { loadPyodide } from "python${version}";
      const python = await loadPyodide();
      python.FS.writeFile("workload.py", fs.readFileSync("workload.py"));
      console.log(python.runPython("import json, workload as w; w.unwatched(); w.distinct(3000); kept = w.hoard(); json.dumps(w.watched())"));`);
    const { stdout, stderr } = folder.record(["main.mjs"], [isLatest ? "--allocations" : "--paths"]);
    const report = assertPython(folder, "tally/pyodide.asm.tally", JSON.parse(stdout));
    assert.deepEqual(report.interpreters, [{ module: 0, name: `CPython ${version}`, obstacle: null }]);
    // It is not the first, since Pyodide compiles its standard library as it starts.
    assert.match(stderr, /\nFunctions .*\n(.+\n)+.* distinct \(workload\.py:\d+\)\n(.+\n)*\nTime /);
    assert.doesNotMatch(stderr, /no room|-g\b/);
    if (!isLatest) return;
    const { allocations } = report.script_functions.find(({ name }) => name === "hoard");
    assert.ok(allocations.live >= 30e6 && allocations.live < 30.1e6, JSON.stringify(allocations));
  });
}

test("a served component of componentize-py has them too, and its hottest line", async (t) => {
  const folder = scriptFolder(t);
  const tools = fetched(folder, "python-server");
  succeeded(folder.run(path.join(tools, "tools/bin/componentize-py"), ["-d", path.join(tools, "wit"), "-w", "wasi:http/proxy@0.2.12", "componentize", "app", "-o", "app.wasm"]));
  const server = await Server.start(t, folder, ["--paths", "app.wasm"], 600_000);
  const calls = await (await fetch(`http://127.0.0.1:${server.port}/`)).json();
  await server.stop();
  const { script_lines: [line] } = assertPython(folder, "s.tally", calls);
  assert.deepEqual([line.function, line.line, line.source], ["distinct", lineOf("workload.py", "not in seen"), "if -item not in seen:"]);
  assert.match(server.messages, /Time .*\n.*\n.* distinct \(workload\.py:\d+\)\n/);
  assert.match(succeeded(folder.tally("report", "s.tally", "--span", "GET /")), /Functions .*\n.*\n.* 1 +- +distinct \(/);
});

function assertJavaScript(folder, profile, calls) {
  const stacks = counted(folder, profile, "calls").map(([frames, count]) => [frames.slice(1), count]);
  const isOwn = ([frames]) => frames[0] === "workload" && frames.at(-1) === "tick";
  assert.deepEqual(byStack(stacks.filter(isOwn)), byStack(told(calls)));
  const report = assertAddsUp(folder, profile);
  const ticks = (name) => sum(told(calls).filter(([frames]) => frames.at(-2) === name).map(([, count]) => count));
  for (const name of ["fib", "numbers", "relay", "step", "größe", "move", "made29", "method29", "plus", "less"]) {
    assert.equal(report.script_functions.find((each) => each.name === name).calls, ticks(name), name);
  }
  const [{ name, line }] = report.script_functions;
  assert.deepEqual([name, line], ["distinct", lineOf("workload.js", "function distinct")]);
  return report;
}

for (const variant of ["quickjs", "quickjs-ng"]) {
  test(`a stripped ${variant} has the stacks of its errors`, (t) => {
    const folder = scriptFolder(t);
    folder.write("main.mjs", `
      import fs from "node:fs";
      import variant from "@jitl/${variant}-wasmfile-release-sync";
      import { newQuickJSWASMModuleFromVariant } from "quickjs-emscripten-core";
      const context = (await newQuickJSWASMModuleFromVariant(variant)).newContext();
      console.log(context.dump(context.unwrapResult(context.evalCode(fs.readFileSync("workload.js", "utf8"), "workload.js"))));
      context.runtime.executePendingJobs();`);
    const { stdout } = folder.record(["main.mjs"], ["--paths"]);
    const report = assertJavaScript(folder, "tally/emscripten-module.tally", JSON.parse(stdout));
    assert.equal(report.script_functions.find(({ name }) => name === "step").calls, 10);
    assert.ok(counted(folder, "tally", "calls").some(([frames, count]) => frames.join() === "step,leaf" && count === 10));

    const { stderr } = folder.record(["main.mjs"], ["-o", "plain"]);
    assert.match(stderr, /this is QuickJS; add --paths/);
    assert.doesNotMatch(stderr, /-g\b/);
  });
}

test("under run, QuickJS's script is in time with no flag, and in every export, diff and gate", (t) => {
  const folder = scriptFolder(t);
  const wasm = path.join(fetched(folder, "quickjs"), "quickjs.wasm");
  const run = (script, ...flags) => folder.run("sh", ["-c", `"$@" < ${script}`, "sh", required("WASM_TALLY"), "run", ...flags, wasm]);
  for (const flags of [[], ["--sample-by-epochs"]]) {
    const { stderr } = run("workload.js", "-o", "time.tally", ...flags);
    assert.match(stderr, /Time .*\n.*\n.* distinct \(stdin:\d+\)\n/);
    assert.match(stderr, new RegExp(`Script lines .*\n.*\n.* stdin:${lineOf("workload.js", "seen.includes")} in distinct\n`));
  }
  assert.match(folder.tally("report", "time.tally", "--function", "distinct", "--budget", "1").stderr, /take --paths/);

  const report = assertJavaScript(folder, "old.tally", JSON.parse(succeeded(run("workload.js", "--paths", "-o", "old.tally"))));
  for (const format of ["callgrind", "firefox", "trace", "folded"]) {
    assert.match(succeeded(folder.tally("report", "old.tally", "--format", format)), /distinct \(stdin/, format);
  }
  assert.match(succeeded(folder.tally("report", "old.tally", "--library-frames", "all")), /js_array_includes/);
  const [{ instructions }] = report.script_functions;
  const budgets = [0, 1].map((less) => folder.tally("report", "old.tally", "--function", "distinct", "--budget", String(instructions - less)).status);
  assert.deepEqual(budgets, [0, 1]);

  folder.write("more.js", "\n" + fs.readFileSync(folder.path("workload.js"), "utf8").replace("9000", "9900"));
  succeeded(run("more.js", "--paths", "-o", "new.tally"));
  assert.match(succeeded(folder.tally("diff", "old.tally", "new.tally")), /\+2\d\.\d+% +distinct \(stdin\)\n/);
});

test("Lua has the calls and stacks of its hook, through coroutines, errors and tail calls", (t) => {
  const folder = scriptFolder(t);
  folder.write("main.mjs", `
    import fs from "node:fs";
    import { LuaFactory } from "wasmoon";
    const factory = new LuaFactory();
    await factory.mountFile("workload.lua", fs.readFileSync("workload.lua"));
    console.log(JSON.stringify(await (await factory.createEngine()).doFile("workload.lua")));`);
  const { calls, unwatched } = JSON.parse(folder.record(["main.mjs"], ["--paths"]).stdout);
  assert.deepEqual(byStack(below(unwatched, counted(folder, "tally/glue.tally", "calls", "line"))), byStack(told(calls)));
  assertAddsUp(folder, "tally/glue.tally");
});

test("Lua's functions are told apart in a diff, in a gate, and when chunks take each other's place", (t) => {
  const folder = scriptFolder(t);
  const wasm = path.join(fetched(folder, "lua"), "lua.wasm");
  const run = (profile, script, ...flags) => {
    folder.write("main.lua", script);
    succeeded(folder.run("sh", ["-c", `"$@" < main.lua`, "sh", required("WASM_TALLY"), "run", "--paths", "-o", profile, ...flags, wasm]));
  };
  const script = (gap, a, b) => `-- x\n${gap}local function a() for i = 1, ${a} do end end\nlocal function b() for i = 1, ${b} do end end\na() b()`;
  run("old.tally", script("", 10000, 30000));
  run("new.tally", script("\n", 30000, 10000));
  assert.match(succeeded(folder.tally("diff", "old.tally", "new.tally")), /More costly.*\n.*\n.*\+\d{3}\.\d% +function at line 3\b/);
  const gate = (line) => ["--function", `function ([string "-- x"]:${line})`];
  assert.deepEqual([3, 4].map((line) => folder.tally("diff", "old.tally", "new.tally", "--fail-above", "5", ...gate(line)).status), [1, 0]);
  assert.match(folder.tally("annotate", "new.tally", gate(3)[1]).stderr, /is a function of the script/);

  run("cut.tally", script("", 10000, 30000), "--max-paths", "20");
  assert.match(folder.tally("report", "cut.tally", "--budget", "5", ...gate(2)).stderr, /cannot be checked/);

  run("chunks.tally", `for _, name in ipairs { "AAA", "BBB", "BBB" } do load("-- " .. name .. string.rep(" ", 60))() collectgarbage() end`);
  const { script_functions } = JSON.parse(succeeded(folder.tally("report", "chunks.tally", "--format", "json")));
  assert.deepEqual(["AAA", "BBB"].map((name) => script_functions.find(({ file }) => file.includes(`-- ${name}`)).calls), [1, 2]);
});
