// Runs a WASI program for each line of input, and answers with its seconds, its exit code and when it began.
import { closeSync, openSync, readFileSync } from "node:fs";
import { devNull } from "node:os";
import { createInterface } from "node:readline";
import { WASI } from "node:wasi";

/** @typedef {{module: string, args: string[], folders: [string, string][], stdin: string | null, stdout: string}} Run */

/** A module that is kept also keeps the optimised code of its earlier runs. @type {Map<string, WebAssembly.Module>} */
const modules = new Map();

/** `(module (import "" "" (func (param funcref funcref) (result i32))) (export "" (func 0)))` */
const WRAPPER = Buffer.from("0061736d0100000001070160027070017f02050100000000070401000000", "hex");
/** The hook that counters in an exported table need. A table takes only wasm functions. */
const isSame = new WebAssembly.Instance(new WebAssembly.Module(WRAPPER), { "": { "": compare } }).exports[""];

/**
 * No table is changed here, so the answer holds for good.
 * @param {unknown} a
 * @param {unknown} b
 */
function compare(a, b) {
  return a === b ? 2 : 0;
}

/**
 * @param {Run} request
 * @returns {[seconds: number, exit: number, began: number]}
 */
function run(request) {
  const module = modules.get(request.module) ?? new WebAssembly.Module(readFileSync(request.module));
  modules.set(request.module, module);
  const streams = {
    stdin: openSync(request.stdin ?? devNull, "r"),
    stdout: openSync(request.stdout, "w"),
    stderr: openSync(devNull, "w"),
  };
  const preopens = Object.fromEntries(request.folders.map(([host, guest]) => [guest, host]));
  const wasi = new WASI({ version: "preview1", args: request.args, preopens, ...streams });
  const instance = new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi.wasiImport });
  const setHook = instance.exports["wasm-tally:set-hook"];
  if (typeof setHook === "function") setHook(0, isSame);
  const [began, started] = [Date.now(), process.threadCpuUsage()];
  const exit = wasi.start(instance);
  const { user, system } = process.threadCpuUsage(started);
  Object.values(streams).forEach((stream) => closeSync(stream));
  return [(user + system) / 1e6, exit, began];
}

for await (const line of createInterface(process.stdin)) {
  console.log(JSON.stringify(run(JSON.parse(line))));
}
