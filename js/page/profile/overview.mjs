// The first view: what to do, and where the cost went.

import { html } from "../common/dom.mjs";
import { inShort, selfNote, stackNote, toneOf } from "../common/metric.mjs";
import { compact, duration, grouped, hex, percent, sum } from "../common/numbers.mjs";
import { card, figureCell, grid, nameCell, remark, shareCell, sideBySide, tiles } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { findingsCard } from "./findings.mjs";
import { flameView } from "./flame.mjs";
import { LEADERS, leaders, selfOf } from "./functions.mjs";
import { lineCell, linesNote, linesTellMuch } from "./lines.mjs";
import { functionLink } from "./links.mjs";
import { memoryCards } from "./memory.mjs";
import { spansCards } from "./spans.mjs";

function totals() {
  const { time, instructions, entries, ran, defined, heap, memory } = profile;
  /** @type {[string, string][]} */
  const figures = [];
  const [requests, counted] = profile.requests ?? [0, 0];
  if (requests > 0) figures.push([grouped(requests), "requests"]);
  if (counted < requests) figures.push([grouped(counted), "of them counted"]);
  if (time) figures.push([duration(time.computing), `computing, ${grouped(time.samples)} ${time.samples === 1 ? "sample" : "samples"}`]);
  if (time) figures.push([percent(time.host, time.computing), "of it in the host"]);
  if (time?.probes) figures.push([duration(time.probes), "more in probes"]);
  if (time?.waiting) figures.push([duration(time.waiting), "waiting"]);
  if (instructions !== null) figures.push([grouped(instructions), "instructions"]);
  if (entries !== null) figures.push([grouped(entries), "calls"]);
  if (heap?.allocations !== undefined) figures.push([grouped(heap.allocations), heap.allocated === undefined ? "allocations" : `allocations of ${compact(heap.allocated)} bytes`]);
  if (heap?.live !== undefined) figures.push([grouped(heap.live), "bytes still live"]);
  if (heap?.peak !== undefined) figures.push([grouped(heap.peak), "bytes live at the peak"]);
  if (memory?.stack) figures.push([grouped(memory.stack.peak), memory.stack.overflow ? "bytes of stack, which OVERFLOWED" : "bytes of stack"]);
  if (ran !== null) figures.push([grouped(ran), `of ${grouped(defined)} functions ran`]);
  return tiles(figures);
}

/** @param {import("./data.mjs").Measure} measure */
function rankings(measure) {
  const { metric, whole, costs, lines } = measure;
  const cells = (/** @type {number} */ value) => [shareCell(value, whole, toneOf(metric)), figureCell(inShort(metric, value))];
  /** @type {(heading: string, top: { row: number, value: number }[]) => HTMLElement} */
  const table = (heading, top) => grid(["share", heading, "function"], top.map(({ row, value }) => [...cells(value), nameCell(functionLink(row))]));
  const own = leaders((row) => selfOf(measure, row));
  const note = `${selfNote(metric)}; these make up ${percent(sum(own.map(({ value }) => value)), whole)}`;
  return sideBySide(
    card(`Functions by self ${metric.label}`, note, table("self", own)),
    linesTellMuch(measure)
      ? card("Hottest lines", linesNote(metric), grid(["share", metric.label, "line"], lines.slice(0, LEADERS).map((line) => [...cells(line[0]), lineCell(line)])))
      : card("With callees", stackNote(metric), table("total", leaders((row) => costs.get(row)?.total))));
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
  return spots.length > 0 && card(title, "exact", grid(headings, rows));
}

function boundary() {
  const { sides, crossings, callers, time } = profile;
  return sideBySide(
    sides.length > 0 && card("Wasm and JavaScript", "sampled by V8, which tells no lines, inlined functions or probes apart",
      grid(["share", "of its threads' time"], sides.map(([share, side]) => [figureCell(share), nameCell(side)]))),
    crossings.length > 0 && card("Crossings", "exact; the most frequent",
      grid(["calls", "direction", "function"], crossings.map(([calls, direction, name]) => [figureCell(compact(calls)), figureCell(direction), nameCell(name)]))),
    time && callers.length > 0 && card("Called from JavaScript", `sampled; these make up ${percent(sum(callers.map(([part]) => part)), time.computing)}`,
      grid(["share", "path"], callers.map(([part, path]) => [shareCell(part, time.computing, "time"), nameCell(path)]))));
}

function modulesCard() {
  const { modules } = profile;
  const [time, instructions] = [sum(modules.map((each) => each.time)), sum(modules.map((each) => each.instructions))];
  if (profile.is_stretch) {
    const shares = modules.map((each) => [shareCell(each.time, time, "time"), nameCell(each.file)]);
    return modules.length > 1 && card("Modules", "each without its callees in the others; sampled", grid(["time", "module"], shares));
  }
  const rows = modules.map((each) => [
    shareCell(each.time, time, "time"),
    shareCell(each.instructions, instructions),
    figureCell(grouped(each.instructions)),
    nameCell(each.file),
  ]);
  return modules.length > 1 && card("Modules", "each without its callees in the others; time is sampled, and instructions are exact", grid(["time", "share", "instructions", "module"], rows));
}

/** @param {import("./data.mjs").Measure} measure */
const flamePreview = (measure) => html("div", { class: "preview" }, flameView(measure));

/**
 * The rest of the overview is of the whole run.
 * @param {import("./data.mjs").Measure} measure
 */
export const stretchOverview = (measure) => [rankings(measure), flamePreview(measure)];

/**
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {HTMLElement | null} strip of the timeline
 */
export function overviewView(measure, strip) {
  const { time, memory } = profile;
  return [
    findingsCard(),
    totals(),
    time && !time.is_enough && remark(`This ${profile.is_stretch ? "stretch is" : "run was"} too short to sample well${profile.entries === null ? "" : ", so trust the counts over the times"}.`),
    ...(memory ? memoryCards(memory) : []),
    strip,
    modulesCard(),
    ...spansCards(LEADERS),
    measure && rankings(measure),
    boundary(),
    measure && flamePreview(measure),
    sideBySide(
      hotSpots("Hottest loops", ["iterations", "mean trips", "loop"], profile.loops),
      hotSpots("Hottest indirect calls", ["calls", "targets", "site"], profile.sites)),
  ];
}
