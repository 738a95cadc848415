// Source or wasm text, with heat in the margin.

import { html } from "./dom.mjs";
import { grouped, largest, percent, sum } from "./numbers.mjs";

/** The browser lays out only the runs of lines that are in view. */
const RUN_OF_LINES = 200;
const SHORTCUTS = 6;

/**
 * @param {import("./data.mjs").Line[]} lines
 * @param {string | undefined} wanted the label of the line to show first; by default the hottest
 */
export function listing(lines, wanted) {
  const allTime = sum(lines.map((line) => line[3]));
  const [mostRuns, mostTime] = [largest(lines.map((line) => line[2] ?? 0)), largest(lines.map((line) => line[3]))];
  const rows = lines.map(([label, text, runs, time, notes]) =>
    html("div", { class: label === "" ? "line heading" : runs === 0 ? "line cold" : "line" },
      html("span", { class: "runs", "--heat": Math.sqrt((runs ?? 0) / (mostRuns || 1)) }, runs !== null && grouped(runs)),
      html("span", { class: "spent", "--heat": Math.sqrt(time / (mostTime || 1)) }, time > 0 && percent(time, allTime)),
      html("span", { class: "label" }, label),
      html("span", { class: "text" }, text, notes && html("small", {}, notes))));

  /** @param {HTMLElement | undefined} row */
  const reveal = (row) => {
    row?.setAttribute("tabindex", "-1");
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "center" });
  };
  const weight = (/** @type {number} */ line) => (allTime > 0 ? lines[line][3] : (lines[line][2] ?? 0));
  const hottest = [...lines.keys()].filter((line) => lines[line][0] && weight(line) > 0).sort((a, b) => weight(b) - weight(a));
  const shortcuts = hottest.slice(0, SHORTCUTS).map((line) =>
    html("button", { onclick: () => reveal(rows[line]) }, lines[line][0], html("small", {}, allTime > 0 ? percent(weight(line), allTime) : grouped(weight(line)))));

  const runs = [];
  for (let start = 0; start < rows.length; start += RUN_OF_LINES) {
    const run = rows.slice(start, start + RUN_OF_LINES);
    runs.push(html("div", { class: "run", "--lines": run.length }, run));
  }
  const head = html("div", { class: "line head" }, ["runs", allTime > 0 ? "time" : "", "at", ""].map((text) => html("span", {}, text)));
  const frame = html("div", { class: "listing", tabindex: 0, "--digits": Math.max(grouped(mostRuns).length, 4) }, head, runs);
  requestAnimationFrame(() => {
    if (wanted) reveal(rows[lines.findIndex(([label]) => label && Number(label) >= Number(wanted))]);
    else frame.scrollTop = ((hottest[0] ?? 0) / lines.length) * frame.scrollHeight - frame.clientHeight / 2;
  });
  return [shortcuts.length > 0 && html("div", { class: "toolbar chips" }, html("span", {}, "Hottest at"), shortcuts), frame];
}
