// Cuts a large flow graph down to its hot path. Each other block joins a fold under the block that leads to it.

import { sum } from "../common/numbers.mjs";

/**
 * @typedef {object} FlowNode
 * @property {"entry" | "exit" | "block" | "fold" | "jump"} kind
 * @property {number[]} blocks for a jump, the one that it goes to
 * @property {number} order nodes are laid out in that of the code
 */
/** @typedef {{ from: number, to: number, count: number, share: number | null, label: string, isBack: boolean }} FlowEdge */

/** A function with no more blocks is drawn whole. */
const FEW_BLOCKS = 24;
/** A way out of a fold with less of its runs is not drawn. */
const LEAST_WAY_OUT = 0.2;
/** In a large function, a block with more ways in gets a short jump in place of each long edge. */
const MOST_WAYS_IN = 3;

/** @param {import("../profile/data.mjs").Block} block */
export const workOf = ([, runs, length]) => runs * length;

/**
 * Returns those of some blocks that ran the most instructions, and then those that never ran.
 * @param {import("../profile/data.mjs").Block[]} blocks
 * @param {number[]} among
 * @param {number} count
 */
export const hottestBlocks = (blocks, among, count) => [...among].sort((a, b) => workOf(blocks[b]) - workOf(blocks[a]) || blocks[b][1] - blocks[a][1] || a - b).slice(0, count);

/**
 * Returns, for each block that is not shown, the shown one from which it is mostly reached, or -1 for the entry.
 * @param {import("../profile/data.mjs").Details} details
 * @param {Set<number>} shown
 */
function ownersOf({ blocks, links }, shown) {
  /** @type {Map<number, { from: number, count: number }>} */
  const mainWayIn = new Map();
  for (const [from, to, count] of links) {
    if (from !== null && to !== null && from < to && count > (mainWayIn.get(to)?.count ?? -1)) mainWayIn.set(to, { from, count });
  }
  /** @type {number[]} */
  const owners = [];
  blocks.forEach((_, block) => owners.push(shown.has(block) ? block : (owners[mainWayIn.get(block)?.from ?? -1] ?? -1)));
  return owners;
}

/**
 * @param {import("../profile/data.mjs").Details} details
 * @param {number} budget how many of the hottest blocks to show
 * @param {number[]} opened further blocks to show
 * @returns {{ nodes: FlowNode[], edges: FlowEdge[] }}
 */
export function foldGraph(details, budget, opened) {
  const { blocks, links } = details;
  const [all, isSmall] = [[...blocks.keys()], blocks.length <= FEW_BLOCKS];
  const shown = new Set(isSmall ? all : [...hottestBlocks(blocks, all.filter((block) => !opened.includes(block)), budget), ...opened]);

  /** @type {FlowNode[]} */
  const [entry, exit] = [{ kind: "entry", blocks: [], order: -1 }, { kind: "exit", blocks: [], order: blocks.length }];
  /** @type {Map<string, FlowNode>} */
  const groups = new Map();
  const nodeOf = ownersOf(details, shown).map((owner, block) => {
    const kind = shown.has(block) ? "block" : "fold";
    const node = groups.get(kind + owner) ?? { kind, blocks: [], order: block };
    node.blocks.push(block);
    groups.set(kind + owner, node);
    return node;
  });

  /** @type {Map<FlowNode, Map<FlowNode, { count: number, labels: Set<string>, isBack: boolean }>>} */
  const ways = new Map();
  for (const [source, target, count, label] of links) {
    const [from, to] = [source === null ? entry : nodeOf[source], target === null ? exit : nodeOf[target]];
    if (from === to && from.kind === "fold") continue;
    const out = ways.get(from) ?? new Map();
    const way = out.get(to) ?? { count: 0, labels: new Set(), isBack: source !== null && target !== null && target <= source };
    way.count += count;
    way.labels.add(label);
    ways.set(from, out.set(to, way));
  }

  const drawn = [...ways].flatMap(([from, out]) => {
    const runs = sum([...out.values()].map(({ count }) => count));
    return [...out].map(([to, { count, labels, isBack }]) => {
      const isChoice = from.kind === "block" && out.size > 1;
      const label = !isChoice ? "" : labels.size > 1 ? `to ${labels.size} places` : [...labels][0];
      const isDrawn = from.kind !== "fold" || (count > 0 && count >= runs * LEAST_WAY_OUT);
      return isDrawn ? [{ from, to, count, share: isChoice && runs > 0 ? count / runs : null, label, isBack }] : [];
    }).flat();
  });

  const nodes = [entry, ...groups.values(), exit];
  for (const hub of isSmall ? [] : [...nodes]) {
    const waysIn = drawn.filter(({ from, to }) => to === hub && from !== hub).sort((a, b) => Number(a.isBack) - Number(b.isBack) || b.count - a.count);
    for (const edge of waysIn.length > MOST_WAYS_IN ? waysIn.slice(1) : []) {
      nodes.push((edge.to = { kind: "jump", blocks: hub.blocks.slice(0, 1), order: edge.from.order + 0.5 }));
    }
  }
  const linked = nodes.filter((node) => node.kind !== "exit" || drawn.some(({ to }) => to === node)).sort((a, b) => a.order - b.order);
  return { nodes: linked, edges: drawn.map((edge) => ({ ...edge, from: linked.indexOf(edge.from), to: linked.indexOf(edge.to) })) };
}
