// The page of a comparison.

import { html } from "../common/dom.mjs";
import { flameGraph } from "../common/flame-graph.mjs";
import { inFull, metricSwitch, selfNote, stackNote } from "../common/metric.mjs";
import { showPage } from "../common/shell.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { treeOf } from "../common/stacks.mjs";
import { card, figureCell, grid, nameCell, noteOfCut, remark } from "../common/widgets.mjs";
import { chosenChanges, comparison } from "./data.mjs";
import { changeColumns, changedName, relative, signed, stacksLink } from "./tables.mjs";

const MOVERS = 8;
const LINES_NOTE = "exact instructions; a line has its number in the new build, unless it is gone";

/**
 * A frame is as wide as its old and new amounts together, so that what is gone shows too.
 * @param {import("./data.mjs").Changes} changes
 */
function differentialFlame({ metric, nodes, whole }) {
  const tree = treeOf(nodes.map(([parent, name, before, after]) => [parent, name, before + after, 0]));
  const changeAt = (/** @type {number} */ position) => (position < 0 ? whole : /** @type {number[]} */ (nodes[position].slice(2)));
  const show = (/** @type {number} */ amount) => inFull(metric, amount);
  const graph = flameGraph(tree, {
    name: (name) => comparison.names[name][0],
    searched: (name) => comparison.names[name].join(" "),
    link: stacksLink,
    amount: ({ position }) => {
      const [before, after] = changeAt(position);
      return `${show(before)} → ${show(after)} · ${signed(show, after - before)} ${relative(before, after)}`;
    },
    look: ({ position }) => {
      const [before, after] = changeAt(position);
      return { class: after > before ? "more" : "less", "--shade": Math.sqrt(Math.abs(after - before) / (Math.max(before, after) || 1)) };
    },
  });
  return card(`Differential flame graph of ${metric.label}`, `${stackNote(metric)}; red costs more and blue less, and a width is old and new together`, graph);
}

/**
 * @param {string} title
 * @param {string} note
 * @param {import("../common/metric.mjs").Metric | null} metric
 * @param {import("./tables.mjs").Changed[]} all the largest change first
 * @param {number} [count] how many changed, if `all` has only some
 */
function moversCard(title, note, metric, all, count = all.length) {
  const columns = changeColumns(metric, all);
  return all.length > 0 && card(title, noteOfCut(note, MOVERS, count), grid(columns.map((column) => column.title), all.slice(0, MOVERS).map((each) => columns.map(({ cell }) => cell(each)))));
}

/** @param {import("./data.mjs").Changes | undefined} changes */
function summary(changes) {
  const { gates, totals, spans, lines } = comparison;
  const verdicts = gates.map(([demand, failure]) => html("p", { class: failure ? "inexact" : "exact" }, failure ? `Failed: ${failure}` : `Passed: ${demand}`));
  /** @type {(title: string, sign: number) => HTMLElement | false} */
  const movers = (title, sign) => !!changes &&
    moversCard(title, `self ${changes.metric.label}, ${selfNote(changes.metric)}`, changes.metric, changes.functions.filter(([before, after]) => Math.sign(after - before) === sign));
  return [
    gates.length > 0 && card("Gates", "", verdicts),
    spans.length > 0 && card("Spans", "exact instructions of the mean span", grid(["count", "old", "new", "change", "relative", "span"], spans.map(([name, cells]) => [...cells.map(figureCell), nameCell(name)]))),
    card("Totals", "counts are exact, and time is sampled", grid(["old", "new", "change", "relative", "total"], totals.map(([name, cells]) => [...cells.map(figureCell), nameCell(name)]))),
    changes?.functions.length === 0 && remark(`No function differs in ${changes.metric.label}.`),
    movers("More costly", 1),
    movers("Less costly", -1),
    moversCard("Lines that changed", LINES_NOTE, null, lines, comparison.all_lines),
    changes && html("div", { class: "preview" }, differentialFlame(changes)),
  ];
}

/** @param {string} view */
async function drawComparison(view) {
  const [changes, { lines }] = [await chosenChanges(), comparison];
  if (view === "lines") return [card("Lines that changed", noteOfCut(LINES_NOTE, lines.length, comparison.all_lines), sortedTable("lines", lines, changedName, changeColumns(null, lines)))];
  if (!changes || view === "overview") return summary(changes);
  if (view === "flame") return [differentialFlame(changes)];
  const { metric, functions } = changes;
  return [card(`Functions whose self ${metric.label} changed`, selfNote(metric), sortedTable("functions", functions, changedName, changeColumns(metric, functions)))];
}

/** @type {([string, string] | false)[]} */
const sections = [["overview", "Overview"], ["functions", "Functions"], ["flame", "Flame graph"], comparison.lines.length > 0 && ["lines", "Lines"]];

await showPage({
  title: [...new Set(comparison.modules)].join(" → "),
  badges: [
    html("span", { class: "badge" }, `old: ${comparison.profiles[0]}`),
    html("span", { class: "badge" }, `new: ${comparison.profiles[1]}`),
    html("span", { class: comparison.exact ? "badge exact" : "badge inexact" }, comparison.exact ? "exact counts" : "NOT EXACT"),
  ],
  warnings: comparison.warnings,
  sections: sections.filter((section) => !!section),
  controls: (view) => [view !== "lines" && metricSwitch(comparison.metrics, view === "functions")],
  draw: drawComparison,
});
