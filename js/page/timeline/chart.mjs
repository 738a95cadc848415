// Tracks under one axis of time. A drag picks a stretch, and a click that of a call or an event.

import { addressWith } from "../common/address.mjs";
import { contentWidth, html } from "../common/dom.mjs";
import { widthOf } from "../common/names.mjs";
import { columnAt, timeAt } from "./layout.mjs";
import { choicesFor } from "./stretch.mjs";
import { drawTrack, inspectors } from "./track.mjs";

/** @import { Stretch, Timeline, Track } from "./data.mjs" */
/** @import { Scale } from "./layout.mjs" */

const [PIXELS_PER_TICK, LEAST_TICKS, LEAST_DRAG] = [110, 6, 4];
/** In microseconds: what is picked around an event that has no length. */
const AROUND = 5000;

/**
 * Writes a time in seconds, with enough digits to tell it from one that is `step` away.
 * @type {(time: number, step: number) => string}
 */
export const moment = (time, step) => `${(time / 1e6).toFixed(Math.min(6, Math.max(0, 6 - Math.floor(Math.log10(step)))))} s`;

/**
 * Returns the address that picks `stretch`.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 */
export function addressOfStretch(timeline, { from, to }) {
  const margin = to - from > 1 ? 0 : AROUND;
  return addressWith(choicesFor(timeline, { from: Math.max(0, from - margin), to: to + margin }));
}

/** @param {Scale} scale */
function drawAxis(scale) {
  const stepOf = (/** @type {number} */ pixels) => Math.max(1, ((scale.to - scale.from) * pixels) / scale.columns);
  const wanted = Math.min(PIXELS_PER_TICK, scale.columns / LEAST_TICKS);
  const labelWidth = widthOf(moment(scale.to, stepOf(wanted)));
  const least = stepOf(Math.max(wanted, labelWidth));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = Number([1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least));
  const ticks = [];
  for (let time = Math.ceil(scale.from / step) * step; columnAt(scale, time) < scale.columns - labelWidth; time += step)
    ticks.push(html("span", { "--left": columnAt(scale, time) / scale.columns }, moment(time, step)));
  return html("div", { class: "axis" }, ticks);
}

/**
 * @param {Timeline} timeline
 * @param {Track[]} tracks
 * @param {{ shown: Stretch, picked?: Stretch | null, room: Parameters<typeof drawTrack>[3] }} settings
 */
export function drawChart(timeline, tracks, { shown, picked, room }) {
  const scale = { ...shown, columns: Math.max(100, Math.round(contentWidth())) };
  const [selection, tip] = [html("div", { class: "selection", hidden: true }), html("p", { class: "tip", hidden: true })];
  const chart = html("div", { class: "chart" }, drawAxis(scale), tracks.map((track) => drawTrack(timeline, track, scale, room)), selection, tip);
  const precisely = (/** @type {number} */ time) => moment(time, (scale.to - scale.from) / 500);
  /** @type {{ time: number, x: number, target: Element } | undefined} */
  let press;

  /** @param {Stretch | null | undefined} stretch */
  function select(stretch) {
    selection.hidden = !stretch;
    if (!stretch) return;
    selection.style.setProperty("--left", String(columnAt(scale, stretch.from) / scale.columns));
    selection.style.setProperty("--width", String((stretch.to - stretch.from) / (scale.to - scale.from)));
  }

  /** @param {PointerEvent} event */
  function columnOf({ clientX }) {
    const { left, width } = chart.getBoundingClientRect();
    return Math.min(1, Math.max(0, (clientX - left) / width)) * scale.columns;
  }

  /**
   * @param {PointerEvent} event
   * @param {Element} target
   */
  function inspect(event, target) {
    const drawing = target.closest(".track > div");
    if (!drawing) return undefined;
    const { top, height } = drawing.getBoundingClientRect();
    return inspectors.get(drawing)?.(columnOf(event), (event.clientY - top) / height);
  }

  /** @param {PointerEvent} event */
  function dragged(event) {
    if (!press || Math.abs(event.clientX - press.x) < LEAST_DRAG) return undefined;
    const time = timeAt(scale, columnOf(event));
    return { from: Math.min(press.time, time), to: Math.max(press.time, time) };
  }

  /** @param {PointerEvent} event */
  function follow(event) {
    const [stretch, column] = [dragged(event), columnOf(event)];
    const about = stretch ? undefined : inspect(event, /** @type {Element} */ (event.target));
    select(stretch ?? picked);
    tip.hidden = false;
    tip.textContent = stretch ? `${precisely(stretch.from)} to ${precisely(stretch.to)}` : [precisely(timeAt(scale, column)), about?.text].filter(Boolean).join(" · ");
    tip.style.setProperty("--left", String(column / scale.columns));
    tip.style.setProperty("--top", String(event.clientY - chart.getBoundingClientRect().top));
  }

  /** @param {KeyboardEvent} event */
  function cancelOnEscape(event) {
    if (event.key !== "Escape") return;
    // A flame graph below would take it too.
    event.stopPropagation();
    release();
  }

  function release() {
    removeEventListener("keydown", cancelOnEscape, true);
    [press, tip.hidden] = [undefined, true];
    select(picked);
  }

  chart.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { time: timeAt(scale, columnOf(event)), x: event.clientX, target: /** @type {Element} */ (event.target) };
    chart.setPointerCapture(event.pointerId);
    addEventListener("keydown", cancelOnEscape, true);
  });
  chart.addEventListener("pointerup", (event) => {
    const stretch = press && (dragged(event) ?? inspect(event, press.target)?.time);
    release();
    if (stretch) location.hash = addressOfStretch(timeline, stretch);
  });
  chart.addEventListener("pointermove", follow);
  chart.addEventListener("pointercancel", release);
  chart.addEventListener("pointerleave", () => (tip.hidden = true));
  select(picked);
  return chart;
}
