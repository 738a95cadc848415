import "./wasm-tally.mjs";
import { load } from "./guest.js";

/** Resolves to the worker's dump, and a URL of it. */
function runInWorker(job) {
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  worker.postMessage(job);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = reject;
  });
}

globalThis.app = { load, runInWorker };
