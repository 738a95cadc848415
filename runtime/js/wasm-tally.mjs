// Collects the counters of WebAssembly modules that wasm-tally has instrumented. Load it first:
//
//   node --import ./wasm-tally.mjs app.js     saves wasm-tally-*.dump.json at exit
//   import "./wasm-tally.mjs";                in a page or worker; then start(), stop(), download()
//
// `wasm-tally collect` turns the dumps into a profile.

import { install } from "./controls.mjs";
import { installNodeHost } from "./node.mjs";
import { listenForUncaught } from "./uncaught.mjs";

export const { start, stop, download } = install((controls) => {
  // workerd can look like Node, but has no files, threads or exit.
  const isNode =
    globalThis.process?.versions?.node && globalThis.navigator?.userAgent !== "Cloudflare-Workers";
  if (!isNode) listenForUncaught();
  else if (typeof process.getBuiltinModule === "function") installNodeHost(controls);
  else console.warn("wasm-tally: saving at exit needs Node 20.16 or later");
});
