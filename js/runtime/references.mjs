// Tables, globals, exceptions and promises, through which functions also pass between JS and wasm.

/** @import { Realm } from "./engine.mjs" */
import { isObject, patch, patchConstructor } from "./engine.mjs";
import { STRANGER, isLinked } from "./scopes.mjs";
import { watchSlots } from "./targets.mjs";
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

/** @param {Realm} realm */
export function patchReferences(realm) {
  const unwrap = (/** @type {any} */ value) => wrapped.get(value)?.raw ?? value;
  /** @type {Parameters<typeof patch>[2]} */
  const read = (original, self, args) => toJs(original.apply(self, args), holders.get(self));
  /** @type {Parameters<typeof patch>[2]} */
  const write = (original, self, args) =>
    original.apply(
      self,
      args.map((arg) => toHolder(arg, self)),
    );

  patch(realm.Table.prototype, "get", read);
  patch(realm.Table.prototype, "set", (original, self, args) => {
    const scope = holders.get(self);
    if (!scope || !(args[0] >= 0 && args[0] < self.length)) return write(original, self, args);
    // The new function may be what links the instance to another.
    const values = args.map((arg) => toHolder(arg, self));
    const check = isLinked(scope) ? watchSlots(self, [args[0]], scope) : undefined;
    original.apply(self, values);
    check?.();
  });
  patch(realm.Table.prototype, "grow", write);
  patch(realm.Global.prototype, "valueOf", read);
  patch(realm.Global.prototype, "value", read, "get");
  patch(realm.Global.prototype, "value", write, "set");
  for (const name of ["Table", "Global"]) {
    patchConstructor(realm, name, (original, args, newTarget) => {
      const holder = Reflect.construct(original, args.map(unwrap), newTarget);
      toHolder(args[1], holder);
      return holder;
    });
  }

  patch(Reflect.get(realm.api, "Exception")?.prototype, "getArg", (original, self, args) =>
    toJs(original.apply(self, args), holders.get(args[0])),
  );
  patchConstructor(realm, "Exception", (original, args, newTarget) => {
    const [tag, payload] = args;
    if (Array.isArray(payload)) args[1] = payload.map((value) => toHolder(value, tag));
    return Reflect.construct(original, args, newTarget);
  });

  patch(realm.api, "promising", (original, self, args) => {
    const origin = wrapped.get(args[0]);
    const promising = original.apply(self, args.map(unwrap));
    return origin
      ? resemble(watchPromises(realm, promising, origin.raw, origin.scope), promising)
      : promising;
  });
  patchConstructor(realm, "Suspending", (original, args, newTarget) => {
    const suspending = Reflect.construct(original, args, newTarget);
    suspenders.set(suspending, args[0]);
    return suspending;
  });
}
