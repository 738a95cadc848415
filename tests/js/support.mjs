import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const projectPath = (file) => fileURLToPath(new URL(`../../${file}`, import.meta.url));

export function required(variable) {
  assert.ok(process.env[variable], `set $${variable}; see docs/testing.md`);
  return path.resolve(process.env[variable]);
}

export function onPath(name) {
  const found = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find(fs.existsSync);
  assert.ok(found, `${name} is not on PATH`);
  return found;
}

/** Starts a headless browser that lasts as long as the test `t`. */
export async function launchChromium(t) {
  const browser = await chromium.launch({ executablePath: onPath("chromium"), args: ["--disable-gpu", "--disable-quic"] });
  t.after(() => browser.close());
  return browser;
}

export const NODE_26 = { name: "Node 26", program: required("WASM_TALLY_NODE"), storage: "memory" };
export const NODE_20 = { name: "Node 20", program: required("WASM_TALLY_NODE20"), storage: "globals" };
export const ENGINES = [NODE_26, NODE_20];

export const CORPUS = path.resolve(process.env.WASM_CORPUS ?? path.join(os.homedir(), ".cache/wasm-corpus"));

/** Installs the packages of a project's `package.json` into the corpus's folder `name`, and returns that. */
export function installed(manifestPath, name) {
  const folder = path.join(CORPUS, name);
  const manifest = fs.readFileSync(projectPath(manifestPath), "utf8");
  const stamp = path.join(folder, "installed.json");
  if (!fs.existsSync(stamp) || fs.readFileSync(stamp, "utf8") !== manifest) {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, "package.json"), manifest);
    succeeded(spawnSync("npm", ["install", "--force", "--ignore-scripts", "--prefix", folder], { encoding: "utf8" }));
    fs.writeFileSync(stamp, manifest);
  }
  return folder;
}

export function succeeded(output) {
  assert.equal(output.status, 0, output.stderr);
  return output.stdout;
}

/** The one file that users get. */
export const RUNTIME = path.join(fs.mkdtempSync(path.join(os.tmpdir(), "wasm-tally-js-")), "wasm-tally.mjs");
succeeded(spawnSync(required("WASM_TALLY"), ["js", "-o", RUNTIME], { encoding: "utf8" }));
process.on("exit", () => fs.rmSync(path.dirname(RUNTIME), { recursive: true }));

/** What every script given to `Folder.script` begins with. */
const PRELUDE = `
  import assert from "node:assert/strict";
  import fs from "node:fs";
  import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";
  const bytes = (name = "m") => fs.readFileSync(name + ".wasm");
  const load = (imports, name) => new WebAssembly.Instance(new WebAssembly.Module(bytes(name)), imports).exports;
`;

