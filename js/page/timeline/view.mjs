// The Timeline view, and the strip of it that other views begin with.

import { addressTo, addressWith } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { duration, grouped, percent, shortDuration } from "../common/numbers.mjs";
import { card, figureCell, grid, nameCell, remark, shareCell, sideBySide } from "../common/widgets.mjs";
import { profile } from "../profile/data.mjs";
import { bareLink, functionLink } from "../profile/links.mjs";
import { addressOfStretch, drawChart, moment } from "./chart.mjs";
import { DOING } from "./data.mjs";
import { choicesFor, inSeconds, measureOf, timeByDoing } from "./stretch.mjs";

/** @import { Measure } from "../profile/data.mjs" */
/** @import { Stretch, Timeline } from "./data.mjs" */

const [STRIP_TRACKS, FUNCTIONS_SHOWN] = [4, 12];
/** The rows of stacks for all tracks together, and the least and the most for one. */
const [STACK_ROWS, LEAST_ROWS, MOST_ROWS] = [48, 6, 24];
/** A page that was made with `--from` or `--to` has only a part of the run. */
const ALL = profile.is_stretch ? "this part of the run" : "the whole run";
/** What each colour stands for, but those of functions. @type {Record<string, string>} */
const LEGEND = {
  computing: "computing", waiting: "waiting", outside: "outside wasm", start_up: "start-up", instrumenting: "instrumenting",
  stage: "stage", span: "span", failed_span: "failed span", host_call: "in the host", trap: "trap",
};

/** @type {(timeline: Timeline) => Stretch} */
const wholeOf = ({ start, end }) => ({ from: start, to: Math.max(end, start + 1) });

/** @param {string} text */
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** @param {Stretch} stretch */
const spelled = ({ from, to }) => [from, to].map((time) => moment(time, Math.min(1000, (to - from) / 10))).join(" to ");

/**
 * Returns the measures of time and of waiting, if the run has any of them.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 */
const timedMeasures = (timeline, stretch) =>
  ["time", "waiting"].flatMap((wanted) => profile.metrics.filter(({ name }) => name === wanted)).map((metric) => measureOf(timeline, stretch, metric));

/**
 * Names a stretch by the longest stack that has most of a `measure`.
 * @param {Measure} measure
 */
function mainStack({ tree, whole, metric }) {
  const frames = [];
  for (let frame = tree.root.children[0]; frame?.total > whole / 2; frame = frame.children[0]) frames.push(frame);
  const links = frames.flatMap(({ key }, depth) => [depth > 0 && " > ", bareLink(Number(key))]);
  const share = percent(frames.at(-1)?.total ?? 0, whole);
  return frames.length > 0 && html("p", { class: "main-stack" }, `${share} of its ${metric.name === "waiting" ? "waiting" : "computing"} is in `, links);
}

/**
 * Says what is picked, and whether the view goes by that.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 * @param {boolean} isApplied
 */
function describePicked(timeline, stretch, isApplied) {
  const byDoing = timeByDoing(timeline, stretch);
  /** @type {[number, string][]} */
  const parts = [[byDoing[DOING.computing], "computing"], [byDoing[DOING.probes], "in probes"], [byDoing[DOING.waiting], "waiting"], [byDoing[DOING.javaScript] + byDoing[DOING.engine], "outside wasm"]];
  const spent = parts.filter(([time]) => time > 0).map(([time, what]) => `${duration(time)} ${what}`).join(", ");
  const scope = isApplied ? "Times are of this stretch." : "This view does not go by the stretch.";
  return html("p", { class: "picked", role: "status" },
    html("b", {}, spelled(stretch)), `: ${spent || "no samples"}. ${scope} ${profile.is_stretch ? "" : "Exact counts are for the whole run, or for a span. "}`,
    html("a", { href: addressWith({ from: null, to: null }) }, `Show ${profile.is_stretch ? "all of " : ""}${ALL}`));
}

/**
 * Says that the stretch in the address has no time in common with the timeline.
 * @param {Timeline} timeline
 */
export const emptyStretchNote = (timeline) =>
  html("p", { class: "caveat", role: "status" }, `That stretch is empty or lies outside the timeline, which goes from ${spelled(wholeOf(timeline))}. All of it is shown.`);

/**
 * The whole run in a few rows, with the stretch that is `picked`.
 * @param {Timeline} timeline
 * @param {Stretch | null} picked
 * @param {boolean} isApplied whether the view below goes by that
 */
export function stripCard(timeline, picked, isApplied) {
  const busiest = [...timeline.tracks].sort((a, b) => b.places.length - a.places.length).slice(0, STRIP_TRACKS);
  const tracks = timeline.tracks.filter((track) => busiest.includes(track));
  const room = { stacks: busiest[1]?.places.length > 0 ? 2 : 3, lanes: 1, hasCurves: false };
  const cut = timeline.tracks.length > tracks.length ? `; the ${tracks.length} busiest of ${timeline.tracks.length} tracks` : "";
  return html("section", { class: "card strip" },
    html("h2", {}, html("a", { href: addressTo(["timeline"], { from: null, to: null }) }, capitalized(ALL)), " ", html("small", {}, `sampled; drag to pick a stretch${cut}`)),
    drawChart(timeline, tracks, { shown: wholeOf(timeline), picked, room }),
    picked && describePicked(timeline, picked, isApplied));
}

