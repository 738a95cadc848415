// Begins and ends spans. At each end of one, all that are open get what was counted since the last.

/** @import { Counters, Fn, Span } from "./types.mjs" */
import { now } from "./clock.mjs";
import { tallies, thread } from "./dump.mjs";
import { Meter, addChange, readLayout } from "./meter.mjs";
import { awake } from "./sleep.mjs";
import { addSpan, forgetSums, openSpans } from "./span-sums.mjs";
import { addMark } from "./timeline.mjs";

/** Gives the open spans what each instance has counted since this was last called. */
function advance() {
  for (const counters of awake) {
    const { tally, storage } = counters;
    if (!tally?.weights || !storage) {
      for (const span of openSpans) span.isUnread = true;
      continue;
    }
    counters.meter ??= new Meter(
      (tally.layout ??= readLayout(tally.weights, tally.heap)),
      counters.cells,
      storage,
    );
    const change = counters.meter.advance(storage);
    if (change)
      for (const { changes } of openSpans)
        changes.set(counters, addChange(changes.get(counters), change, true));
  }
}

/** Call it before instances are put to sleep. */
export function settleSpans() {
  if (openSpans.length > 0) advance();
}

/**
 * Within a span of the same name, it returns one that is not open, since the outer has its counts.
 * @param {string} label
 */
export function beginSpan(label) {
  const isOutermost = openSpans.every((open) => open.label !== label || open.suspendedAs);
  if (isOutermost) advance();
  /** @type {Span} */
  const span = {
    label,
    changes: new Map(),
    traps: new Map(),
    isUnread: false,
    isShared: false,
    started: now(),
  };
  if (isOutermost) openSpans.push(span);
  return span;
}

/** @param {Span} span */
export function forgetSpan(span) {
  if (openSpans.includes(span)) openSpans.splice(openSpans.indexOf(span), 1);
}

/**
 * @param {Span} span
 * @param {boolean} hasFailed
 */
export function endSpan(span, hasFailed) {
  if (!openSpans.includes(span)) return;
  const ended = now();
  advance();
  forgetSpan(span);
  addSpan(span, ended, hasFailed);
  addMark(hasFailed ? "failed_span" : "span", span.label, span.started, ended);
  // The host saves only what it knows to have changed.
  if (thread.calls === 0 && tallies.size > 0) {
    thread.host?.enter();
    thread.host?.leave();
  }
}

/**
 * Notes that a span goes on while other code runs.
 * @param {Span} span
 * @param {string} family Spans of different families, such as a test and a span in it, are taken to nest.
 */
export function suspendSpan(span, family) {
  if (!openSpans.includes(span)) return;
  span.suspendedAs = family;
  // Those that began within it are a part of it, and any others began while the rest was suspended.
  const others = openSpans
    .slice(0, openSpans.lastIndexOf(span))
    .filter((other) => other.suspendedAs === family);
  for (const other of others) other.isShared = span.isShared = true;
}

/**
 * Calls `work` as a span, which lasts until any promise that it returns has settled.
 * @param {string} label
 * @param {string} family
 * @param {Fn} work
 */
export function inSpan(label, family, work) {
  const span = beginSpan(label);
  /** @type {(error: unknown) => never} */
  const fail = (error) => {
    endSpan(span, true);
    throw error;
  };
  /** @type {Fn} */
  const succeed = (value) => (endSpan(span, false), value);
  let result;
  try {
    result = work();
  } catch (error) {
    fail(error);
  }
  if (typeof result?.then !== "function") return succeed(result);
  suspendSpan(span, family);
  return result.then(succeed, fail);
}

/**
 * @param {Counters} counters
 * @param {string} trap Its JSON fields.
 */
export function addTrapToSpans(counters, trap) {
  for (const { traps } of openSpans) {
    const own = traps.get(counters) ?? new Map();
    traps.set(counters, own.set(trap, (own.get(trap) ?? 0) + 1));
  }
}

/** Forgets those that have ended, and has the others begin again now. */
export function restartSpans() {
  settleSpans();
  forgetSums();
  for (const span of openSpans) Object.assign(span, { changes: new Map(), traps: new Map(), started: now() });
}
