// One function: its figures, its code, and who it calls and is called by.

import { html } from "../common/dom.mjs";
import { inFull, selfNote, stackNote } from "../common/metric.mjs";
import { compact, grouped, hex, percent, sum } from "../common/numbers.mjs";
import { card, figureCell, grid, nameCell, remark, shareCell, sideBySide, tiles } from "../common/widgets.mjs";
import { withCallers } from "./branches.mjs";
import { TREE_KEYS } from "./call-tree.mjs";
import { codeCard } from "./code.mjs";
import { profile } from "./data.mjs";
import { selfOf } from "./functions.mjs";
import { lineCell } from "./lines.mjs";
import { addressOf, functionLink } from "./links.mjs";
import { treeTable } from "./tree-table.mjs";

/**
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {number} row
 * @param {import("./data.mjs").Details} details
 */
function figuresOf(measure, row, details) {
  const { instructions, entries, backedges, allocated, inlined } = profile.functions[row];
  const hasInlined = !inlined && details.inlining.length > 0;
  const [without, including] = hasInlined ? [", without inlined code", ", with inlined code"] : ["", ""];
  /** @type {[string, string][]} */
  const figures = [];
  if (measure) {
    const { metric, whole, costs } = measure;
    const [own, total] = [selfOf(measure, row), costs.get(row)?.total ?? 0];
    figures.push([percent(own, whole), `self ${metric.label}: ${inFull(metric, own)}, ${selfNote(metric)}${metric.name === "calls" ? "" : without}`]);
    figures.push([percent(total, whole), `with callees${hasInlined ? " and inlined code" : ""}: ${inFull(metric, total)}, ${metric.source}`]);
  }
  if (instructions !== null && measure?.metric.name !== "instructions") figures.push([grouped(instructions), `instructions, ${percent(instructions, profile.instructions ?? 0)}${without}`]);
  if (entries !== null) figures.push([grouped(entries), "calls"]);
  if (details.instructions && entries) figures.push([grouped(details.instructions / entries), `instructions per call${including}`]);
  if (backedges) figures.push([grouped(backedges), "loop repeats"]);
  if (allocated?.allocations) figures.push([grouped(allocated.allocations), "allocations"]);
  if (allocated?.allocated) figures.push([grouped(allocated.allocated), "bytes allocated"]);
  if (allocated?.live) figures.push([grouped(allocated.live), "bytes still live"]);
  if (allocated?.peak) figures.push([grouped(allocated.peak), "bytes at the peak"]);
  return tiles(figures);
}

/**
 * @param {import("./data.mjs").Calls[]} calls
 * @param {number} [unrecorded]
 */
function callTable(calls, unrecorded = 0) {
  const all = sum(calls.map(([, count]) => count)) + unrecorded;
  const cells = (/** @type {number} */ count) => [shareCell(count, all), figureCell(grouped(count))];
  const rows = calls.map(([row, count]) => [...cells(count), nameCell(functionLink(row))]);
  if (unrecorded > 0) rows.push([...cells(unrecorded), nameCell("(not recorded)")]);
  return rows.length > 0 ? html("div", { class: "calls scrolls", tabindex: 0 }, grid(["share", "calls", "function"], rows)) : remark("None was counted.");
}

/**
 * With call paths, the neighbours are ranked by the instructions that their calls took.
 * @param {string} title
 * @param {import("./data.mjs").Calls[]} calls
 */
function neighbourCard(title, calls) {
  if (!calls.some((each) => typeof each[2] === "number")) return card(title, "exact", callTable(calls));
  const weighed = calls.map(([row, count, inclusive]) => ({ row, count, cost: inclusive ?? 0, isKnown: inclusive !== null })).sort((a, b) => b.cost - a.cost);
  const all = sum(weighed.map(({ cost }) => cost));
  const rows = weighed.map(({ row, count, cost, isKnown }) => [shareCell(cost, all), figureCell(isKnown ? compact(cost) : "-"), figureCell(compact(count)), nameCell(functionLink(row))]);
  return card(title, "exact; instructions include callees", html("div", { class: "calls scrolls" }, grid(["share", "instructions", "calls", "function"], rows)));
}

