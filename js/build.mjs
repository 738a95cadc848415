// Bundles `runtime/` and `page/` into `dist/`. With --check, it fails if `dist/` is out of date.

import fs from "node:fs";
import { rolldown } from "rolldown";

/** @type {Record<string, string>} Each bundle's entry. A `.js` file is a script, which any context can run. */
const ENTRIES = {
  "wasm-tally.mjs": "runtime/wasm-tally.mjs",
  "record-node.js": "runtime/record-node.mjs",
  "record-browser.js": "runtime/record-browser.mjs",
  "record-workerd.js": "runtime/record-workerd.mjs",
  "profile.mjs": "page/profile/main.mjs",
  "diff.mjs": "page/diff/main.mjs",
};

process.chdir(import.meta.dirname);
for (const [name, input] of Object.entries(ENTRIES)) {
  const isScript = name.endsWith(".js");
  // The entry's opening comment says how to use the whole.
  const usage = fs.readFileSync(input, "utf8").split(/\r?\n\r?\n/)[0];
  const bundle = await rolldown({ input, platform: "neutral", external: ["fs", "worker_threads"] });
  const { output } = await bundle.generate({
    format: isScript ? "iife" : "esm",
    strict: true,
    comments: false,
    polyfillRequire: false,
  });
  // `node --jitless` has no `WebAssembly`.
  const code = isScript
    ? `if (typeof WebAssembly === "object") (() => {\n${output[0].code}})();\n`
    : output[0].code;
  const text = `${usage}\n// Generated from js/${input} by \`npm run build\`.\n\n${code}`;
  if (!process.argv.includes("--check")) fs.writeFileSync(`dist/${name}`, text);
  else if (fs.readFileSync(`dist/${name}`, "utf8") !== text)
    throw new Error(`js/dist/${name} is out of date; run \`npm run build\``);
}
