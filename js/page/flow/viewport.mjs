// A window on a drawing, to pan and to zoom.

import { chosen, remember } from "../common/address.mjs";
import { html } from "../common/dom.mjs";

const SCALES = { least: 0.1, legible: 0.75, most: 2.5, step: 1.25 };

/**
 * Returns the window, and the buttons that zoom it.
 * @param {SVGSVGElement} drawing
 * @param {{ width: number, height: number }} size
 * @param {{ x: number, y: number }} start the point that it opens on
 */
export function viewport(drawing, { width, height }, start) {
  const frame = html("div", { class: "flow", tabindex: 0, role: "region", "aria-label": "Control-flow graph" }, drawing);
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
  // A finger and the arrow keys scroll it anyway.
  frame.addEventListener("pointermove", (event) => event.pointerType === "mouse" && event.buttons === 1 && frame.scrollBy(-event.movementX, -event.movementY));

  show(1, start, middle());
  requestAnimationFrame(() => {
    const fitting = Math.min(1, Math.max(SCALES.legible, frame.clientWidth / width));
    show(Number(chosen("scale")) || fitting, start, { ...middle(), y: frame.clientHeight / 5 });
  });
  return { frame, buttons: zooms.map(([key, text, onclick]) => html("button", { onclick, title: `Key: ${key}` }, text)) };
}
