// Collects the counters of WebAssembly modules that wasm-tally has instrumented. Load it first:
//
//   node --import ./wasm-tally.mjs app.js     saves wasm-tally-*.dump.json at exit
//   import "./wasm-tally.mjs";                in a page or worker; then start(), stop(), download()
//
// `wasm-tally collect` turns the dumps into a profile.

import { install } from "./controls.mjs";
import { installNodeHost } from "./node.mjs";
import { hasBuiltinModules, isNodeLike } from "./platform.mjs";
import { listenForUncaught } from "./uncaught.mjs";

export const { start, stop, span, download } = install((controls) => {
  if (!isNodeLike) listenForUncaught();
  else if (hasBuiltinModules) installNodeHost(controls);
  else console.warn("wasm-tally: saving at exit needs Node 20.16 or later");
});
