// A function's code: its source, its wasm or its flow graph.

import { chosen, remember } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { hex, percent, sum } from "../common/numbers.mjs";
import { remark, tabs } from "../common/widgets.mjs";
import { workOf } from "../flow/fold.mjs";
import { flowGraph } from "../flow/graph.mjs";
import { profile } from "./data.mjs";
import { addressOf } from "./links.mjs";
import { drawListing } from "./listing.mjs";

const SHORTCUTS = 6;

/**
 * @param {import("./data.mjs").Line[]} lines
 * @param {number[]} instructions those that each line stands for
 * @param {string | undefined} wanted the label of the line to show first; by default the hottest
 * @param {boolean} prefersTime
 */
function heatedListing(lines, instructions, wanted, prefersTime) {
  const isByTime = prefersTime && lines.some((line) => line[3] > 0);
  const weights = isByTime ? lines.map((line) => line[3]) : instructions;
  const hottest = [...lines.keys()].filter((line) => lines[line][0] && weights[line] > 0).sort((a, b) => weights[b] - weights[a]);
  const labelled = (/** @type {(label: number) => boolean} */ fits) => lines.findIndex(([label]) => label && fits(Number(label)));
  const named = [labelled((label) => label === Number(wanted)), labelled((label) => label > Number(wanted))];
  const asked = chosen("line") ? Number(chosen("line")) : named.find((line) => line >= 0);
  const { frame, goTo } = drawListing({ lines, first: asked ?? hottest[0] ?? 0, isAsked: asked !== undefined });
  const shortcuts = hottest.slice(0, SHORTCUTS).map((line) =>
    html("button", { onclick: () => (remember({ line }), goTo(line)) }, lines[line][0], html("small", {}, percent(weights[line], sum(weights)))));
  const counted = lines.some((line) => line[3] > 0) ? "Runs are exact, and time is sampled." : "Runs are exact.";
  const note = profile.is_stretch ? "Time is sampled. A stretch has no counts of runs." : counted;
  return [html("div", { class: "toolbar chips" }, shortcuts.length > 0 && html("span", {}, `Most ${isByTime ? "time" : "instructions"} at`), shortcuts, html("span", {}, note)), frame];
}

/**
 * Gives a block's instructions to its first line, since all of its lines ran equally often.
 * @param {import("./data.mjs").Details} details
 */
function instructionsOfWasm({ wasm, blocks }) {
  const work = new Map(blocks.map((block) => [hex(block[0]), workOf(block)]));
  return wasm.map(([label]) => work.get(label) ?? 0);
}

/**
 * @param {number} row
 * @param {import("./data.mjs").Details} details
 * @param {{ view?: string, line?: string, prefersTime: boolean }} wanted
 */
export function codeCard(row, details, { view, line, prefersTime }) {
  const views = [
    { id: "source", title: "Source", size: details.source.length, draw: () => heatedListing(details.source, details.source.map((each) => each[5] ?? 0), line, prefersTime) },
    { id: "wasm", title: "Wasm", size: details.wasm.length, draw: () => heatedListing(details.wasm, instructionsOfWasm(details), line, prefersTime) },
    { id: "flow", title: "Flow graph", size: details.blocks.length, draw: () => flowGraph(details, (at) => addressOf(row, "wasm", at)) },
  ].filter(({ size }) => size > 0);
  const shown = views.find(({ id }) => id === view) ?? views.find(({ id }) => id !== "source" || details.readable) ?? views[0];
  const choice = tabs("Code", views.map(({ id, title }) => [addressOf(row, id), title, id === shown?.id]));
  return html("section", { class: "card" }, shown && choice, details.unlisted && remark(details.unlisted), shown?.draw());
}
