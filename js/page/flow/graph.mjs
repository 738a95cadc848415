// A function's control-flow graph, drawn with its counts.

import { addressWith, chosen, chosenList } from "../common/address.mjs";
import { html, svg } from "../common/dom.mjs";
import { shortened } from "../common/names.mjs";
import { compact, grouped, hex, largest, percent, sum } from "../common/numbers.mjs";
import { foldGraph, hottestBlocks, workOf } from "./fold.mjs";
import { layOut } from "./layout.mjs";
import { viewport } from "./viewport.mjs";

/** @typedef {import("./layout.mjs").Box} Place */

const BLOCKS = { first: 16, most: 256, unfolded: 6 };
const LETTER = 6.7;
const TEXT_LINE = 15;
const MAX_LETTERS = 26;
/** A branch mostly goes the way that has this much of its runs. */
const MOSTLY = 0.6;

/**
 * @param {import("./fold.mjs").FlowNode} node
 * @param {import("../profile/data.mjs").Block[]} blocks
 */
function nodeText({ kind, blocks: members }, blocks) {
  if (members.length === 0) return [kind === "jump" ? "exit" : kind];
  const [at, runs, length, position, callees] = blocks[members[0]];
  const work = sum(members.map((block) => workOf(blocks[block])));
  const calls = callees.length > 0 ? [`calls ${shortened(callees[0], MAX_LETTERS)}${callees.length > 1 ? ` +${callees.length - 1}` : ""}`] : [];
  const name = shortened(position ?? hex(at), MAX_LETTERS);
  return {
    jump: () => [`see ${name}`],
    fold: () => [`+ ${grouped(members.length)} ${members.length > 1 ? "blocks" : "block"}`, work > 0 ? `${compact(work)} instr.` : runs > 0 ? "no instr." : "never ran"],
    block: () => [name, `${compact(runs)} × ${length} instr.`, ...calls],
  }[kind === "jump" || kind === "fold" ? kind : "block"]();
}

/** @param {import("./fold.mjs").FlowEdge} edge */
const edgeLabel = ({ count, share, label }) => `${share === null ? compact(count) : percent(share, 1).replace(".0%", "%")} ${label}`.trim();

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
 * @param {import("./fold.mjs").FlowEdge[]} edges
 * @param {Place[]} places
 * @param {Place[][]} routes
 */
function drawEdges(edges, places, routes) {
  const mostTaken = largest(edges.map(({ count }) => count)) || 1;
  const classOf = (/** @type {import("./fold.mjs").FlowEdge} */ { count, share }) => (count === 0 ? "cold" : (share ?? 0) >= MOSTLY ? "mostly" : "");
  const paths = edges.map((edge, position) => svg("path", {
    class: `${classOf(edge)} ${edge.isBack ? "back" : ""}`,
    d: pathOf(places[edge.from], routes[position], places[edge.to]),
    "stroke-width": 1 + 3 * Math.sqrt(edge.count / mostTaken),
    "marker-end": "url(#arrow)",
  }));
  const labels = edges.map((edge, position) =>
    svg("text", { class: `count ${classOf(edge)}`, x: routes[position][0].x, y: routes[position][0].y }, edgeLabel(edge), svg("title", {}, grouped(edge.count))));
  return [...paths, ...labels];
}

/**
 * @param {import("../profile/data.mjs").Details} details
 * @param {(at: string) => string} addressAt where the wasm at an offset is listed
 */
export function flowGraph(details, addressAt) {
  const { blocks } = details;
  const [usual, opened] = [Math.min(BLOCKS.first, blocks.filter(([, runs]) => runs > 0).length), chosenList("open")];
  const budget = Math.min(Number(chosen("blocks")) || usual, BLOCKS.most, blocks.length);
  const { nodes, edges } = foldGraph(details, budget, opened);
  const texts = nodes.map((node) => nodeText(node, blocks));
  const sizes = texts.map((lines) => ({ width: largest(lines.map((text) => text.length)) * LETTER + 18, height: lines.length * TEXT_LINE + 10 }));
  const layout = layOut(sizes, edges.map((edge) => ({ ...edge, width: edgeLabel(edge).length * LETTER })));

  const mostWork = largest(blocks.map(workOf)) || 1;
  const boxes = nodes.map(({ kind, blocks: members }, node) => {
    const [{ x, y, width, height }, block] = [layout.nodes[node], blocks[members[0]]];
    const unfolded = () => addressWith({ open: [...hottestBlocks(blocks, members, BLOCKS.unfolded), ...opened].join(".") });
    const href = kind === "fold" ? unfolded() : kind === "block" && addressAt(hex(block[0]));
    // The address has gained any zoom since the graph was drawn.
    const onclick = kind === "fold" && ((/** @type {Event} */ { currentTarget }) => /** @type {Element} */ (currentTarget).setAttribute("href", unfolded()));
    const look = { href, onclick, id: kind === "block" && `block${members[0]}`, class: `${kind} ${block?.[1] === 0 ? "cold" : ""}`, "--heat": kind === "block" ? Math.sqrt(workOf(block) / mostWork) : 0 };
    return svg(href ? "a" : "g", look,
      svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: kind === "block" ? 4 : 12 }),
      texts[node].map((text, line) => svg("text", { x, y: y + (line - (texts[node].length - 1) / 2) * TEXT_LINE }, text)));
  });
  const arrow = svg("marker", { id: "arrow", refX: 8, refY: 5, markerWidth: 10, markerHeight: 10, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0,0L9,5L0,10z" }));
  const drawing = svg("svg", { viewBox: `0 0 ${layout.width} ${layout.height}` }, arrow, drawEdges(edges, layout.nodes, layout.routes), boxes);

  const shown = nodes.flatMap((node) => (node.kind === "block" ? node.blocks : []));
  const first = opened[0] ?? hottestBlocks(blocks, shown, 1)[0];
  const start = layout.nodes[Math.max(0, nodes.findIndex((node) => node.kind === "block" && node.blocks[0] === first))];
  const { frame, buttons } = viewport(drawing, layout, start);
  const share = percent(sum(shown.map((block) => workOf(blocks[block]))), sum(blocks.map(workOf)));
  /** @type {(text: string, changes: import("../common/address.mjs").Choices) => HTMLElement} */
  const resize = (text, changes) => html("button", { id: text.toLowerCase().replace(" ", "-"), onclick: () => (location.hash = addressWith(changes)) }, text);
  const isFolded = shown.length < blocks.length;
  const summary = isFolded ? `${shown.length} of ${grouped(blocks.length)} blocks, with ${share} of the instructions; a fold opens on a click. ` : "";
  return [
    html("div", { class: "toolbar chips" }, buttons,
      isFolded && budget < BLOCKS.most && resize("More blocks", { blocks: Math.max(budget * 2, BLOCKS.first) }),
      (budget > usual || opened.length > 0) && resize("Fewer blocks", { blocks: Math.max(usual, Math.floor(budget / 2)), open: null }),
      html("span", {}, `${summary}Counts are exact, and include inlined code. A branch mostly goes the bold way, and orange edges repeat a loop.`)),
    frame,
  ];
}