/** A temporary folder in which programs run, removed when the test ends. */
export class Folder {
  constructor(t, engine = NODE_26, parent = os.tmpdir()) {
    this.engine = engine;
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(parent, "wasm-tally-js-")));
    t.after(() => fs.rmSync(this.root, { recursive: true, force: true }));
  }

  path(file) {
    return path.join(this.root, file);
  }

  write(file, contents) {
    fs.writeFileSync(this.path(file), contents);
  }

  run(program, args, env = {}) {
    const options = { cwd: this.root, encoding: "utf8", maxBuffer: 1 << 30, timeout: 300_000, killSignal: "SIGKILL" };
    const output = spawnSync(program, args, { ...options, env: { ...process.env, ...env } });
    assert.ifError(output.error);
    return output;
  }

  tally(...args) {
    return this.run(required("WASM_TALLY"), args);
  }

  instrument(input, output = "m.wasm", flags = []) {
    succeeded(this.tally("instrument", input, "-o", output, "--storage", this.engine.storage, ...flags));
  }

  /** Makes NAME.wat and an instrumented NAME.wasm. */
  module(wat, name = "m") {
    this.write(`${name}.wat`, wat);
    this.instrument(`${name}.wat`, `${name}.wasm`);
    return this;
  }

  /** Makes a NAME.wasm that counts nothing and bears none of wasm-tally's names. */
  plainModule(wat, name) {
    this.write(`${name}.wat`, wat);
    succeeded(
      this.tally(
        "instrument",
        `${name}.wat`,
        "-o",
        `${name}.wasm`,
        "--counters",
        "none",
        "--storage",
        "globals",
      ),
    );
    const text = fs.readFileSync(this.path(`${name}.wasm`), "latin1");
    this.write(`${name}.wasm`, Buffer.from(text.replaceAll("wasm-tally", "unprofiled"), "latin1"));
    return this;
  }

  /** Runs Node with the runtime loaded. */
  node(args, env = { WASM_TALLY_DIR: "dumps" }) {
    return this.run(this.engine.program, [this.engine.preload ?? "--import", RUNTIME, ...args], env);
  }

  /** Starts a script, and returns its process once that has printed something. */
  async started(code) {
    this.write("main.mjs", PRELUDE + code);
    const args = [this.engine.preload ?? "--import", RUNTIME, "main.mjs"];
    const env = { ...process.env, WASM_TALLY_DIR: "dumps" };
    const child = spawn(this.engine.program, args, { cwd: this.root, env, timeout: 60_000, killSignal: "SIGKILL" });
    await once(child.stdout, "data");
    return child;
  }

  script(code, flags = []) {
    this.write("main.mjs", PRELUDE + code);
    return this.node([...flags, "main.mjs"]);
  }

  /** Runs a script that must succeed, and returns the report on m.wasm. */
  profile(code, flags) {
    succeeded(this.script(code, flags));
    return this.report();
  }

  dumps(folder = "dumps") {
    const names = fs.existsSync(this.path(folder)) ? fs.readdirSync(this.path(folder)) : [];
    return names
      .filter((name) => /^wasm-tally-.+\.dump\.json$/.test(name))
      .map((name) => this.path(`${folder}/${name}`));
  }

  report(module = "m.wasm", dumps = this.dumps(), flags = []) {
    succeeded(this.tally("collect", module, ...dumps, "-o", "js.tally"));
    return JSON.parse(succeeded(this.tally("report", "js.tally", "--format", "json", ...flags)));
  }

  /** Returns the report of `wasm-tally run`, whether or not the guest trapped. */
  reference(...args) {
    this.tally("run", "-q", "--sample-rate=off", "-o", "wasmtime.tally", ...args);
    return exact(JSON.parse(succeeded(this.tally("report", "wasmtime.tally", "--format", "json"))));
  }
}

export function exact(report) {
  assert.equal(report.exact, true, JSON.stringify(report.caveats));
  return report;
}

export function assertInexact(report, reason) {
  assert.equal(report.exact, false);
  assert.match(JSON.stringify(report.caveats), reason);
}

export function assertSameCounts(report, reference) {
  assert.ok(reference.totals.entries > 0);
  assert.deepEqual(exact(report).totals, reference.totals);
  assert.deepEqual(report.functions, reference.functions);
}

export function method(report, name) {
  const found = report.functions.find((candidate) => candidate.name === name);
  assert.ok(found, `${name} is not in the report`);
  return found;
}

/** Asserts that a report is exact, and a function's entries and instructions. */
export function assertCounts(report, name, entries, instructions) {
  const found = method(exact(report), name);
  assert.deepEqual([found.entries, found.instructions], [entries, instructions]);
}

/** Divides by its argument: 6 instructions, or 3 if it traps. */
export const DIVIDE = `(func $divide (export "divide") (param i32) (result i32)
  (i32.eqz (i32.add (i32.div_u (i32.const 1) (local.get 0)) (i32.const 1))))`;

/** Runs m.wasm as a WASI command. */
export const WASI_COMMAND = `
  const { WASI } = await import("node:wasi");
  const wasi = new WASI({ version: "preview1" });
  const { instance } = await WebAssembly.instantiate(bytes(), wasi.getImportObject());
  wasi.start(instance);
`;
