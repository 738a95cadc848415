// What `wasm-tally record` has every page, frame and worker run first.

import { BrowserHost } from "./browser.mjs";
import { install } from "./controls.mjs";
import { thread } from "./dump.mjs";

install((controls) => {
  thread.host = thread.recorder = new BrowserHost(controls);
});
