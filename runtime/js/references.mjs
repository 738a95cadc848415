// Tables, globals, exceptions and promises, through which functions also pass between JS and wasm.

import { isObject, native, patch, patchConstructor } from "./engine.mjs";
import { STRANGER } from "./traps.mjs";
import {
  holders,
  isWasmFunction,
  resemble,
  suspenders,
  toJs,
  toWasm,
  watchPromises,
  wrapped,
} from "./wrappers.mjs";

/**
 * Like `toWasm`, for a value that goes into a table or global.
 * @param {any} value
 * @param {object} holder
 */
function toHolder(value, holder) {
  if (typeof value !== "function" || !isObject(holder)) return value;
  const scope = holders.get(holder) ?? wrapped.get(value)?.scope ?? (isWasmFunction(value) && STRANGER);
  if (!scope) return value;
  holders.set(holder, scope);
  return toWasm(value, scope);
}

export function patchReferences() {
  const unwrap = (/** @type {any} */ value) => wrapped.get(value)?.raw ?? value;
  /** @type {Parameters<typeof patch>[2]} */
  const read = (original, self, args) => toJs(original.apply(self, args), holders.get(self));
  /** @type {Parameters<typeof patch>[2]} */
  const write = (original, self, args) =>
    original.apply(
      self,
      args.map((arg) => toHolder(arg, self)),
    );

  patch(native.Table.prototype, "get", read);
  patch(native.Table.prototype, "set", write);
  patch(native.Table.prototype, "grow", write);
  patch(native.Global.prototype, "valueOf", read);
  patch(native.Global.prototype, "value", read, "get");
  patch(native.Global.prototype, "value", write, "set");
  for (const name of ["Table", "Global"]) {
    patchConstructor(name, (original, args, newTarget) => {
      const holder = Reflect.construct(original, args.map(unwrap), newTarget);
      toHolder(args[1], holder);
      return holder;
    });
  }

  patch(Reflect.get(WebAssembly, "Exception")?.prototype, "getArg", (original, self, args) =>
    toJs(original.apply(self, args), holders.get(args[0])),
  );
  patchConstructor("Exception", (original, args, newTarget) => {
    const [tag, payload] = args;
    if (Array.isArray(payload)) args[1] = payload.map((value) => toHolder(value, tag));
    return Reflect.construct(original, args, newTarget);
  });

  patch(WebAssembly, "promising", (original, self, args) => {
    const origin = wrapped.get(args[0]);
    const promising = original.apply(self, args.map(unwrap));
    return origin ? resemble(watchPromises(promising, origin.raw, origin.scope), promising) : promising;
  });
  patchConstructor("Suspending", (original, args, newTarget) => {
    const suspending = Reflect.construct(original, args, newTarget);
    suspenders.set(suspending, args[0]);
    return suspending;
  });
}
