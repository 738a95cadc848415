// What `wasm-tally record` has each Worker in workerd run first. `miniflare.mjs` puts it there.

import { install } from "./controls.mjs";
import { thread } from "./dump.mjs";
import { WorkerdHost } from "./workerd.mjs";

install((controls) => {
  thread.host = thread.recorder = new WorkerdHost(controls);
});
