import { download, start, stop } from "./wasm-tally.mjs";
import { load } from "./guest.js";

onmessage = async ({ data: { url, module } }) => {
  const { exports } = module ? await WebAssembly.instantiate(module) : await load(url);
  start();
  try {
    if (module) exports.divide(0);
    else exports._start();
  } catch {
    // Swallowed, as glue code would.
  }
  postMessage({ dump: stop(), url: download() });
};
