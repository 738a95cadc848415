// How much a cap on a Node process's addresses, as by `ulimit -v`, leaves.

import { deno } from "./platform.mjs";

/** Returns the bytes that are left, which is `Infinity` without a cap or off Linux. */
export function addressesLeft() {
  // Deno would ask the user for permission.
  if (deno) return Infinity;
  try {
    const { readFileSync } = process.getBuiltinModule("node:fs");
    const cap = /Max address space +(\d+)/.exec(readFileSync("/proc/self/limits", "utf8"));
    const used = cap && /VmSize:\s+(\d+) kB/.exec(readFileSync("/proc/self/status", "utf8"));
    return cap && used ? Number(cap[1]) - 1024 * Number(used[1]) : Infinity;
  } catch {
    return Infinity;
  }
}
