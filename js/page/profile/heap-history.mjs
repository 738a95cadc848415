// Draws the live bytes and the size of the memory over the run.

import { html, svg } from "../common/dom.mjs";
import { grouped, largest, size } from "../common/numbers.mjs";
import { card } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { bareLink } from "./links.mjs";

/** @typedef {{ allocations: number, live: number, most: number, memory: number, holders: [row: number, bytes: number][] }} Point */

/** So many functions get a band of their own. */
const BANDS = 5;
const HUES = [255, 45, 150, 330, 95];

/** @type {(point: Point, row: number) => number} */
const heldBy = (point, row) => point.holders.find((holder) => holder[0] === row)?.[1] ?? 0;

/** @param {Point} point */
function describe({ allocations, live, most, memory, holders }) {
  const held = holders.map(([row, bytes]) => `${size(bytes)} ${profile.functions[row].name}`);
  return [`after ${grouped(allocations)} allocations: ${size(live)} live, at most ${size(most)}, in ${size(memory)}`, ...held].join("\n");
}

/** @param {Point[]} points */
export function historyCard(points) {
  const [width, height] = [points.at(-1)?.allocations ?? 0, largest(points.map((point) => Math.max(point.memory, point.most)))];
  if (points.length < 3 || !height) return null;
  const rows = [...new Set(points.flatMap(({ holders }) => holders.map(([row]) => row)))];
  const highest = (/** @type {number} */ row) => largest(points.map((point) => heldBy(point, row)));
  const bands = rows.sort((a, b) => highest(b) - highest(a)).slice(0, BANDS);

  /** @type {(allocations: number) => number} */
  const x = (allocations) => (1000 * allocations) / width;
  /** Each point's amount is drawn over the stretch that it ends. @type {(amount: (point: Point) => number) => string} */
  const steps = (amount) => `M0,1000${points.map((point) => `V${1000 - (1000 * amount(point)) / height}H${x(point.allocations)}`).join("")}V1000`;
  /** @type {(count: number) => (point: Point) => number} */
  const inBands = (count) => (point) => bands.slice(0, count).reduce((sum, row) => sum + heldBy(point, row), 0);
  /** Each is drawn over the one before. @type {[amount: (point: Point) => number, look: Record<string, string | number>, label: Node | string][]} */
  const layers = [
    [(point) => point.memory, { class: "memory" }, "memory"],
    [(point) => point.most, { class: "most" }, "most in the stretch"],
    [(point) => point.live, { class: "live" }, "live, other paths"],
  ];
  for (const [band, row] of [...bands.entries()].reverse()) layers.push([inBands(band + 1), { class: "band", "--hue": HUES[band] }, bareLink(row)]);
  const drawn = layers.filter(([amount]) => points.some(amount));
  const stretches = points.map((point, position) => {
    const from = x(points[position - 1]?.allocations ?? 0);
    return svg("rect", { x: from, width: x(point.allocations) - from, height: 1000 }, svg("title", {}, describe(point)));
  });
  const label = `The memory grows to ${size(largest(points.map((point) => point.memory)))}, and at most ${size(largest(points.map((point) => point.most)))} is live`;
  return card("Over the run", "by the number of allocations; a band has a function's paths among the six heaviest",
    html("div", { class: "history" },
      html("p", { class: "axis" }, size(height)),
      svg("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", role: "img", "aria-label": label }, drawn.map(([amount, look]) => svg("path", { d: steps(amount), ...look })), stretches),
      html("p", { class: "axis" }, html("span", {}, "0"), html("span", {}, `${grouped(width)} allocations`)),
      html("ul", {}, drawn.reverse().map(([, look, name]) => html("li", {}, html("i", look), name)))));
}
