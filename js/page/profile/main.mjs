// The page of a profile: its views, and its switches.

import { addressWith, chosen } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { metricSwitch } from "../common/metric.mjs";
import { showPage } from "../common/shell.mjs";
import { remark } from "../common/widgets.mjs";
import { chosenTimeline } from "../timeline/data.mjs";
import { DOING_OF_METRIC, chosenStretch, isStretchAsked, measureOf, withTimeOf } from "../timeline/stretch.mjs";
import { emptyStretchNote, stripCard, timelineView } from "../timeline/view.mjs";
import { treeView } from "./call-tree.mjs";
import { coverageView } from "./coverage.mjs";
import { chosenMeasure, detailsOf, isFolded, profile } from "./data.mjs";
import { flameView } from "./flame.mjs";
import { functionView } from "./function.mjs";
import { functionsView } from "./functions.mjs";
import { linesView } from "./lines.mjs";
import { memoryView } from "./memory.mjs";
import { overviewView, stretchOverview } from "./overview.mjs";
import { sizeView } from "./size.mjs";
import { SPANS_TITLE, spansView } from "./spans.mjs";

/** Neither the metric nor the folding changes these. */
const UNWEIGHED_VIEWS = ["memory", "coverage", "size", SPANS_TITLE.toLowerCase()];

function foldSwitch() {
  const onchange = () => (location.hash = addressWith({ fold: Number(!isFolded()) }));
  const title = "Charge the functions of the standard library and of an interpreter to the code that called them ( F )";
  return profile.folded !== null && html("label", { class: "control", title }, html("input", { type: "checkbox", id: "fold", checked: isFolded(), onchange }), "Fold library code");
}

/**
 * @param {string} view
 * @param {string[]} parts
 * @param {import("./data.mjs").Measure | undefined} measure
 * @param {typeof detailsOf} findDetails
 */
async function drawBody(view, [first, ...rest], measure, findDetails) {
  if (profile.is_stretch && ["coverage", "size"].includes(view)) return [remark("This view needs counts, which have no time. Make the page without --from and --to.")];
  if (view === "coverage") return coverageView(first);
  if (view === SPANS_TITLE.toLowerCase()) return spansView(first);
  if (view === "memory" && profile.memory) return memoryView(profile.memory);
  if (view === "size") return sizeView();
  if (view === "function") return functionView(measure, findDetails, first, ...rest);
  if (view === "functions") return functionsView(measure);
  const stackView = new Map([["tree", treeView], ["flame", flameView], ["lines", linesView]]).get(view);
  if (!stackView) return undefined;
  return measure ? stackView(measure) : [remark("This view needs samples or counts, and this profile has neither.")];
}

/**
 * While a stretch is picked, every view begins with the strip that shows it.
 * @param {string} view
 * @param {string[]} parts
 */
async function drawView(view, parts) {
  const needsTimeline = ["overview", "timeline"].includes(view) || chosen("from") || chosen("to");
  const timeline = profile.has_timeline && needsTimeline ? await chosenTimeline() : null;
  const stretch = timeline && chosenStretch(timeline);
  const note = timeline && !stretch && isStretchAsked() && emptyStretchNote(timeline);
  if (timeline && view === "timeline") return [note, stretch && stripCard(timeline, stretch, true), ...timelineView(timeline, stretch)];
  const whole = UNWEIGHED_VIEWS.includes(view) ? undefined : await chosenMeasure();
  if (timeline && stretch && whole && whole.metric.name in DOING_OF_METRIC) {
    const measure = measureOf(timeline, stretch, whole.metric);
    const body = await drawBody(view, parts, measure, async (row) => withTimeOf(timeline, stretch, row, await detailsOf(row)));
    return [stripCard(timeline, stretch, true), ...(body ?? stretchOverview(measure))];
  }
  const [strip, body] = [timeline && stripCard(timeline, stretch, false), await drawBody(view, parts, whole, detailsOf)];
  return stretch ? [strip, ...(body ?? overviewView(whole, null))] : [note, ...(body ?? overviewView(whole, strip))];
}

/** @type {([string, string] | false)[]} */
const sections = [
  ["overview", "Overview"],
  profile.has_timeline && ["timeline", "Timeline"],
  ["functions", "Functions"],
  ["tree", "Call tree"],
  ["flame", "Flame graph"],
  profile.has_lines && ["lines", "Lines"],
  !!profile.memory && ["memory", "Memory"],
  !profile.is_stretch && ["coverage", "Coverage"],
  !profile.is_stretch && ["size", "Size"],
  profile.spans.length > 0 && [SPANS_TITLE.toLowerCase(), SPANS_TITLE],
];

await showPage({
  title: profile.title,
  badges: [
    !profile.is_stretch && html("span", { class: profile.exact ? "badge exact" : "badge inexact" }, profile.exact ? "exact counts" : "NOT EXACT"),
    profile.ending && html("span", { class: "badge" }, profile.ending),
  ],
  warnings: profile.warnings,
  sections: sections.filter((section) => !!section),
  subviews: { function: "functions" },
  controls: (view) => (UNWEIGHED_VIEWS.includes(view) ? [] : [view !== "timeline" && metricSwitch(profile.metrics, view === "lines" && !isFolded()), foldSwitch()]),
  draw: drawView,
});
