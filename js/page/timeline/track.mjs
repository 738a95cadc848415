// Draws one track: its events, how busy it was, its stacks in order of time, and its memory.

import { html, svg } from "../common/dom.mjs";
import { widthOf } from "../common/names.mjs";
import { largest, shortDuration, size } from "../common/numbers.mjs";
import { profile } from "../profile/data.mjs";
import { DOING } from "./data.mjs";
import { fittedLabel } from "./labels.mjs";
import { boxesOf, columnAt, columnsOf, exactTimeOf, timeAt } from "./layout.mjs";

/** @import { Curve, Stretch, Timeline, Track } from "./data.mjs" */
/** @import { Scale } from "./layout.mjs" */
/** @typedef {{ first: number, end: number, look: string, label: string, time: () => Stretch }} Bar In columns. */
/** @typedef {(column: number, height: number) => { text: string, time?: Stretch } | undefined} Inspector `height` is from 0 to 1. */

/** A column is about a pixel wide. */
const READABLE_COLUMNS = 30;
const [HUES, STAGE_LANES] = [12, 3];

/** Says what is at a point of each drawing. @type {WeakMap<Element, Inspector>} */
export const inspectors = new WeakMap();

/**
 * Thousands of elements would be slow, so there is one path for each look.
 * @param {{ class: string, "--rows"?: number }} attributes
 * @param {[width: number, height: number]} box
 * @param {[look: string, path: string][]} shapes
 * @param {Inspector} inspect
 * @param {HTMLElement[]} [labels]
 */
function drawing(attributes, box, shapes, inspect, labels = []) {
  /** @type {Map<string, string>} */
  const paths = new Map();
  for (const [look, path] of shapes) paths.set(look, (paths.get(look) ?? "") + path);
  const picture = svg("svg", { viewBox: `0 0 ${box.join(" ")}`, preserveAspectRatio: "none", "aria-hidden": "true" }, [...paths].map(([look, d]) => svg("path", { class: look, d })));
  const element = html("div", attributes, picture, labels);
  inspectors.set(element, inspect);
  return element;
}

/**
 * @param {Bar[][]} rows
 * @param {Scale} scale
 * @param {boolean} [labelsOverflow] whether a label may go on up to the next bar, unless it is of one span among many
 */
function drawBars(rows, { columns }, labelsOverflow) {
  /** @type {[string, string][]} */
  const shapes = [];
  const labels = [];
  /** The column at which the label of a bar ends. @type {Map<Bar, number>} */
  const labelEnds = new Map();
  for (const [row, bars] of rows.entries()) {
    for (const [position, bar] of bars.entries()) {
      const { first, end, look, label } = bar;
      const [width, room] = [end - first, (labelsOverflow && !look.endsWith("span") ? (bars[position + 1]?.first ?? columns) : end) - first];
      shapes.push([look, `M${first},${row}v.94h${width > 3 ? width - 1 : width}v-.94z`]);
      const text = room >= READABLE_COLUMNS && fittedLabel(label, look, room);
      if (!text) continue;
      labels.push(html("span", { "--depth": row, "--left": first / columns, "--width": room / columns }, text));
      labelEnds.set(bar, first + Math.min(room, widthOf(text)));
    }
  }
  /** @type {Inspector} */
  const inspect = (column, height) => {
    const bars = rows[Math.floor(height * rows.length)] ?? [];
    const within = (/** @type {number} */ margin) => bars.find((each) => each.first - margin <= column && column < Math.max(each.end, labelEnds.get(each) ?? 0) + margin);
    const bar = within(0) ?? within(2);
    const time = bar?.time();
    return time && { text: `${bar?.label}${time.to - time.from > 1 ? ` · ${shortDuration((time.to - time.from) * 1000)}` : ""}`, time };
  };
  return rows.length > 0 && drawing({ class: "bars", "--rows": rows.length }, [columns, rows.length], shapes, inspect, labels);
}

/**
 * Events past the last of so many `lanes` are drawn in that, where it is free.
 * @param {import("./data.mjs").TimedEvent[]} events
 * @param {Scale} scale
 * @param {number} lanes
 */
function eventBars(events, scale, lanes) {
  /** @type {Bar[][]} */
  const rows = Array.from({ length: lanes }, () => []);
  for (const [from, to, kind, label, lane] of events) {
    if (to < scale.from || from > scale.to) continue;
    const [row, least] = [rows[Math.min(lane, lanes - 1)], kind === "trap" || kind === "stage" ? 3 : 1];
    const left = Math.min(scale.columns - least, Math.floor(columnAt(scale, from)));
    const first = Math.max(0, left, kind === "trap" ? 0 : (row.at(-1)?.end ?? 0));
    const end = Math.min(scale.columns, Math.max(left + least, Math.round(columnAt(scale, to))));
    if (first < end) row.push({ first, end, look: kind, label, time: () => ({ from, to }) });
  }
  return rows.filter((row) => row.length > 0);
}