/**
 * Has only the colours that the timeline uses.
 * @param {Timeline} timeline
 */
function legend({ doing, tracks, moments }) {
  const looks = { [DOING.waiting]: "waiting", [DOING.javaScript]: "outside", [DOING.engine]: "outside" };
  const events = [...tracks.flatMap((track) => track.events), ...moments.map(([, event]) => event)];
  const used = new Set([...doing.map((each) => looks[each] ?? "computing"), ...events.map(([, , kind]) => kind)]);
  return html("ul", { class: "legend" }, Object.entries(LEGEND).map(([look, text]) => used.has(look) && html("li", {}, html("i", { class: look }), text)));
}

/**
 * @param {Timeline} timeline
 * @param {Stretch} shown
 */
function stretchForm(timeline, shown) {
  const [from, to] = /** @type {const} */ (["from", "to"]).map((id) => html("input", { id, type: "number", step: "any", min: 0, required: true, value: inSeconds(shown[id]) }));
  const pick = () => {
    const [first, last] = [from, to].map((input) => input.valueAsNumber * 1e6).sort((a, b) => a - b);
    location.hash = addressWith(choicesFor(timeline, { from: first, to: last }));
  };
  return html("form", { class: "toolbar", onsubmit: (event) => (event.preventDefault(), pick()) },
    html("label", {}, "From ", from), html("label", {}, "to ", to, " s"), html("button", {}, "Pick"),
    legend(timeline));
}

/** @param {Timeline} timeline */
function momentsCard(timeline) {
  const hasThreads = timeline.tracks.filter(({ places }) => places.length > 0).length > 1;
  const rows = timeline.moments.map(([track, [from, to, , label]]) => [
    figureCell(moment(from, 1000)),
    figureCell(to - from > 1 ? shortDuration((to - from) * 1000) : ""),
    nameCell(html("a", { href: addressOfStretch(timeline, { from, to }), class: "code" }, label, hasThreads && html("small", {}, timeline.tracks[track].name))),
  ]);
  const cut = rows.length < timeline.moment_count ? `${rows.length} of ${grouped(timeline.moment_count)} ` : "";
  return rows.length > 0 && card("What stands out", `${cut}in ${ALL}; each picks its stretch`, grid(["from", "length", "what"], rows));
}

/**
 * @param {Measure[]} measures
 * @param {string} title
 */
function functionsCard(measures, title) {
  const amountOf = (/** @type {number} */ row, /** @type {"own" | "total"} */ kind) => measures.reduce((all, { costs }) => all + (costs.get(row)?.[kind] ?? 0), 0);
  const whole = measures.reduce((all, measure) => all + measure.whole, 0);
  const rows = [...new Set(measures.flatMap(({ costs }) => [...costs.keys()]))].map((row) => ({ row, own: amountOf(row, "own"), total: amountOf(row, "total") }));
  const top = rows.sort((a, b) => b.own - a.own || b.total - a.total).slice(0, FUNCTIONS_SHOWN);
  const cells = top.map(({ row, own, total }) => [shareCell(own, whole, "time"), shareCell(total, whole, "time"), nameCell(functionLink(row))]);
  const hasWaiting = measures.some(({ metric }) => metric.name === "waiting");
  return card(title, hasWaiting ? "sampled; computing and waiting" : "sampled", top.length > 0 ? grid(["self", "total", "function"], cells) : remark("No wasm was sampled then."));
}

/**
 * @param {Timeline} timeline
 * @param {Stretch | null} picked
 */
export function timelineView(timeline, picked) {
  const [shown, sampled] = [picked ?? wholeOf(timeline), timeline.tracks.filter(({ places }) => places.length > 0).length];
  const room = { stacks: Math.min(MOST_ROWS, Math.max(LEAST_ROWS, Math.floor(STACK_ROWS / sampled))), lanes: 4, hasCurves: true };
  const measures = timedMeasures(timeline, shown);
  const [largest] = [...measures].sort((a, b) => b.whole - a.whole);
  const remarks = timeline.remarks.map((text) => remark(`${capitalized(text)}.`));
  return [
    card(picked ? `Timeline from ${spelled(picked)}` : "Timeline", "stacks are sampled; drag to pick a stretch, or click a call or an event",
      stretchForm(timeline, shown), picked && largest && mainStack(largest), drawChart(timeline, timeline.tracks, { shown, room }), remarks,
      remark("Callers are above their callees. Where a stack is too deep, the callers that all share are left out, and the last row has the innermost function.")),
    sideBySide(functionsCard(measures, picked ? "Functions in the stretch" : "Functions"), momentsCard(timeline)),
  ];
}
