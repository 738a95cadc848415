// Lets call paths go on from one instance into another. See docs/design.md.

/** @import { Fn, Scope } from "./types.mjs" */
import { PREFIX, native } from "./engine.mjs";
import { F64, I32, hookMaker } from "./hooks.mjs";
import { restless } from "./sleep.mjs";

/** A number and a path must fit into a double together. */
const MAX_INSTANCES = 2 ** 21;
const [makeJoin, makeLeave] = [hookMaker([], [F64]), hookMaker([I32, I32], [])];

let instances = 0;
/** The innermost instance on the stack, or else the last that ran. @type {Scope | undefined} */
let running;
/** The instances that have called another, by their numbers. @type {Map<number, Scope>} */
const callers = new Map();

/**
 * Returns the call path that an instance is on; 0 if it is on none, or does not count them.
 * @param {Scope} scope
 */
export function pathOf({ swapPath }) {
  const path = swapPath?.(0) ?? 0;
  if (path !== 0) swapPath?.(path);
  return path;
}

/**
 * Takes away the path by which `scope` invites its callees, if it does, and returns the link to it.
 * @param {Scope} scope
 */
function takeInvitation(scope) {
  const { swapPath, counters } = scope;
  if (!swapPath || counters.link === undefined) return 0;
  const path = swapPath(0);
  if (path & 1) {
    callers.set(counters.link, scope);
    return counters.link * 2 ** 32 + (path >>> 0);
  }
  if (path !== 0) swapPath(path);
  return 0;
}

/** @param {Scope} scope */
function join(scope) {
  const last = running;
  running = scope;
  let link = last && last !== scope ? takeInvitation(last) : 0;
  // Nothing tells us when a suspended stack goes on.
  for (const { group } of restless) for (const other of group) link ||= takeInvitation(other);
  return link;
}

/**
 * @param {number} number
 * @param {number} path
 */
function leave(number, path) {
  running = callers.get(number);
  running?.swapPath?.(path);
}

/** Call it when no wasm is on the stack, so that dead instances can be freed. */
export function forgetCallers() {
  if (callers.size > 0) callers.clear();
}

/**
 * Installs the hooks of a new instance, and numbers it, if it has a table for them.
 * @param {Scope} scope
 * @param {Record<string, any>} exports
 */
export function installLinks(scope, exports) {
  const [table, setLink] = [exports[`${PREFIX}links`], exports[`${PREFIX}set-link`]];
  if (!(table || setLink) || instances === MAX_INSTANCES) return;
  const hooks = [makeJoin(() => join(scope)), makeLeave((number, path) => leave(number, path))];
  if (hooks.includes(null)) return;
  hooks.forEach((hook, slot) => (table ? native.tableSet.call(table, slot, hook) : setLink(slot, hook)));
  scope.counters.link = instances++;
}

/**
 * Call it before a call into `scope` from inside wasm. What it returns puts the paths back as they are now.
 * @param {Scope} scope
 */
export function savePaths(scope) {
  const [outer, own] = [running, pathOf(scope)];
  const path = outer && outer !== scope ? pathOf(outer) : own;
  if (own === 0 && path === 0) return undefined;
  return () => {
    if (running !== outer) running?.swapPath?.(0);
    running = outer;
    scope.swapPath?.(own);
    outer?.swapPath?.(path);
  };
}

/**
 * A stack that may be suspended outlives its caller, so it starts a call path of its own.
 * @param {Scope} scope
 * @param {Fn} start
 */
export function onNewStack(scope, start) {
  const outer = running;
  const paths = [scope, outer].map((each) => ({ each, path: each?.swapPath?.(0) ?? 0 }));
  try {
    return start();
  } finally {
    running = outer;
    // Only an odd path invites callbacks. Otherwise that of a trap stays, to be listed later.
    for (const { each, path } of paths) if (path & 1) each?.swapPath?.(path);
  }
}
