// Lets go of the counters of instances that are at rest, so that the engine can free the dead ones.
//
// Cells cannot be read once they are freed, and a finalizer runs only when the event loop turns. So
// every few instances, all cells are read and let go. A call into an instance takes hold of them again.

/** @import { Counters, Scope } from "./types.mjs" */
import { releaseLevels } from "./timeline.mjs";

const INSTANCES_IN_A_ROUND = 8;

/** @type {Set<Counters>} */
export const awake = new Set();
let round = 0;
let instances = 0;

/** The instances that JS has called and that have not returned, innermost last. @type {Scope[]} */
export const called = [];
/** Those that may run at any time: for a suspended call, or for code that is not watched. @type {Scope[]} */
export const restless = [];

/**
 * Call it before `scope` may run.
 * @param {Scope} scope
 */
export function wake(scope) {
  if (scope.wokenIn !== round) wakeGroup(scope);
}

/** @param {Scope} scope */
export function wakeGroup({ group }) {
  for (const member of group) {
    member.wokenIn = round;
    if (!member.read) continue;
    Object.assign(member.counters, {
      read: member.read,
      storage: member.storage,
      crossings: member.crossings,
    });
    awake.add(member.counters);
  }
}

/**
 * Call it before an instance is made.
 * @param {() => void} beforeSleep
 */
export function makeRoom(beforeSleep) {
  if (++instances % INSTANCES_IN_A_ROUND !== 0) return;
  beforeSleep();
  releaseLevels();
  const groups = new Set([...called, ...restless].map(({ group }) => group));
  const running = new Set([...groups].flatMap((group) => [...group].map(({ counters }) => counters)));
  for (const counters of awake) {
    if (running.has(counters)) continue;
    counters.cells = cellsOf(counters);
    counters.read = counters.storage = counters.meter = undefined;
    counters.crossings = counters.crossings.filter(({ calls }) => calls > 0);
    awake.delete(counters);
  }
  round++;
}

/** @param {Counters} counters */
export const cellsOf = ({ read, cells }) => read?.() ?? cells;
