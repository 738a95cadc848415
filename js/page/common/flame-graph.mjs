// A flame graph, with callers above their callees.

import { chosenList, remember } from "./address.mjs";
import { contentWidth, html } from "./dom.mjs";
import { fitted } from "./names.mjs";
import { percent } from "./numbers.mjs";
import { whenShown } from "./place.mjs";
import { frameAt, lineTo, stacksWith } from "./stacks.mjs";
import { remark, searchBox, searchTest } from "./widgets.mjs";

/** @typedef {import("./stacks.mjs").Frame} FlameFrame */
/**
 * @typedef {object} Painter
 * @property {(key: number) => string} name
 * @property {(key: number) => string} searched the text that a search looks at
 * @property {(frame: FlameFrame) => string} amount
 * @property {(frame: FlameFrame) => { class: string, "--shade"?: number }} look
 * @property {(key: number) => HTMLElement} link
 */

/** A frame with less of the width is drawn only after zooming in. */
const THINNEST = 0.001;
const READABLE_PIXELS = 33;
/** So many pixels of its callers stay in sight above a zoom that is restored. */
const CALLERS_HEIGHT = 60;
const FLAME_KEYS = "Click or Enter zooms in, Escape zooms out, and arrow keys move. Double-click or O opens the function.";

/**
 * Returns the frames that are visible when `zoomed` fills the width, each with its place.
 * @param {FlameFrame} zoomed
 */
function visibleFrames(zoomed) {
  const placed = lineTo(zoomed).map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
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

/**
 * @param {import("./stacks.mjs").Tree} tree
 * @param {Painter} painter
 */
export function flameGraph(tree, painter) {
  const { root } = tree;
  const nameOf = (/** @type {FlameFrame} */ { key }) => (key === null ? "all" : painter.name(key));
  const [status, matched] = [html("p", { class: "status" }), html("span", { class: "matched", role: "status" })];
  const canvas = html("div", { class: "frames scrolls", role: "group", "aria-label": "Flame graph", "data-keys": "ArrowUp ArrowDown ArrowLeft ArrowRight Enter Escape o O" });
  /** @type {Map<FlameFrame | null | undefined, HTMLElement>} */
  let buttons = new Map();
  let selected = root;

  function highlight() {
    const matches = searchTest();
    const isMatch = (/** @type {number | null} */ key) => key !== null && !!matches?.(painter.searched(key));
    for (const [frame, button] of buttons) button.classList.toggle("faded", !!matches && !isMatch(frame?.key ?? null));
    matched.textContent = matches && `${percent(stacksWith(tree, isMatch).root.total, root.total)} matches`;
  }

  /**
   * Only this frame is a stop for Tab, so the link beside its figures is one step away.
   * @param {FlameFrame} frame
   */
  function select(frame) {
    buttons.get(selected)?.setAttribute("tabindex", "-1");
    buttons.get((selected = frame))?.setAttribute("tabindex", "0");
    status.replaceChildren(html("b", {}, painter.amount(frame)), frame.key === null ? "all" : painter.link(frame.key));
  }

  /** @param {FlameFrame} frame */
  function zoom(frame) {
    remember({ zoom: lineTo(frame).slice(1).map(({ key }) => key).join(".") });
    draw(frame);
    buttons.get(frame)?.focus();
  }

  const openSelected = () => status.querySelector("a")?.click();

  /** @param {KeyboardEvent} event */
  function useKey(event) {
    // A zoom hides the siblings of its frame and of that frame's callers.
    const drawnUnder = (/** @type {FlameFrame | null} */ frame) => frame?.children.filter((child) => buttons.has(child)) ?? [];
    const siblings = drawnUnder(selected.parent);
    const place = siblings.indexOf(selected);
    /** @type {Record<string, FlameFrame | null | undefined>} */
    const ways = { ArrowUp: selected.parent, ArrowDown: drawnUnder(selected)[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1] };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") zoom(root);
    else if (event.key === "Enter") zoom(selected);
    else if (event.key.toLowerCase() === "o") openSelected();
    else if (event.key in ways) buttons.get(ways[event.key])?.focus();
    else return;
    event.preventDefault();
  }

  /** @param {FlameFrame} zoomed */
  function draw(zoomed) {
    const [placed, pixels] = [visibleFrames(zoomed), contentWidth()];
    buttons = new Map(placed.map(({ frame, depth, left, width }) => [frame, html("button", {
      ...painter.look(frame),
      tabindex: -1,
      title: `${nameOf(frame)}\n${painter.amount(frame)}`,
      "--depth": depth, "--left": left, "--width": width,
      onclick: (event) => event.detail < 2 && zoom(frame),
      onfocus: () => select(frame),
    }, width * pixels >= READABLE_PIXELS && fitted(nameOf(frame), width * pixels))]));
    canvas.replaceChildren(html("div", { "--rows": placed[placed.length - 1].depth + 1 }, [...buttons.values()]));
    select(zoomed);
    highlight();
  }

  canvas.addEventListener("keydown", useKey);
  canvas.addEventListener("mousedown", (event) => {
    // The focus would change the status, whose wrapping can move the graph before the button is released.
    if (event.target instanceof HTMLButtonElement) event.preventDefault();
    // The first click of two has zoomed, so another frame, or none, may be under the second.
    if (event.detail === 2 && event.target !== canvas) (event.preventDefault(), openSelected());
  });
  draw(frameAt(root, chosenList("zoom")));
  whenShown(() => {
    const button = buttons.get(selected);
    if (!button || selected === root) return;
    canvas.scrollTop = button.offsetTop - CALLERS_HEIGHT;
    if (!canvas.closest(".preview")) button.scrollIntoView({ block: "nearest" });
  });
  return html("div", { class: "flame" }, html("div", { class: "toolbar" }, searchBox("Highlight", highlight), matched, status), canvas, remark(FLAME_KEYS));
}
