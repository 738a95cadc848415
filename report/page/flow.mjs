// A function's control-flow graph, drawn with its counts.

import { html, svg } from "./dom.mjs";
import { layOut } from "./layout.mjs";
import { compact, grouped, hex, largest, percent, sum } from "./numbers.mjs";
import { addressOf, remark } from "./widgets.mjs";

/** @typedef {import("./layout.mjs").Box} Place */

const MAX_BLOCKS = 60;
const LETTER = 6.7;
const TEXT_LINE = 15;
const MAX_LETTERS = 30;

/** @param {import("./data.mjs").Block} block */
const workOf = ([, runs, length]) => runs * length;

/** @param {import("./data.mjs").Block} block */
function blockText([at, runs, length, position, callees]) {
  const calls = callees.length > 0 ? [`calls ${callees[0]}${callees.length > 1 ? ` +${callees.length - 1}` : ""}`] : [];
  const lines = [position ?? hex(at), `${grouped(runs)} × ${length} instr.`, ...calls];
  return lines.map((text) => (text.length > MAX_LETTERS ? `${text.slice(0, MAX_LETTERS - 1)}…` : text));
}

/**
 * @param {Place} from
 * @param {Place[]} between
 * @param {Place} to
 */
function pathOf(from, between, to) {
  const [first, last] = [between[0], between[between.length - 1]];
  const isTurn = from.layer === to.layer;
  /** @type {(node: Place, toward: Place, shift: number) => number[]} */
  const port = (node, toward, shift) => {
    const reach = node.width / 2 - 12;
    const x = node.x + Math.max(-reach, Math.min(reach, (toward.x - node.x) / 3 + shift));
    return [x, node.y + (Math.sign(toward.y - node.y) * node.height) / 2];
  };
  const way = Math.sign(first.y - from.y);
  const through = isTurn
    ? [[first.x - 12, first.y], [first.x + 12, first.y]]
    : between.flatMap(({ x, y, height }) => [[x, y - (way * height) / 2], [x, y + (way * height) / 2]]);
  const points = [port(from, first, isTurn ? -12 : 0), ...through, port(to, last, isTurn ? 12 : 0)];
  const curves = points.slice(1).map(([x, y], step) => {
    const [startX, startY] = points[step];
    return `C${startX},${(startY + y) / 2} ${x},${(startY + y) / 2} ${x},${y}`;
  });
  return `M${points[0]}${curves.join("")}`;
}

/**
 * @param {number} row
 * @param {import("./data.mjs").Details} details
 */
export function flowGraph(row, { blocks, links }) {
  const isWhole = blocks.length <= MAX_BLOCKS;
  const hottest = [...blocks.keys()].filter((block) => isWhole || blocks[block][1] > 0).sort((a, b) => workOf(blocks[b]) - workOf(blocks[a]));
  const shown = hottest.slice(0, MAX_BLOCKS).sort((a, b) => a - b);
  const texts = [["entry"], ...shown.map((block) => blockText(blocks[block])), ["exit"]];
  const nodeOf = new Map(shown.map((block, place) => [block, place + 1]));
  const edges = links.flatMap(([source, target, count, reason]) => {
    const [from, to] = [source === null ? 0 : nodeOf.get(source), target === null ? texts.length - 1 : nodeOf.get(target)];
    const label = `${reason} ${compact(count)}`.trim();
    return from === undefined || to === undefined || !(isWhole || count > 0) ? [] : [{ from, to, count, label, width: label.length * LETTER }];
  });
  const sizes = texts.map((lines) => ({ width: largest(lines.map((text) => text.length)) * LETTER + 18, height: lines.length * TEXT_LINE + 10 }));
  const { nodes, routes, width, height } = layOut(sizes, edges);

  const [mostTaken, mostWork] = [largest(edges.map(({ count }) => count)) || 1, largest(blocks.map(workOf)) || 1];
  const paths = edges.map(({ from, to, count }, edge) =>
    svg("path", { class: count === 0 ? "cold" : to <= from ? "back" : "", d: pathOf(nodes[from], routes[edge], nodes[to]), "stroke-width": 1 + 3 * Math.sqrt(count / mostTaken), "marker-end": "url(#arrow)" }));
  const labels = edges.map(({ label, count }, edge) =>
    svg("text", { class: count === 0 ? "count cold" : "count", x: routes[edge][0].x, y: routes[edge][0].y }, label, svg("title", {}, grouped(count))));
  const boxes = nodes.map(({ x, y, width, height }, node) => {
    const block = blocks[shown[node - 1]];
    const look = block ? { href: addressOf(row, "wasm", hex(block[0])), class: block[1] === 0 && "cold", "--heat": Math.sqrt(workOf(block) / mostWork) } : { "--heat": 0 };
    return svg(block ? "a" : "g", look,
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: block ? 5 : 12 }),
      texts[node].map((text, line) => svg("text", { x, y: y + (line - (texts[node].length - 1) / 2) * TEXT_LINE }, text)));
  });
  const arrow = svg("marker", { id: "arrow", refX: 8, refY: 5, markerWidth: 10, markerHeight: 10, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0,0L9,5L0,10z" }));
  const share = percent(sum(shown.map((block) => workOf(blocks[block]))), sum(blocks.map(workOf)));
  const frame = html("div", { class: "flow", tabindex: 0 }, svg("svg", { width, height, "aria-label": "Control-flow graph" }, arrow, paths, labels, boxes));
  requestAnimationFrame(() => frame.scrollTo({ left: nodes[0].x - frame.clientWidth / 2 }));
  return [!isWhole && remark(`These are the hottest ${shown.length} of ${grouped(blocks.length)} blocks, with ${share} of the instructions. The dot format draws them all.`), frame];
}
