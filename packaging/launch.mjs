#!/usr/bin/env node
// Runs the binary that npm installed for this platform, and ends as that does.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { isatty } from "node:tty";

/** @returns {string} */
function findBinary() {
  const name = `wasm-tally-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/wasm-tally${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`error: the package ${name} is missing; install without --omit=optional or, if there is none for this platform, build wasm-tally with cargo`);
    process.exit(1);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// The binary writes its profile when one of these arrives, so this process must outlast it.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1"])) {
  // A terminal has sent Ctrl-C to both, and a second one would be taken for impatience.
  process.on(signal, () => (signal === "SIGINT" && [0, 1, 2].some(isatty)) || child.kill(signal));
}
child.on("error", (error) => {
  console.error(`error: wasm-tally cannot be started: ${error.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exitCode = code ?? 1;
});
