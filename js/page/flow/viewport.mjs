// A window on a drawing, to pan and to zoom.

import { chosen, remember } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { whenShown } from "../common/place.mjs";

const SCALES = { least: 0.1, legible: 0.75, most: 2.5, step: 1.25 };
/** A press that moves by more pixels is no click. */
const CLICK_SLACK = 4;

/**
 * Lets the mouse drag what is in `frame`. A finger and the arrow keys scroll it anyway.
 * @param {HTMLElement} frame
 */
function panByDragging(frame) {
  let [press, hasDragged] = [{ x: 0, y: 0, left: 0, top: 0 }, false];
  frame.addEventListener("pointerdown", (event) => {
    [press, hasDragged] = [{ x: event.clientX, y: event.clientY, left: frame.scrollLeft, top: frame.scrollTop }, false];
    const { left, top } = frame.getBoundingClientRect();
    const isOnScrollBar = event.clientX - left >= frame.clientWidth || event.clientY - top >= frame.clientHeight;
    if (event.pointerType !== "mouse" || event.button !== 0 || isOnScrollBar) return;
    addEventListener("pointermove", drag);
    addEventListener("pointerup", () => removeEventListener("pointermove", drag), { once: true });
  });
  /** @param {PointerEvent} event */
  function drag(event) {
    const [across, down] = [event.clientX - press.x, event.clientY - press.y];
    hasDragged ||= Math.hypot(across, down) > CLICK_SLACK;
    if (hasDragged) frame.scrollTo(press.left - across, press.top - down);
  }
  frame.addEventListener("dragstart", (event) => event.preventDefault());
  // A click by the keyboard has no `detail`.
  frame.addEventListener("click", (event) => hasDragged && event.detail > 0 && event.preventDefault());
}

/**
 * Returns the window, and the buttons that zoom it.
 * @param {SVGSVGElement} drawing
 * @param {{ width: number, height: number }} size
 * @param {{ x: number, y: number }} start the point that it opens on
 */
export function viewport(drawing, { width, height }, start) {
  const frame = html("div", { class: "flow scrolls", tabindex: 0, role: "region", "aria-label": "Control-flow graph", "data-keys": "+ - 0 ArrowUp ArrowDown ArrowLeft ArrowRight" }, drawing);
  let scale = 1;

  /**
   * Puts the drawing's `point` at the window's `place`.
   * @param {number} wanted
   * @param {{ x: number, y: number }} point
   * @param {{ x: number, y: number }} place
   */
  function show(wanted, point, place) {
    scale = Math.min(SCALES.most, Math.max(SCALES.least, wanted));
    drawing.setAttribute("width", String(width * scale));
    drawing.setAttribute("height", String(height * scale));
    frame.scrollTo(point.x * scale - place.x, point.y * scale - place.y);
  }

  const middle = () => ({ x: frame.clientWidth / 2, y: frame.clientHeight / 2 });
  /**
   * @param {number} wanted
   * @param {{ x: number, y: number }} [place] what stays where it is
   */
  function zoomTo(wanted, place = middle()) {
    show(wanted, { x: (frame.scrollLeft + place.x) / scale, y: (frame.scrollTop + place.y) / scale }, place);
    remember({ scale: scale.toFixed(2) }, "scaling");
  }

  /** @type {[key: string, text: string, action: () => void][]} */
  const zooms = [
    ["+", "Zoom in", () => zoomTo(scale * SCALES.step)],
    ["-", "Zoom out", () => zoomTo(scale / SCALES.step)],
    ["0", "Fit", () => zoomTo(Math.min(1, frame.clientWidth / width, frame.clientHeight / height))],
  ];
  frame.addEventListener("keydown", (event) => !event.ctrlKey && !event.metaKey && zooms.find(([key]) => key === event.key)?.[2]());
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    zoomTo(scale * Math.exp(-event.deltaY / 300), { x: event.clientX - left, y: event.clientY - top });
  }, { passive: false });
  panByDragging(frame);

  show(1, start, middle());
  whenShown(() => {
    const fitting = Math.min(1, Math.max(SCALES.legible, frame.clientWidth / width));
    show(Number(chosen("scale")) || fitting, start, { ...middle(), y: frame.clientHeight / 5 });
  });
  return { frame, buttons: zooms.map(([key, text, onclick]) => html("button", { onclick, title: `Key: ${key}` }, text)) };
}
