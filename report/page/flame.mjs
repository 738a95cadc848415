// A flame graph, with callers above their callees.

import { profile } from "./data.mjs";
import { html } from "./dom.mjs";
import { duration, grouped, percent, sum } from "./numbers.mjs";
import { card, functionLink, remark, tabs } from "./widgets.mjs";

/** @typedef {{ row: number | null, total: number, parent: Frame | null, children: Frame[] }} Frame */

/** A frame with less of the width is drawn only after zooming in. */
const THINNEST = 0.0012;
const READABLE = 0.018;

/** @param {import("./data.mjs").Flame} flame */
function treeOf(flame) {
  /** @type {Frame} */
  const root = { row: null, total: 0, parent: null, children: [] };
  /** @type {Frame[]} */
  const frames = [];
  for (const [above, row, total] of flame.nodes) {
    const parent = above === null ? root : frames[above];
    parent.children.push(frames[frames.push({ row, total, parent, children: [] }) - 1]);
  }
  for (const frame of [root, ...frames]) frame.children.sort((a, b) => b.total - a.total);
  root.total = sum(root.children.map((frame) => frame.total));
  return root;
}

/** @param {Frame} frame */
const frameName = (frame) => (frame.row === null ? "all" : profile.functions[frame.row].name);

/** @param {string} name */
const hueOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) / 997;

/**
 * Returns the frames that are visible when `zoomed` fills the width, each with its place.
 * @param {Frame} zoomed
 */
function visibleFrames(zoomed) {
  const line = [];
  for (let frame = /** @type {Frame | null} */ (zoomed); frame; frame = frame.parent) line.unshift(frame);
  const placed = line.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  for (let next = placed.length - 1; next < placed.length; next++) {
    let { left } = placed[next];
    for (const frame of placed[next].frame.children) {
      const width = frame.total / zoomed.total;
      if (width >= THINNEST) placed.push({ frame, depth: placed[next].depth + 1, left, width });
      left += width;
    }
  }
  return placed;
}

/** @param {import("./data.mjs").Flame} flame */
export function flameGraph(flame) {
  const root = treeOf(flame);
  const tone = flame.source === "sampled" ? "sampled" : "counted";
  const amount = flame.unit === "nanoseconds" ? duration : grouped;
  const status = html("p", { class: "status" }, "Click a frame to zoom in. Arrow keys move, Enter zooms, Escape zooms out.");
  const canvas = html("div", { class: "frames", role: "group", "aria-label": `Flame graph of ${flame.metric}` });
  const search = html("input", { type: "search", placeholder: "Highlight", "aria-label": "Highlight functions", oninput: highlight });
  /** @type {Map<Frame | null | undefined, HTMLElement>} */
  let buttons = new Map();

  function highlight() {
    const text = search.value.trim().toLowerCase();
    for (const button of buttons.values()) button.classList.toggle("faded", !button.textContent.toLowerCase().includes(text));
  }

  /** @param {Frame} frame */
  function describe(frame) {
    const name = frame.row === null ? "all" : functionLink(frame.row);
    status.replaceChildren(html("b", {}, `${percent(frame.total, root.total)} · ${amount(frame.total)}`), name);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Frame} frame
   */
  function move(event, frame) {
    const siblings = frame.parent?.children ?? [];
    const place = siblings.indexOf(frame);
    const ways = { ArrowUp: frame.parent, ArrowDown: frame.children[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1] };
    const way = Object.entries(ways).find(([key]) => key === event.key);
    if (event.key === "Escape") draw(root).focus();
    if (!way) return;
    event.preventDefault();
    buttons.get(way[1])?.focus();
  }

  /** @param {Frame} zoomed */
  function draw(zoomed) {
    const placed = visibleFrames(zoomed);
    buttons = new Map();
    for (const { frame, depth, left, width } of placed) {
      const isWasm = frame.row !== null && profile.functions[frame.row].defined;
      const button = html("button", {
        class: `${isWasm ? tone : "outside"} ${width < READABLE ? "thin" : ""}`,
        tabindex: frame === zoomed ? 0 : -1,
        title: `${frameName(frame)}\n${percent(frame.total, root.total)}`,
        "--depth": depth, "--left": left, "--width": width, "--hue": hueOf(frameName(frame)),
        onclick: () => draw(frame).focus(),
        onfocus: () => describe(frame),
        onkeydown: (event) => move(event, frame),
      }, frameName(frame));
      buttons.set(frame, button);
    }
    canvas.style.setProperty("--rows", String(placed[placed.length - 1].depth + 1));
    canvas.replaceChildren(html("div", {}, [...buttons.values()]));
    highlight();
    return buttons.get(zoomed) ?? canvas;
  }

  draw(root);
  return html("div", { class: "flame" }, html("div", { class: "toolbar" }, status, search), canvas);
}

const FLAME_NOTES = {
  sampled: "sampled",
  exact: "counted for each call path",
  estimated: "each function's count is exact; its stacks are estimated from call counts, and exact with --paths",
};

/** @param {import("./data.mjs").Flame} flame */
export const flameNote = (flame) => FLAME_NOTES[flame.source] + (flame.divided ? "; a function's stacks share its inlined code in proportion" : "");

/** @param {string | undefined} metric */
export function flameView(metric) {
  const flame = profile.flames.find((each) => each.metric === metric) ?? profile.flames[0];
  if (!flame) return [remark("A flame graph needs samples or edge counts, and this profile has neither.")];
  const choice = tabs("Metric", profile.flames.map((each) => [`#flame/${each.metric}`, each.metric, each === flame]));
  return [choice, card(`Flame graph of ${flame.metric}`, flameNote(flame), flameGraph(flame))];
}
