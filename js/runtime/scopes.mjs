// The instances whose calls are watched, and which of them can call each other with no JS in between.

/** @import { Crossing, Scope, Source } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { restless, wakeGroup } from "./sleep.mjs";

let scopes = 0;

/** @param {Source} source */
export function newScope(source) {
  /** @type {Crossing[]} */
  const crossings = [];
  const counters = { id: scopes++, cells: "[]", baseline: "[]", traps: new Map(), crossings };
  /** @type {Scope} */
  const scope = { source, crossings, counters, group: new Set(), settledIn: -1 };
  scope.group.add(scope);
  return scope;
}

/** Stands for every instance that is not watched. It is in many groups, and joins no two. */
export const STRANGER = newScope({ isInstrumented: false });

/** @param {Scope} scope */
export const isLinked = (scope) => scope.group.size > 1;

/**
 * Records that code of `caller` can now reach functions of `callee`.
 * @param {Scope} caller
 * @param {Scope} callee
 */
export function link(caller, callee) {
  if (caller === callee) return;
  caller.counters.callsOthers = true;
  if (!callee.source.isInstrumented) caller.counters.callsUncounted = true;
  if (callee === STRANGER) {
    caller.group.add(STRANGER);
  } else if (caller === STRANGER) {
    thread.isExposed = true;
    if (!callee.isExposed) restless.push(callee);
    callee.isExposed = true;
    callee.group.add(STRANGER);
    wakeGroup(callee);
  } else if (caller.group !== callee.group) {
    const [smaller, larger] = [caller.group, callee.group].sort((a, b) => a.size - b.size);
    for (const member of smaller) {
      larger.add(member);
      if (member !== STRANGER) member.group = larger;
    }
    wakeGroup(caller);
  }
}
