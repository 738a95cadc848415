// Lays a graph out in layers. Nodes are in code order, so only loops lead backwards.

import { largest, sum } from "../common/numbers.mjs";

/** @typedef {{ width: number, height: number, layer: number, x: number, y: number, above: Box[], below: Box[] }} Box */

const GAP = { x: 14, y: 15 };
const SWEEPS = 12;

/**
 * @param {{ width: number, height: number }} size
 * @param {number} layer
 * @returns {Box}
 */
const boxOf = (size, layer) => ({ ...size, layer, x: 0, y: 0, above: [], below: [] });

/**
 * Nodes take even layers. An edge has a box in each layer that it crosses: one holds its label.
 * @param {{ width: number, height: number }[]} sizes
 * @param {{ from: number, to: number, width: number }[]} edges
 */
export function layOut(sizes, edges) {
  /** @type {Box[]} */
  const nodes = [];
  sizes.forEach((size, node) => {
    const earlier = edges.filter(({ from, to }) => to === node && from < to).map(({ from }) => nodes[from].layer);
    nodes.push(boxOf(size, node === 0 ? 0 : 2 + (earlier.length > 0 ? largest(earlier) : nodes[node - 1].layer)));
  });
  const routes = edges.map(({ from, to, width }) => {
    const [top, bottom] = [nodes[from], nodes[to]].sort((a, b) => a.layer - b.layer);
    const between = Array.from({ length: Math.max(bottom.layer - top.layer - 1, 1) }, (_, step) => boxOf({ width: 0, height: 0 }, top.layer + 1 + step));
    const chain = [top, ...between, ...(top.layer < bottom.layer ? [bottom] : [])];
    chain.slice(1).forEach((box, step) => {
      box.above.push(chain[step]);
      chain[step].below.push(box);
    });
    if (top !== nodes[from]) between.reverse();
    Object.assign(between[0], { width, height: 16 });
    return between;
  });

  /** @type {Box[][]} */
  const layers = [];
  for (const box of [...nodes, ...routes.flat()]) (layers[box.layer] ??= []).push(box);
  const filled = layers.filter(Boolean);
  filled.forEach((layer) => spread(layer, () => 0));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const layer of isDown ? filled : [...filled].reverse()) {
      spread(layer, (box) => {
        const near = sweep >= SWEEPS - 4 ? [...box.above, ...box.below] : isDown ? box.above : box.below;
        return near.length > 0 ? sum(near.map(({ x }) => x)) / near.length : box.x;
      });
    }
  }

  const boxes = filled.flat();
  const left = largest(boxes.map(({ x, width }) => width / 2 - x)) + GAP.x;
  let height = GAP.y;
  for (const layer of filled) {
    const tallest = largest(layer.map((box) => box.height));
    for (const box of layer) Object.assign(box, { x: box.x + left, y: height + tallest / 2, height: box.width > 0 ? box.height : tallest });
    height += tallest + GAP.y;
  }
  return { nodes, routes, height, width: largest(boxes.map(({ x, width }) => x + width / 2)) + GAP.x };
}

/**
 * Orders a layer by where its boxes want to be. Those that would overlap move as one group.
 * @param {Box[]} layer
 * @param {(box: Box) => number} wish
 */
function spread(layer, wish) {
  const wishes = layer.map((box) => ({ box, x: wish(box) })).sort((a, b) => a.x - b.x || a.box.x - b.box.x);
  /** @type {{ boxes: Box[], left: number, width: number }[]} */
  const groups = [];
  for (const { box, x } of wishes) {
    let group = { boxes: [box], left: x - box.width / 2, width: box.width + GAP.x };
    for (let last = groups.at(-1); last && last.left + last.width > group.left; last = groups.at(-1)) {
      const boxes = [...last.boxes, ...group.boxes];
      const left = (last.left * last.boxes.length + (group.left - last.width) * group.boxes.length) / boxes.length;
      group = { boxes, left, width: last.width + group.width };
      groups.pop();
    }
    groups.push(group);
  }
  for (const { boxes, left: start } of groups) {
    let left = start;
    for (const box of boxes) {
      box.x = left + box.width / 2;
      left += box.width + GAP.x;
    }
  }
}
