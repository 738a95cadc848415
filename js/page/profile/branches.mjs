// The rows of a call tree, from the top down or from the bottom up. Each finds its children when it is opened.

import { sum } from "../common/numbers.mjs";
import { lineTo } from "../common/stacks.mjs";

/** @typedef {import("../common/stacks.mjs").Frame} CallFrame */
/**
 * @typedef {object} Branch
 * @property {number | null} row null stands for the stacks that were too small to keep
 * @property {number} own
 * @property {number} total
 * @property {(() => Branch[]) | null} children
 */
/** @typedef {{ frame: CallFrame, own: number, total: number }} Reach A caller, and what was spent through it. */

/**
 * @param {CallFrame} frame
 * @returns {Branch[]}
 */
export function calleesOf({ children, total, own }) {
  const rest = total - own - sum(children.map((child) => child.total));
  const branches = children.map((child) => ({ row: child.key, own: child.own, total: child.total, children: child.total > child.own ? () => calleesOf(child) : null }));
  return rest > 0 ? [...branches, { row: null, own: 0, total: rest, children: null }] : branches;
}

/**
 * @param {Reach[]} reaches
 * @param {"own" | "total"} order
 * @returns {Branch[]}
 */
function callersOf(reaches, order) {
  /** @type {Map<number, Reach[]>} */
  const groups = new Map();
  for (const { frame: { parent }, own, total } of reaches) {
    if (!parent || parent.key === null) continue;
    const group = groups.get(parent.key) ?? [];
    group.push({ frame: parent, own, total });
    groups.set(parent.key, group);
  }
  const branches = [...groups].map(([row, group]) => ({
    row,
    own: sum(group.map(({ own }) => own)),
    total: sum(group.map(({ total }) => total)),
    children: group.some(({ frame }) => frame.parent?.parent) ? () => callersOf(group, order) : null,
  }));
  return branches.sort((a, b) => b[order] - a[order] || b.total - a.total);
}

/**
 * Returns a function with its callers, each of which has the part of its cost that came that way.
 * @param {import("./data.mjs").Measure} measure
 * @param {number} row
 * @param {"own" | "total"} order
 * @returns {Branch}
 */
export function withCallers({ tree, costs }, row, order) {
  const { own, total } = costs.get(row) ?? { own: 0, total: 0 };
  const children = () => {
    // A recursive function's total counts once, at its outermost call.
    const isOutermost = (/** @type {CallFrame} */ frame) => lineTo(frame).find(({ key }) => key === row) === frame;
    const reaches = tree.frames.filter(({ key }) => key === row).map((frame) => ({ frame, own: frame.own, total: isOutermost(frame) ? frame.total : 0 }));
    const rest = { row: null, own: own - sum(reaches.map((each) => each.own)), total: total - sum(reaches.map((each) => each.total)), children: null };
    return [...callersOf(reaches, order), ...(rest.own > 0 || rest.total > 0 ? [rest] : [])];
  };
  return { row, own, total, children };
}
