// Patches the `WebAssembly` of each realm. All of a thread's realms count into one dump.

import { patchCompilation } from "./compile.mjs";
import { thread } from "./dump.mjs";
import { isObject, patch, realmOf } from "./engine.mjs";
import { patchInstantiation } from "./instantiate.mjs";
import { patchReferences } from "./references.mjs";

/** The `Instance.prototype` of each realm that is patched, and the contexts that have been seen. */
const patched = new WeakSet();

/** The global objects of the last few contexts. @type {WeakRef<object>[]} */
export const recentContexts = [];
const RECENT = 8;

/** @param {Parameters<typeof realmOf>[0]} globals */
export function patchRealm(globals) {
  // A sandbox may be given a copy or a proxy of another realm's `WebAssembly`.
  const { prototype } = globals.WebAssembly.Instance;
  if (patched.has(prototype)) return;
  patched.add(prototype);
  const realm = realmOf(globals);
  patchCompilation(realm);
  patchInstantiation(realm);
  patchReferences(realm);
}

/** Jest and vitest's vm pools run tests in Node's contexts. */
export function reachContexts() {
  const vm = process.getBuiltinModule("node:vm");
  const { runInContext } = vm.Script.prototype;
  /** @type {import("node:vm").Script | undefined} */
  let script;
  /** @param {any} context */
  const reach = (context) => {
    if (!isObject(context) || patched.has(context) || !vm.isContext(context)) return context;
    patched.add(context);
    // A context may have been given other values for these names.
    script ??= new vm.Script(`({
      WebAssembly: typeof WebAssembly === "object" && WebAssembly,
      Promise: (async () => {})().constructor,
      Object: {}.constructor,
      global: this,
    })`);
    let globals;
    try {
      globals = runInContext.call(script, context);
    } catch {
      return context; // Its own code cannot get at `WebAssembly` either.
    }
    if (thread.seekRunner && recentContexts.push(new WeakRef(globals.global)) > RECENT)
      recentContexts.shift();
    const isReal = globals.WebAssembly?.Instance?.prototype?.[Symbol.toStringTag] === "WebAssembly.Instance";
    if (isReal) patchRealm(globals);
    return context;
  };
  patch(vm, "createContext", (create, self, args) => reach(create.apply(self, args)));
  // `runInNewContext` makes its context without the function above, and then comes here.
  patch(vm.Script.prototype, "runInContext", (run, self, args) => (reach(args[0]), run.apply(self, args)));
  process.getBuiltinModule("node:module").syncBuiltinESMExports();
}