/**
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Int32Array} samples
 * @param {number} room
 * @returns {Bar[][]}
 */
function stackBars(timeline, track, samples, room) {
  /** @param {number} node */
  function describe(node) {
    if (node < 0) return { look: "outside", label: -1 - node === DOING.engine ? "(engine)" : "(JavaScript)" };
    const { name, defined } = profile.functions[timeline.rows[node]];
    return { look: defined ? `hue${(timeline.rows[node] * 5) % HUES}` : "outside", label: name };
  }
  return boxesOf(timeline, track, samples, room).map((boxes) =>
    boxes.map((box) => ({ first: box.first, end: box.end, ...describe(box.node), time: () => exactTimeOf(timeline, track, box) })));
}

/** @param {Float32Array[]} shares of each activity */
function drawActivity(shares) {
  /** @type {[look: string, label: string, parts: number[]][]} */
  const layers = [
    ["computing", "computing", [DOING.computing, DOING.probes]],
    ["waiting", "waiting", [DOING.waiting]],
    ["outside", "outside wasm", [DOING.javaScript, DOING.engine]],
  ];
  const shareOf = (/** @type {number[]} */ parts, /** @type {number} */ column) => parts.reduce((all, part) => all + shares[part][column], 0);
  /** Each is drawn over the next. @type {[string, string][]} */
  const shapes = layers.map(([look], layer) => {
    const parts = layers.slice(0, layer + 1).flatMap((each) => each[2]);
    const heights = Array.from(shares[0], (_, column) => Math.round(10 * Math.min(1, shareOf(parts, column))));
    return [look, `M0,10${heights.map((height, column) => (height === heights[column - 1] ? "" : `H${column}V${10 - height}`)).join("")}H${heights.length}V10z`];
  });
  /** @type {Inspector} */
  const inspect = (column) => ({ text: layers.filter((layer) => shareOf(layer[2], Math.floor(column)) > 0).map((layer) => layer[1]).join(", ") || "no sample" });
  return drawing({ class: "activity" }, [shares[0].length, 10], shapes.reverse(), inspect);
}

/**
 * @param {Curve} curve
 * @param {Scale} scale
 */
function drawCurve({ name, is_live: isLive, points }, scale) {
  const [first, after] = [points.findIndex(([time]) => time >= scale.from), points.findIndex(([time]) => time > scale.to)];
  if (first < 0 || after === 0) return [];
  const shown = points.slice(Math.max(first - 1, 0), after < 0 ? undefined : after + 1);
  /** @param {number} time */
  function bytesAt(time) {
    const next = shown.findIndex((point) => point[0] > time);
    if (next < 1) return time === shown[shown.length - 1][0] ? shown[shown.length - 1][1] : undefined;
    const [[from, before], [to, then]] = shown.slice(next - 1);
    return before + ((then - before) * (time - from)) / (to - from);
  }
  const ends = [scale.from, scale.to].map((time) => [time, bytesAt(time) ?? NaN]);
  const inside = [ends[0], ...shown.filter(([time]) => scale.from <= time && time <= scale.to), ends[1]].filter(([, bytes]) => bytes >= 0);
  if (inside.length === 0) return [];
  const most = largest(inside.map(([, bytes]) => bytes));
  const line = inside.map(([time, bytes]) => `${columnAt(scale, time).toFixed(1)},${(100 - (100 * bytes) / (most || 1)).toFixed(1)}`);
  /** @type {Inspector} */
  const inspect = (column) => {
    const bytes = bytesAt(timeAt(scale, column));
    return bytes === undefined ? undefined : { text: `${name}: ${size(Math.round(bytes))}` };
  };
  const path = `M${columnAt(scale, inside[0][0])},100L${line.join("L")}V100z`;
  return [html("p", {}, `${name}, at most ${size(Math.round(most))}`), drawing({ class: "curve" }, [scale.columns, 100], [[isLive ? "live" : "memory", path]], inspect)];
}

/**
 * Returns nothing if the track has nothing in that time.
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Scale} scale
 * @param {{ stacks: number, lanes: number, hasCurves: boolean }} room
 */
export function drawTrack(timeline, track, scale, room) {
  const { samples, shares } = columnsOf(timeline, track, scale);
  const stages = timeline.moments.filter(([own, event]) => timeline.tracks[own] === track && event[2] === "stage").map(([, event]) => event);
  const parts = [
    drawBars([...eventBars(track.events, scale, room.lanes), ...eventBars(stages, scale, STAGE_LANES)], scale, true),
    samples.some((sample) => sample >= 0) && drawActivity(shares),
    drawBars(stackBars(timeline, track, samples, room.stacks), scale),
    ...track.curves.flatMap((curve) => (room.hasCurves ? drawCurve(curve, scale) : [])),
  ];
  return parts.some(Boolean) && html("div", { class: "track" }, html("h3", {}, track.name), parts);
}
