// One function: its figures, its code, and who it calls and is called by.

import { detailsOf, profile } from "./data.mjs";
import { html } from "./dom.mjs";
import { flowGraph } from "./flow.mjs";
import { listing } from "./listing.mjs";
import { compact, duration, grouped, hex, percent, sum } from "./numbers.mjs";
import { addressOf, card, figureCell, functionLink, grid, nameCell, remark, shareCell, tabs, tiles } from "./widgets.mjs";

/** @param {import("./data.mjs").Row} row */
function figuresOf({ own, total, instructions, inclusive, entries, backedges, allocated }) {
  const { time } = profile;
  /** @type {[string, string][]} */
  const figures = [];
  if (time) figures.push([percent(own, time.computing), `self time, ${duration(own)}`], [percent(total, time.computing), `with callees, ${duration(total)}`]);
  if (instructions !== null) figures.push([grouped(instructions), `instructions, ${percent(instructions, profile.instructions ?? 0)}`]);
  if (inclusive !== null) figures.push([grouped(inclusive), `with callees, ${percent(inclusive, profile.instructions ?? 0)}`]);
  if (entries !== null) figures.push([grouped(entries), "entries"]);
  if (instructions && entries) figures.push([grouped(instructions / entries), "instructions per entry"]);
  if (backedges) figures.push([grouped(backedges), "loop repeats"]);
  if (allocated?.count) figures.push([grouped(allocated.count), "allocations"]);
  if (allocated?.bytes) figures.push([grouped(allocated.bytes), "bytes allocated"]);
  if (allocated?.live) figures.push([grouped(allocated.live), "bytes still live"]);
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
  return rows.length > 0 ? html("div", { class: "calls" }, grid(["share", "calls", "function"], rows)) : remark("None was counted.");
}

/**
 * With call paths, the neighbours are ranked by the instructions that their calls took.
 * @param {string} title
 * @param {import("./data.mjs").Calls[]} calls
 */
function neighbourCard(title, calls) {
  if (!calls.some((each) => typeof each[2] === "number")) return card(title, "counted", callTable(calls));
  const weighed = calls.map(([row, count, inclusive]) => ({ row, count, cost: inclusive ?? 0, isKnown: inclusive !== null })).sort((a, b) => b.cost - a.cost);
  const all = sum(weighed.map(({ cost }) => cost));
  const rows = weighed.map(({ row, count, cost, isKnown }) => [shareCell(cost, all), figureCell(isKnown ? compact(cost) : "-"), figureCell(compact(count)), nameCell(functionLink(row))]);
  return card(title, "counted; instructions include callees", html("div", { class: "calls" }, grid(["share", "instructions", "calls", "function"], rows)));
}

/**
 * @param {string} title
 * @param {[row: number, instructions: number][]} parts
 */
function inliningCard(title, parts) {
  const all = sum(parts.map(([, count]) => count));
  const rows = [...parts].sort((a, b) => b[1] - a[1]).map(([row, count]) => [shareCell(count, all), figureCell(compact(count)), nameCell(functionLink(row))]);
  return card(title, "counted", html("div", { class: "calls" }, grid(["share", "instructions", "function"], rows)));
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
 * @param {number} row
 * @param {import("./data.mjs").Details} details
 * @param {string | undefined} wanted
 * @param {string | undefined} line
 */
function codeCard(row, details, wanted, line) {
  const views = [
    { id: "source", title: "Source", size: details.source.length, draw: () => listing(details.source, line) },
    { id: "wasm", title: "Wasm", size: details.wasm.length, draw: () => listing(details.wasm, line) },
    { id: "flow", title: "Flow graph", size: details.blocks.length, draw: () => flowGraph(row, details) },
  ].filter(({ size }) => size > 0);
  const view = views.find(({ id }) => id === wanted) ?? views.find(({ id }) => id !== "source" || details.readable) ?? views[0];
  const choice = tabs("Code", views.map(({ id, title }) => [addressOf(row, id), title, id === view?.id]));
  return html("section", { class: "card" }, view && choice, details.unlisted && remark(details.unlisted), view?.draw());
}

/**
 * @param {string} id
 * @param {string} [view]
 * @param {string} [line]
 */
export async function functionView(id, view, line) {
  const row = profile.functions.findIndex((each) => each.id === id);
  if (row < 0) return [remark(`Function ${id} did not run in this profile.`)];
  const [{ name, full_name, about, defined, inlined }, details] = [profile.functions[row], await detailsOf(row)];
  const neighbours = html("aside", {},
    !inlined && neighbourCard("Callers", details.callers),
    details.inlining.length > 0 && inliningCard(inlined ? "Inlined into" : "Inlined here", details.inlining),
    defined && !inlined && neighbourCard("Callees", details.callees),
    details.sites.length > 0 && card("Indirect calls", "targets of each site", siteTables(row, details.sites)));
  return [
    html("h2", { class: "code title" }, full_name ?? name, html("small", {}, [defined && !inlined && `function ${id}`, details.home, about].filter(Boolean).join(" · "))),
    figuresOf(profile.functions[row]),
    html("div", { class: "split" }, defined && codeCard(row, details, view, line), neighbours),
  ];
}
