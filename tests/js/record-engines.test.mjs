// `record` under Deno, Bun, the drivers of Chromium, and workerd.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { HOT_SPOT_ROUNDS, Recording, TICK, assertRecorded } from "./recording.mjs";
import { DIVIDE, NODE_26, assertCounts, assertInexact, assertSameCounts, exact, installed, method, onPath, projectPath, required, succeeded } from "./support.mjs";

const TOOLS = path.join(installed("tests/js/tools/package.json", "tools"), "node_modules");
const DENO = { name: "Deno", program: path.join(TOOLS, "@deno/linux-x64-glibc/deno"), run: ["run", "-A"] };
const BUN = { name: "Bun", program: required("WASM_TALLY_BUN"), run: [] };
const LIBRARY = projectPath("samples/interpreter.wasm");
const HOT_SPOTS = fs.readFileSync(projectPath("samples/hotspots.wat"), "utf8");
const LAUNCH = JSON.stringify({ executablePath: onPath("chromium"), args: ["--no-sandbox", "--disable-gpu", "--disable-quic"] });

/** A project that has the tools, with m.wasm and the library. None of them reports or looks for anything on the internet. */
class Project extends Recording {
  constructor(t, engine = NODE_26) {
    super(t, engine);
    Object.assign(this.env, {
      DO_NOT_TRACK: "1",
      DENO_NO_UPDATE_CHECK: "1",
      DENO_DIR: this.path("deno"),
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_SEND_ERROR_REPORTS: "false",
      WRANGLER_HIDE_BANNER: "true", // It comes with the check for updates.
      XDG_CONFIG_HOME: this.path("config"),
      TMPDIR: this.root,
    });
    // Wrangler also checks after an error, unless it has done so lately.
    fs.mkdirSync(this.path("update-check"));
    this.write("update-check/wrangler-latest.json", JSON.stringify({ latest: null, lastUpdate: Date.now() }));
    if (engine === NODE_26) fs.symlinkSync(TOOLS, this.path("node_modules"));
    fs.copyFileSync(LIBRARY, this.path("library.wasm"));
    this.wasm(TICK);
  }

  files(files) {
    for (const [name, contents] of Object.entries(files)) this.write(name, contents);
    return this;
  }

  /** Records main.mjs. */
  main(code, flags) {
    this.write("main.mjs", code);
    return this.record([...(this.engine.run ?? []), "main.mjs"], flags);
  }

  assertLibraryRanOnce(name = "library.tally") {
    const counts = ({ totals, functions, ...rest }) => ({ ...rest, totals: withoutTime(totals), functions: functions.map(withoutTime) });
    const withoutTime = ({ index, entries, instructions, backedges, branches, loops }) => ({ index, entries, instructions, backedges, branches, loops });
    assertSameCounts(counts(this.recorded(name)), counts(this.reference(LIBRARY)));
  }
}

const RUN_LIBRARY = `((module) => new WebAssembly.Instance(module, { wasi_snapshot_preview1: { fd_write: () => 0 } }).exports._start())`;
const LOAD = `import fs from "node:fs"; const compile = (name) => new WebAssembly.Module(fs.readFileSync(name + ".wasm"));
  const m = new WebAssembly.Instance(compile("m")).exports;`;

for (const engine of [NODE_26, DENO, BUN]) {
  test(`${engine.name}: the library has the counts that it has under wasmtime`, (t) => {
    const project = new Project(t, engine);
    project.main(`${LOAD} ${RUN_LIBRARY}(compile("library"));`);
    project.assertLibraryRanOnce();
  });
}

