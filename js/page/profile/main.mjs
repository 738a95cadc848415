// The page of a profile: its views, and its switches.

import { addressWith } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { metricSwitch } from "../common/metric.mjs";
import { showPage } from "../common/shell.mjs";
import { remark } from "../common/widgets.mjs";
import { treeView } from "./call-tree.mjs";
import { coverageView } from "./coverage.mjs";
import { chosenMeasure, isFolded, profile } from "./data.mjs";
import { flameView } from "./flame.mjs";
import { functionView } from "./function.mjs";
import { functionsView } from "./functions.mjs";
import { linesView } from "./lines.mjs";
import { memoryView } from "./memory.mjs";
import { overviewView } from "./overview.mjs";
import { sizeView } from "./size.mjs";
import { SPANS_TITLE, spansView } from "./spans.mjs";

/** Neither the metric nor the folding changes these. */
const UNWEIGHED_VIEWS = ["memory", "coverage", "size", SPANS_TITLE.toLowerCase()];

function foldSwitch() {
  const onchange = () => (location.hash = addressWith({ fold: Number(!isFolded()) }));
  const title = "Charge the standard library's functions to the code that called them ( F )";
  return profile.folded !== null && html("label", { class: "control", title }, html("input", { type: "checkbox", id: "fold", checked: isFolded(), onchange }), "Fold library code");
}

/**
 * @param {string} view
 * @param {string[]} parts
 */
async function drawView(view, [first, ...rest]) {
  if (view === "coverage") return coverageView(first);
  if (view === SPANS_TITLE.toLowerCase()) return spansView(first);
  if (view === "memory" && profile.memory) return memoryView(profile.memory);
  if (view === "size") return sizeView();
  const measure = await chosenMeasure();
  if (view === "function") return functionView(measure, first, ...rest);
  if (view === "functions") return functionsView(measure);
  const stackView = new Map([["tree", treeView], ["flame", flameView], ["lines", linesView]]).get(view);
  if (!stackView) return overviewView(measure);
  return measure ? stackView(measure) : [remark("This view needs samples or counts, and this profile has neither.")];
}

/** @type {([string, string] | false)[]} */
const sections = [
  ["overview", "Overview"],
  ["functions", "Functions"],
  ["tree", "Call tree"],
  ["flame", "Flame graph"],
  profile.has_lines && ["lines", "Lines"],
  !!profile.memory && ["memory", "Memory"],
  ["coverage", "Coverage"],
  ["size", "Size"],
  profile.spans.length > 0 && [SPANS_TITLE.toLowerCase(), SPANS_TITLE],
];

await showPage({
  title: profile.title,
  badges: [
    html("span", { class: profile.exact ? "badge exact" : "badge inexact" }, profile.exact ? "exact counts" : "NOT EXACT"),
    profile.ending && html("span", { class: "badge" }, profile.ending),
  ],
  warnings: profile.warnings,
  sections: sections.filter((section) => !!section),
  subviews: { function: "functions" },
  controls: (view) => (UNWEIGHED_VIEWS.includes(view) ? [] : [metricSwitch(profile.metrics, view === "lines" && !isFolded()), foldSwitch()]),
  draw: drawView,
});
