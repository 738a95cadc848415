// What `wasm-tally record -- COMMAND` has every process and worker of Node, Deno and Bun load first.

import { reachBun } from "./bun.mjs";
import { install } from "./controls.mjs";
import { isPermitted, reachDeno } from "./deno.mjs";
import { thread } from "./dump.mjs";
import { Children } from "./node-children.mjs";
import { watchFiles } from "./node-files.mjs";
import { NodeRecorder, SETTINGS } from "./node-recorder.mjs";
import { installNodeHost } from "./node.mjs";
import { deno, engineName, hasBuiltinModules, isBun } from "./platform.mjs";
import { watchTests } from "./test-spans.mjs";

const isConfined = deno ? !isPermitted() : process.permission;
const text =
  !isConfined && (process.env[SETTINGS] ?? require("worker_threads").getEnvironmentData?.(SETTINGS));
const settings = typeof text === "string" && JSON.parse(text);
if (isConfined) {
  // `record` itself says so of Deno.
  if (!deno) console.warn("warning: wasm-tally does not record a process under Node's permission model");
} else if (!settings || !require("fs").existsSync(settings.folder)) {
  // A process may outlive the recording, and start others.
} else if (!hasBuiltinModules) {
  const why = `Node ${process.versions.node} ran, and only 20.16 and later can be recorded`;
  require("fs").writeFileSync(`${settings.folder}/${process.pid}.missed.json`, JSON.stringify({ why }));
} else {
  install((controls) => {
    const recorder = (thread.recorder = new NodeRecorder(settings));
    recorder.noteReached(process.pid, engineName);
    const host = installNodeHost(controls);
    watchFiles();
    if (settings.hasTestSpans) watchTests();
    new Children(String(text), recorder).reach();
    if (deno) reachDeno(controls);
    if (isBun) reachBun(() => host.finish());
  });
}
