// Stacks as a tree of frames. Stacks can be deeper than JavaScript's own, so nothing here recurses.

import { sum } from "./numbers.mjs";

/**
 * A stack, after its parent. Where small calls were left out, its total is more than its parts.
 * @typedef {[parent: number | null, key: number, total: number, own: number]} StackNode
 */
/**
 * @typedef {object} Frame
 * @property {number | null} key which function it is; null for the root
 * @property {number} position among the nodes
 * @property {number} total
 * @property {number} own
 * @property {Frame | null} parent
 * @property {Frame[]} children the largest first
 */
/** @typedef {{ root: Frame, frames: Frame[] }} Tree */

/**
 * @param {StackNode[]} nodes
 * @returns {Tree}
 */
export function treeOf(nodes) {
  /** @type {Tree} */
  const { root, frames } = { root: { key: null, position: -1, total: 0, own: 0, parent: null, children: [] }, frames: [] };
  for (const [above, key, total, own] of nodes) {
    const parent = above === null ? root : frames[above];
    const frame = { key, position: frames.length, total, own, parent, children: [] };
    frames.push(frame);
    if (total > 0) parent.children.push(frame);
  }
  for (const frame of [root, ...frames]) frame.children.sort((a, b) => b.total - a.total);
  root.total = sum(root.children.map((frame) => frame.total));
  return { root, frames };
}

/**
 * Keeps only the amounts of the stacks that have a wanted function.
 * @param {Tree} tree
 * @param {(key: number) => boolean} isWanted
 */
export function stacksWith({ frames }, isWanted) {
  /** @type {boolean[]} */
  const isWithin = [];
  /** @type {StackNode[]} */
  const nodes = frames.map(({ key, parent, total, own }, position) => {
    const above = parent?.parent ? parent.position : null;
    isWithin[position] = (above !== null && isWithin[above]) || isWanted(Number(key));
    return isWithin[position] ? [above, Number(key), total, own] : [above, Number(key), 0, 0];
  });
  for (const [above, , total] of [...nodes].reverse()) if (above !== null && !isWithin[above]) nodes[above][2] += total;
  return treeOf(nodes);
}

/**
 * Returns the frames from the root down to `frame`.
 * @param {Frame} frame
 */
export function lineTo(frame) {
  const line = [];
  for (let each = /** @type {Frame | null} */ (frame); each; each = each.parent) line.push(each);
  return line.reverse();
}

/**
 * Follows `keys` from `root`, as far as they lead.
 * @param {Frame} root
 * @param {number[]} keys
 */
export function frameAt(root, keys) {
  let frame = root;
  for (const key of keys) {
    const child = frame.children.find((each) => each.key === key);
    if (!child) break;
    frame = child;
  }
  return frame;
}
