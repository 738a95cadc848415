// What `wasm-tally record -- COMMAND` has every Node process and worker load first.

import { install } from "./controls.mjs";
import { thread } from "./dump.mjs";
import { watchFiles, reachChildren } from "./node-reach.mjs";
import { NodeRecorder, SETTINGS } from "./node-recorder.mjs";
import { installNodeHost } from "./node.mjs";

if (typeof process.getBuiltinModule !== "function") {
  console.warn(`warning: wasm-tally needs Node 20.16 or later, so ${process.execPath} is not recorded`);
} else if (process.permission) {
  console.warn("warning: wasm-tally does not record a process under Node's permission model");
} else if (process.env[SETTINGS]) {
  const settings = JSON.parse(process.env[SETTINGS]);
  // A process may outlive the recording, and start others.
  if (process.getBuiltinModule("node:fs").existsSync(settings.folder)) {
    install((controls) => {
      thread.recorder = new NodeRecorder(settings);
      installNodeHost(controls);
      watchFiles();
      reachChildren(settings.option);
    });
  }
}