/**
 * @param {string} title
 * @param {[row: number, instructions: number][]} parts
 */
function inliningCard(title, parts) {
  const all = sum(parts.map(([, count]) => count));
  const rows = [...parts].sort((a, b) => b[1] - a[1]).map(([row, count]) => [shareCell(count, all), figureCell(compact(count)), nameCell(functionLink(row))]);
  return card(title, "exact", html("div", { class: "calls scrolls" }, grid(["share", "instructions", "function"], rows)));
}

/**
 * @param {number} row
 * @param {import("./data.mjs").Site[]} sites
 */
function siteTables(row, sites) {
  const counted = sites.map((site) => ({ site, calls: sum(site.targets.map(([, count]) => count)) + site.unrecorded }));
  return counted.sort((a, b) => b.calls - a.calls).flatMap(({ site, calls }) => [
    html("h3", {}, html("a", { href: addressOf(row, "wasm", hex(site.at)), class: "code" }, site.position ?? hex(site.at)), html("small", {}, `${compact(calls)} calls, ${site.shape ?? "no target recorded"}`)),
    callTable(site.targets, site.unrecorded),
  ]);
}

/**
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {number} row
 */
function causesCard(measure, row) {
  return measure?.costs.has(row) && card(`The stacks that lead here, by ${measure.metric.label}`, stackNote(measure.metric),
    treeTable(measure, [withCallers(measure, row, "total")], "total"), remark(TREE_KEYS));
}

/**
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {number} row
 * @param {import("./data.mjs").Details} details
 */
function scriptFunctionView(measure, row, details) {
  const { name, full_name, entries } = profile.functions[row];
  const lines = measure?.lines.filter((line) => line[1] === row).sort((a, b) => a[3] - b[3]) ?? [];
  const cells = lines.map((line) => [shareCell(line[0], measure?.whole ?? 0, "time"), lineCell(line)]);
  const byCalls = (/** @type {import("./data.mjs").Calls[]} */ calls) => [...calls].sort((a, b) => b[1] - a[1]);
  return [
    html("h2", { class: "code title" }, full_name ?? name, html("small", {}, "of the script")),
    figuresOf(measure, row, details),
    lines.length > 0 && card("Lines", "sampled; without the script's functions that they call", grid(["share", "line"], cells)),
    entries !== null && sideBySide(neighbourCard("Callers", byCalls(details.callers)), neighbourCard("Callees", byCalls(details.callees))),
    causesCard(measure, row),
  ];
}

/**
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {(row: number) => Promise<import("./data.mjs").Details>} detailsOf
 * @param {string} id
 * @param {string} [view]
 * @param {string} [line]
 */
export async function functionView(measure, detailsOf, id, view, line) {
  const row = profile.functions.findIndex((each) => each.id === id);
  if (row < 0) return [remark(`Function ${id} ${profile.is_stretch ? "was not sampled in this stretch" : "did not run in this profile"}.`)];
  const [{ name, full_name, about, defined, inlined, script }, details] = [profile.functions[row], await detailsOf(row)];
  if (script) return scriptFunctionView(measure, row, details);
  const neighbours = html("div", { class: "aside" }, profile.is_stretch ? card("Callers and callees", "", remark("A stretch has no counts of calls. The sampled stacks that lead here are below.")) : [
    !inlined && neighbourCard("Callers", details.callers),
    details.inlining.length > 0 && inliningCard(inlined ? "Inlined into" : "Inlined here", details.inlining),
    defined && !inlined && neighbourCard("Callees", details.callees),
    details.sites.length > 0 && card("Indirect calls", "targets of each site", siteTables(row, details.sites))]);
  return [
    html("h2", { class: "code title" }, full_name ?? name, html("small", {}, [defined && !inlined && `function ${id}`, details.home, about].filter(Boolean).join(" · "))),
    figuresOf(measure, row, details),
    html("div", { class: "split" }, defined && codeCard(row, details, { view, line, prefersTime: measure?.metric.name === "time" }), neighbours),
    causesCard(measure, row),
  ];
}