for (const engine of [DENO, BUN]) {
  test(`${engine.name}: workers of both kinds, children, and the exit code`, (t) => {
    const project = new Project(t, engine).files({
      "web.mjs": `${LOAD} onmessage = ({ data }) => (m.tick(), postMessage(data));`,
      "node.mjs": `${LOAD} import { parentPort, workerData } from "node:worker_threads"; m.tick(); parentPort.postMessage(workerData);`,
      "child.mjs": `${LOAD} m.tick();`,
      "main.mjs": `${LOAD} import threads, { Worker as NodeWorker } from "node:worker_threads"; import { execFileSync, spawn } from "node:child_process"; import { once } from "node:events";
        const web = new Worker(new URL("web.mjs", import.meta.url), { type: "module" });
        web.postMessage("early");
        console.log((await new Promise((resolve) => (web.onmessage = resolve))).data);
        web.terminate();
        console.log(...(await once(new NodeWorker("./node.mjs", { workerData: "data" }), "message")));
        const args = ${JSON.stringify([...engine.run, "child.mjs"])};
        execFileSync(process.execPath, args);
        await once(spawn(process.execPath, args, { env: { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" } }), "exit");
        execFileSync("${NODE_26.program}", ["child.mjs"]);
        if (globalThis.Deno) await new Deno.Command(process.execPath, { args }).output();
        else await Bun.spawn([process.execPath, ...args]).exited;
        m.tick();
        (globalThis.Deno ?? process).exit(3);`,
    });
    const { status, stdout, stderr } = project.tryToRecord([...engine.run, "main.mjs"]);
    assert.deepEqual([status, stdout], [3, "early\ndata\n"], stderr);
    assertRecorded(project, 7);
  });

  test(`${engine.name}: its test runner, started by a package's script`, (t) => {
    const imported = engine === BUN ? `import { test } from "bun:test";` : `const { test } = Deno;`;
    const code = `${LOAD} ${imported} test("a", () => m.tick()); test("b", async () => m.tick());`;
    const script = `${engine.program} test ${engine === DENO ? "-A" : ""}`;
    const project = new Project(t, engine).files({ "a.test.js": code, "b.test.js": code, "package.json": JSON.stringify({ type: "module", scripts: { check: script } }) });
    project.record([engine === DENO ? "task" : "run", "check"]);
    assertRecorded(project, 4);
  });

  test(`${engine.name}: time`, (t) => {
    const project = new Project(t, engine).wasm(HOT_SPOTS);
    project.main(`${LOAD} for (let i = 0; i < ${HOT_SPOT_ROUNDS / 3}; i++) m.run(20000); process.exit();`);
    const [heavy, light] = ["heavy", "light"].map((name) => method(exact(project.recorded()), name).samples);
    assert.ok(heavy > light && light > 0, `${heavy} and ${light} samples`);
  });
}

test("Deno: imports of wasm, in the main thread and in a worker, among other kinds of module", (t) => {
  const user = `(module (import "./m.wasm" "tick" (func $tick)) (import "./log.ts" "log" (func $log (param i32)))
    (global (export "answer") i32 (i32.const 42)) (func (export "go") (call $tick) (call $log (i32.const 7))))`;
  const project = new Project(t, DENO).wasm(user, "user").files({
    "log.ts": `export enum Kind { A }; export const log = (value: number) => console.log(value);`,
    "data.json": "1",
    // The package is a native addon.
    "old.cjs": `module.exports = require("./data.json") + typeof require(${JSON.stringify(path.join(TOOLS, "@rolldown/binding-linux-x64-gnu"))});`,
    "worker.ts": `import { tick } from "./m.wasm"; tick(); postMessage([import.meta.main, location.pathname.split("/").at(-1), await (await fetch("data.json")).text()].join());`,
    "main.mjs": `import * as user from "./user.wasm"; import data from "./data.json" with { type: "json" }; import old from "./old.cjs";
      user.go(); console.log(Object.keys(user).join(), user.answer, data, old, import.meta.resolve("./m.wasm").endsWith("/m.wasm"));
      new Worker(import.meta.resolve("./worker.ts"), { type: "module" }).onmessage = ({ data, target }) => (console.log(data), target.terminate());`,
  });
  const args = ["run", "-A", "main.mjs"];
  assert.equal(project.record(args).stdout, succeeded(project.run(DENO.program, args, project.env)));
  assertRecorded(project, 2);
});

