// Tells a module that follows its live blocks which JavaScript has called it, so that a leak has a caller.
//
// A stack trace takes microseconds. So each function's first calls get one, and after that ever fewer, each of
// which stands for those that were passed over.

/** @import { Crossing, Scope } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { labelText } from "./timeline.mjs";
import { callerLines } from "./traps.mjs";

/** As `SET_CALLER` in `plan/src/exports.rs` has them. */
const [MAX_CALLERS, SHIFT] = [4095, 12];
const FRAMES = 6;
/** So many calls of a function all get a trace. The share that does is halved each time that the calls double. */
const ALL_TRACED = 512;

/**
 * Picks one call in each `stride` of a function's.
 * @typedef {{ calls: number, stride: number, next: number }} Sampler
 */

/** @type {Map<string, number>} */
const numbers = new Map();

/**
 * Returns how many calls this one stands for, or 0.
 * @param {Sampler} sampler
 */
function weigh(sampler) {
  const call = sampler.calls++;
  if (call >= ALL_TRACED * sampler.stride) sampler.stride *= 2;
  // Which one varies, since calls often come in a pattern.
  if (call % sampler.stride === 0)
    sampler.next = call + Math.floor((((call / sampler.stride) * 0.6180339887) % 1) * sampler.stride);
  return call === sampler.next ? sampler.stride : 0;
}

/** Writes `prepare (sql.js:12)`. @param {string} line A frame as V8 writes it. */
function describe(line) {
  const [, name, path, number] = /^(?:async )?(?:(.*?) \()?(.+):(\d+):\d+\)?$/.exec(line) ?? [];
  if (!path || path.startsWith("node:") || path.startsWith("data:")) return [];
  // The rest of a URL may be private.
  const file = path
    .replace(/[?#].*/s, "")
    .split(/[/\\]/)
    .at(-1);
  return [
    labelText(`${name ?? "(anonymous)"} (${/\.[cm]?[jt]sx?$/.test(file ?? "") ? file : "script"}:${number})`),
  ];
}

/**
 * Returns the number of the stack that is calling, with its weight, or 0.
 * @param {Scope} scope
 * @param {Crossing} crossing
 */
function findCaller({ source }, crossing) {
  const weight = weigh((crossing.sampler ??= { calls: 0, stride: 1, next: 0 }));
  if (weight === 0) return 0;
  const frames = callerLines().flatMap(describe).slice(0, FRAMES).reverse();
  const caller = { frames, id: source.tally?.id ?? "", function: crossing.function, sampled: false };
  const key = JSON.stringify(caller);
  if (!numbers.has(key) && numbers.size < MAX_CALLERS) numbers.set(key, thread.callers.push(caller));
  const number = numbers.get(key);
  if (!number) return 0;
  thread.callers[number - 1].sampled ||= weight > 1;
  return number | (Math.log2(weight) << SHIFT);
}

/**
 * Call it before an outermost call into `scope`. Tells whether any instance wanted to know.
 * @param {Scope} scope
 * @param {Crossing} crossing
 */
export function tellCaller(scope, crossing) {
  let caller;
  for (const { setCaller } of scope.group) setCaller?.((caller ??= findCaller(scope, crossing)));
  return caller !== undefined;
}

/**
 * Call it after that call.
 * @param {Scope} scope
 */
export function forgetCaller({ group }) {
  for (const { setCaller } of group) setCaller?.(0);
}
