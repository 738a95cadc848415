// The functions and lines that changed.

import { addressTo } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { inFull } from "../common/metric.mjs";
import { grouped, largest, percent } from "../common/numbers.mjs";
import { codeName, figureCell, nameCell, sourceCell } from "../common/widgets.mjs";
import { comparison } from "./data.mjs";

/** @typedef {[number, number, number, string?, string?]} Changed The old and new amounts, the function, and for a line, its position and text. */

/**
 * Writes `+1,200`.
 * @param {(amount: number) => string} show
 * @param {number} step
 */
export const signed = (show, step) => (step === 0 ? "0" : (step > 0 ? "+" : "−") + show(Math.abs(step)));

/**
 * @param {number} before
 * @param {number} after
 */
export function relative(before, after) {
  if (before === after) return "";
  if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
  return after > before ? `+${grouped(Math.max(0.1, (100 * (after - before)) / before))}%` : `−${percent(before - after, before)}`;
}

/** @param {number} name */
export const stacksLink = (name) =>
  codeName(comparison.names[name][0], { href: addressTo(["flame"], { q: comparison.names[name][0] }), title: comparison.names[name][1] });

/** @param {Changed} changed */
export const changedName = ([, , name, position, text]) => [position, comparison.names[name][1], text].filter(Boolean).join(" ");

/**
 * @param {import("../common/metric.mjs").Metric | null} metric null for lines, which are by instructions
 * @param {Changed[]} all
 * @returns {import("../common/sorted-table.mjs").Column<Changed>[]}
 */
export function changeColumns(metric, all) {
  const show = (/** @type {number} */ amount) => (metric ? inFull(metric, amount) : grouped(amount));
  const step = (/** @type {Changed} */ [before, after]) => after - before;
  const most = largest(all.map((each) => Math.abs(step(each))));
  /** @param {Changed} each */
  const stepCell = (each) => html("td", { class: `share ${step(each) > 0 ? "more" : "less"}`, "--share": Math.abs(step(each)) / most }, signed(show, step(each)));
  /** @param {Changed} each */
  const place = ([, , name, position, text]) =>
    position ? sourceCell(codeName(position, { note: comparison.names[name][0] }), text) : nameCell(stacksLink(name));
  return [
    { title: "change", key: (each) => Math.abs(step(each)), cell: stepCell },
    { title: "relative", key: ([before, after]) => after / (before || Number.MIN_VALUE), cell: ([before, after]) => figureCell(relative(before, after)) },
    { title: "old", key: ([before]) => before, cell: ([before]) => figureCell(show(before)) },
    { title: "new", key: ([, after]) => after, cell: ([, after]) => figureCell(show(after)) },
    { title: metric ? "function" : "line", cell: place },
  ];
}