test("Deno: a trap is placed", (t) => {
  const project = new Project(t, DENO).wasm(`(module (func (export "first")) ${DIVIDE})`);
  project.main(`${LOAD} try { m.divide(0); } catch {}`);
  assertCounts(project.recorded(), "divide", 1, 3);
});

test("Deno: what cannot be counted is a caveat", (t) => {
  const project = new Project(t, DENO).files({ "plain.mjs": `console.log("ran");` });
  const { stdout, stderr } = project.tryToRecord(["run", "--allow-read", "plain.mjs"]);
  assert.equal(stdout, "ran\n");
  assert.match(stderr, /deno ran, but without the recorder.* -A /);
  project.main(`${LOAD} import source library from "./library.wasm"; m.tick(); ${RUN_LIBRARY}(library);`);
  assertInexact(project.recorded(), /library\.wasm ran untouched/);
});

/** Serves the folder at `url`, as long as the script runs. */
const SERVE = `import fs from "node:fs"; import http from "node:http"; import { once } from "node:events";
  const server = http.createServer(({ url }, response) => {
    const type = { js: "text/javascript", wasm: "application/wasm" }[url.split(".")[1]];
    response.writeHead(200, { "content-type": type ?? "text/html" }).end(type ? fs.readFileSync("." + url) : "<body>");
  }).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = "http://127.0.0.1:" + server.address().port;`;
const TICK_IN_PAGE = `(await WebAssembly.instantiateStreaming(fetch("/m.wasm"))).instance.exports.tick()`;
const WEB_WORKER = `const bytes = await (await fetch("/m.wasm")).arrayBuffer(); new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.tick(); postMessage(0);`;
const START_WORKER = `new Promise((resolve) => (new Worker("/worker.js", { type: "module" }).onmessage = () => resolve()))`;

test("Playwright: a suite gives the library's counts and its coverage, with workers and navigation", (t) => {
  const project = new Project(t).files({
    "worker.js": WEB_WORKER,
    "playwright.config.mjs": `export default { workers: 1, timeout: 0, use: { launchOptions: ${LAUNCH} } };`,
    "a.spec.mjs": `import { test } from "@playwright/test"; ${SERVE}
      test("library", async ({ page }) => {
        await page.goto(url);
        await page.evaluate(async () => ${RUN_LIBRARY}(await WebAssembly.compileStreaming(fetch("/library.wasm"))));
      });
      test("pages", async ({ page, context }) => {
        for (const each of [page, page, await context.newPage()]) {
          await each.goto(url);
          await each.evaluate(async () => { ${TICK_IN_PAGE}; await ${START_WORKER}; });
        }
      });
      test("a page that is never navigated", async ({ page }) => {
        await page.setContent("<p>");
        await page.evaluate((bytes) => new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(bytes))).exports.tick(), [...fs.readFileSync("m.wasm")]);
      });`,
  });
  project.record(["node_modules/@playwright/test/cli.js", "test"]);
  project.assertLibraryRanOnce();
  assertRecorded(project, 7, project.profiles().find((name) => name !== "library.tally"));
  const lcov = (profile) => succeeded(project.tally("report", profile, "--format", "lcov"));
  assert.match(lcov("tally/library.tally"), /interpreter\.c[^]*^DA:\d+,[1-9]/m);
  assert.equal(lcov("tally/library.tally"), lcov("wasmtime.tally"));
});

for (const pipe of [false, true]) {
  test(`Puppeteer: over a ${pipe ? "pipe" : "port"}`, (t) => {
    const project = new Project(t).files({ "worker.js": WEB_WORKER });
    project.main(`import puppeteer from "puppeteer-core"; ${SERVE}
      const browser = await puppeteer.launch({ ...${LAUNCH}, pipe: ${pipe}, timeout: 0 });
      for (const page of [...(await browser.pages()), await browser.newPage()]) {
        await page.goto(url, { timeout: 0 });
        await page.evaluate(async () => { ${TICK_IN_PAGE}; await ${START_WORKER}; });
      }
      await browser.close();`);
    assertRecorded(project, 4);
  });
}

