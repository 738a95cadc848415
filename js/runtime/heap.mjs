// Gives an instance that follows its live blocks what that needs from its host.

/** @import { Scope } from "./types.mjs" */
import { commonTime } from "./clock.mjs";
import { thread } from "./dump.mjs";
import { PREFIX, native } from "./engine.mjs";
import { F64, hookMaker } from "./hooks.mjs";
import { processId } from "./platform.mjs";

const makeClock = hookMaker([], [F64]);

/**
 * @param {Scope} scope
 * @param {Record<string, any>} exports
 */
export function installHeapHooks(scope, exports) {
  const [table, setClock] = [exports[`${PREFIX}clock`], exports[`${PREFIX}set-clock`]];
  if (table || setClock) {
    thread.process = processId;
    const clock = makeClock(() => commonTime());
    if (table) native.tableSet.call(table, 0, clock);
    else setClock(0, clock);
  }
  scope.setCaller = thread.recorder && exports[`${PREFIX}set-caller`];
  if (scope.setCaller) thread.wantsCallers = true;
}
