// The first view: where the time and the instructions went.

import { profile } from "./data.mjs";
import { html } from "./dom.mjs";
import { flameGraph, flameNote } from "./flame.mjs";
import { compact, duration, grouped, hex, percent, sum } from "./numbers.mjs";
import { card, figureCell, functionLink, grid, nameCell, remark, shareCell, tiles } from "./widgets.mjs";

const LEADERS = 8;
const ROUTES = 20;
/** With fewer samples, time says less than instructions do. */
const FEW_SAMPLES = 100;

/** @param {"own" | "instructions" | "entries"} key */
function leaders(key) {
  const rows = profile.functions.map((each, row) => ({ row, value: each[key] ?? 0 }));
  return rows.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value).slice(0, LEADERS);
}

function totals() {
  const { time, instructions, entries, functions, defined, heap } = profile;
  /** @type {[string, string][]} */
  const figures = [];
  if (profile.requests !== null) figures.push([grouped(profile.requests), "requests"]);
  if (time) figures.push([duration(time.computing), `computing, ${grouped(time.samples)} samples`]);
  if (time) figures.push([percent(time.host, time.computing), "of it in the host"]);
  if (time && profile.sides.length === 0) figures.push([percent(time.probes, time.computing), "of it in probes"]);
  if (time?.waiting) figures.push([duration(time.waiting), "waiting"]);
  if (instructions !== null) figures.push([grouped(instructions), "instructions"]);
  if (entries !== null) figures.push([grouped(entries), "calls"]);
  if (heap) figures.push([grouped(heap.count), heap.bytes === null ? "allocations" : `allocations of ${compact(heap.bytes)} bytes`]);
  if (heap && heap.live !== null) figures.push([grouped(heap.live), "bytes still live"]);
  if (heap && heap.peak !== null) figures.push([grouped(heap.peak), "bytes live at the peak"]);
  figures.push([grouped(functions.filter((each) => each.defined).length), `of ${grouped(defined)} functions ran`]);
  return tiles(figures);
}

/**
 * @param {string} title
 * @param {"own" | "instructions" | "entries"} key
 * @param {number | null | undefined} whole
 */
function ranking(title, key, whole) {
  if (!whole) return null;
  const top = leaders(key);
  const isTime = key === "own";
  const rows = top.map(({ row, value }) => [
    shareCell(value, whole, isTime ? "time" : "count"),
    figureCell(isTime ? duration(value) : compact(value)),
    nameCell(functionLink(row)),
  ]);
  const note = `${isTime ? "sampled" : "counted"}; these make up ${percent(sum(top.map(({ value }) => value)), whole)}`;
  return card(title, note, grid(["share", isTime ? "self" : key, "function"], rows));
}

/**
 * @param {string} title
 * @param {"count" | "bytes" | "live"} key
 */
function allocators(title, key) {
  const whole = profile.heap?.[key];
  if (!whole) return null;
  const all = profile.functions.map(({ allocated }, row) => ({ row, value: allocated?.[key] ?? 0 }));
  const top = all.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value).slice(0, LEADERS);
  const rows = top.map(({ row, value }) => [shareCell(value, whole), figureCell(compact(value)), nameCell(functionLink(row))]);
  const note = "counted; by the nearest caller outside the allocator and the standard library";
  return card(title, note, grid(["share", key === "count" ? "allocations" : "bytes", "function"], rows));
}

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {import("./data.mjs").HotSpot[]} spots
 */
function hotSpots(title, headings, spots) {
  const rows = spots.map((spot) => [
    figureCell(compact(spot.count)),
    figureCell(compact(spot.detail)),
    nameCell(functionLink(spot.function, "wasm", hex(spot.at)), html("small", {}, spot.position ?? hex(spot.at))),
  ]);
  return spots.length > 0 && card(title, "counted", grid(headings, rows));
}

function boundary() {
  const { sides, crossings, callers, time } = profile;
  return (sides.length > 0 || crossings.length > 0) && html("div", { class: "columns" },
    sides.length > 0 && card("Wasm and JavaScript", "sampled by V8, which tells no lines, inlined functions or probes apart",
      grid(["share", "of its threads' time"], sides.map(([share, side]) => [figureCell(share), nameCell(side)]))),
    crossings.length > 0 && card("Crossings", "counted",
      grid(["calls", "direction", "function"], crossings.map(([calls, direction, name]) => [figureCell(compact(calls)), figureCell(direction), nameCell(name)]))),
    time && callers.length > 0 && card("Called from JavaScript", "sampled",
      grid(["share", "path"], callers.map(([part, path]) => [shareCell(part, time.computing, "time"), nameCell(path)]))));
}

function routes() {
  const rows = profile.routes.slice(0, ROUTES).map(([route, { count, failed, instructions }]) => [
    instructions && profile.instructions ? shareCell(instructions.total, profile.instructions) : figureCell("-"),
    ...[count, failed, instructions?.median, instructions?.p99, instructions?.worst].map((figure) => figureCell(figure === undefined ? "-" : compact(figure))),
    nameCell(route),
  ]);
  const note = `counted; ${rows.length} of ${grouped(profile.routes.length)}, with the instructions of each request`;
  return rows.length > 0 && card("Routes", note, grid(["share", "requests", "failed", "median", "99th", "worst", "route"], rows));
}

export function overviewView() {
  const isWellSampled = (profile.time?.samples ?? 0) >= FEW_SAMPLES;
  const of = (/** @type {string} */ metric) => profile.flames.find((flame) => flame.metric === metric);
  const flame = isWellSampled ? of("time") : (of("instructions") ?? of("time"));
  return [
    totals(),
    profile.time && !isWellSampled && remark("This run was too short to sample well, so trust the counts over the times."),
    routes(),
    html("div", { class: "columns" },
      ranking("Where the time went", "own", profile.time?.computing),
      ranking("Where the instructions went", "instructions", profile.instructions),
      !(profile.time && profile.instructions) && ranking("Most called", "entries", profile.entries)),
    boundary(),
    profile.heap && html("div", { class: "columns" },
      allocators("Who allocates", "bytes"),
      allocators("What is still live", "live") ?? allocators("Who allocates most often", "count")),
    profile.heap?.why_no_live ? remark(profile.heap.why_no_live) : null,
    flame && html("div", { class: "preview" }, card(`Flame graph of ${flame.metric}`, flameNote(flame), flameGraph(flame))),
    html("div", { class: "columns" },
      hotSpots("Hottest loops", ["iterations", "mean trips", "loop"], profile.loops),
      hotSpots("Hottest indirect calls", ["calls", "targets", "site"], profile.sites)),
  ];
}