test("Playwright: a browser that is killed in the middle of wasm is a caveat", (t) => {
  const project = new Project(t).wasm(`(module (import "m" "begun" (func $begun)) (func (export "spin") (call $begun) (loop (br 0))))`, "spin");
  project.main(`import { chromium } from "playwright-core"; ${SERVE}
    new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("m.wasm"))).exports.tick();
    const page = await (await chromium.launch(${LAUNCH})).newPage();
    await page.goto(url);
    server.on("request", ({ url }) => url === "/begun" && process.exit());
    await page.evaluate(async () => {
      const request = new XMLHttpRequest();
      request.open("GET", "/begun", false);
      // By the time that it has the answer, the recorder has heard that wasm runs.
      const begun = () => (new WebAssembly.Module(bytes), request.send());
      const bytes = await (await fetch("/m.wasm")).arrayBuffer();
      (await WebAssembly.instantiateStreaming(fetch("/spin.wasm"), { m: { begun } })).instance.exports.spin();
    });`);
  assertInexact(project.recorded(), /before it could save/);
});

test("Vitest's browser mode, whose own modules are counted only when they are asked for", (t) => {
  const code = `import { test } from "vitest"; import url from "./m.wasm?url&no-inline";
    test("a", async () => (await WebAssembly.instantiateStreaming(fetch(url))).instance.exports.tick());`;
  const project = new Project(t).files({
    "a.test.js": code,
    "b.test.js": code,
    "vitest.config.mjs": `import { playwright } from "@vitest/browser-playwright";
      export default { cacheDir: "vite", test: { testTimeout: 0, browser: { enabled: true, headless: true, api: { host: "127.0.0.1" }, provider: playwright({ launchOptions: ${LAUNCH} }), instances: [{ browser: "chromium" }] } } };`,
  });
  project.record(["node_modules/vitest/vitest.mjs", "run", "--configLoader=native"]);
  assert.deepEqual(project.profiles(), ["m.tally"]);
  assertRecorded(project, 2);
  project.main(`import { init, parse } from "es-module-lexer"; await init; parse("import 'a'");`, ["--include", "es-module-lexer"]);
});

const DATE = "2026-08-01";
const WORKER = `import m from "./m.wasm"; import library from "./library.wasm"; import { DurableObject } from "cloudflare:workers";
  const { tick } = new WebAssembly.Instance(m).exports;
  export class Counter extends DurableObject { tick() { tick(); } }
  export default { async fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname === "/library") ${RUN_LIBRARY}(library);
    else if (pathname === "/object") await env.COUNTER.get(env.COUNTER.idFromName("a")).tick();
    else if (pathname.startsWith("/tick/")) tick();
    else return new Response(tick(), { status: 500 });
    console.log("own line");
    return new Response(Object.keys(env).join());
  } };`;
const requests = (report) => report.spans.map(({ name, count, failed, instructions }) => [name, count, failed, instructions.total]).sort();

