// Prints the nanoseconds of a call from JavaScript into wasm, and of one back: the least of many short rounds.
//
//   node crossings.mjs MODULE

import fs from "node:fs";

const CALLS = 600_000;
const ROUNDS = 60;

// Real programs have many of each, so no wrapper is ever the only one of its kind.
/** @type {Record<string, (a: number, b: number) => number>} */
const js = { first: (a) => a, second: (_, b) => b };
const module = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const { first, second, callOut } = /** @type {Record<string, Function>} */ (
  new WebAssembly.Instance(module, { js }).exports
);

function callIn() {
  for (let turn = 0; turn < CALLS / 2; turn++) second(first(turn, 1), 2);
}

/** @param {() => void} work */
function least(work) {
  const once = () => {
    const before = performance.now();
    work();
    return ((performance.now() - before) * 1e6) / CALLS;
  };
  return Math.min(...Array.from({ length: ROUNDS }, once));
}

console.log(
  least(callIn),
  least(() => callOut(CALLS / 2)),
);