test("Miniflare: the library's counts, and a span for each request", (t) => {
  const project = new Project(t).files({ "worker.mjs": WORKER });
  const { stdout } = project.main(`import { Miniflare, convertV4MiniflareOptions } from "miniflare";
    const options = convertV4MiniflareOptions({ cf: false, compatibilityDate: "${DATE}", durableObjects: { COUNTER: "Counter" },
      modules: [{ type: "ESModule", path: "worker.mjs" }, ...["m.wasm", "library.wasm"].map((path) => ({ type: "CompiledWasm", path }))] });
    const miniflare = new Miniflare(options);
    const get = async (path) => (await miniflare.dispatchFetch("http://localhost" + path)).text();
    for (const path of ["/library", "/tick/secret?key", "/object", "/unknown"]) await get(path);
    await miniflare.setOptions(options);
    console.log(await get("/tick/12345"));
    await miniflare.dispose();`);
  assert.deepEqual(new Set(stdout.split("\n")), new Set(["own line", "COUNTER", ""]));
  assert.deepEqual(project.profiles(), ["library.tally", "m.tally"]);
  project.assertLibraryRanOnce();
  assertRecorded(project, 4);
  assert.deepEqual(requests(project.recorded()), [["GET /*", 1, 1, 1], ["GET /object", 1, 0, 1], ["GET /tick/*", 2, 0, 2]]);
});

test("Miniflare: the targets of an exported table, and a caveat for a module that is a binding", (t) => {
  const table = `(module (table (export "table") funcref (elem $tick)) (func $tick (drop (i32.const 1))) (func (export "go") (call_indirect (i32.const 0))))`;
  const project = new Project(t).wasm(table).files({
    "worker.mjs": `import m from "./m.wasm"; export default { fetch: () => new Response(new WebAssembly.Instance(m).exports.go()) };`,
  });
  const modules = [{ type: "ESModule", path: "worker.mjs" }, { type: "CompiledWasm", path: "m.wasm" }];
  const record = (workers) => project.main(`import { Miniflare, convertV4MiniflareOptions } from "miniflare";
    const miniflare = new Miniflare(convertV4MiniflareOptions({ cf: false, workers: ${JSON.stringify(workers)} }));
    await miniflare.dispatchFetch("http://localhost/");
    process.exit();`);
  record([{ modules }]);
  assertRecorded(project, 1);
  record([{ modules }, { name: "old", script: "addEventListener('fetch', () => {})", wasmBindings: { M: "m.wasm" } }]);
  assertInexact(project.recorded(), /as a binding/);
});

const WRANGLER = JSON.stringify({ name: "app", main: "worker.mjs", compatibility_date: DATE });

test("Wrangler: `dev` until Ctrl-C", (t) => {
  const project = new Project(t).files({ "worker.mjs": WORKER, "wrangler.json": WRANGLER });
  project.main(`import { spawn } from "node:child_process"; import { once } from "node:events";
    const args = ["node_modules/wrangler/bin/wrangler.js", "dev", "--ip", "127.0.0.1", "--port", "0", "--inspector-port", "0"];
    const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", "inherit", "inherit", "ipc"] });
    const { port } = JSON.parse((await once(child, "message"))[0]);
    for (const path of ["/library", "/tick/1"]) await (await fetch("http://127.0.0.1:" + port + path)).text();
    process.kill(-child.pid, "SIGINT");
    await once(child, "exit");`);
  const [library, m] = [/library/, /m\.tally/].map((name) => project.profiles().find((each) => name.test(each)));
  assert.equal(project.profiles().length, 2);
  project.assertLibraryRanOnce(library);
  assertRecorded(project, 1, m);
});

test("the Vitest pool for Workers", (t) => {
  const project = new Project(t).files({
    "worker.mjs": WORKER,
    "wrangler.json": WRANGLER,
    "vitest.config.mjs": `import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
      export default { cacheDir: "vite", plugins: [cloudflareTest({ wrangler: { configPath: "wrangler.json" } })], test: { testTimeout: 0 } };`,
    "a.test.js": `import { test } from "vitest"; import { SELF } from "cloudflare:test"; import m from "./m.wasm";
      test("request", async () => { await SELF.fetch("http://localhost/library"); });
      test("unit", () => new WebAssembly.Instance(m).exports.tick());`,
  });
  project.record(["node_modules/vitest/vitest.mjs", "run", "--configLoader=native"]);
  assert.deepEqual(project.profiles(), ["library.tally", "m.tally"]);
  project.assertLibraryRanOnce();
  assertRecorded(project, 1);
});
