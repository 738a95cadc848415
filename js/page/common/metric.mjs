// What all views are weighed by, and the switch that picks it.

import { addressWith, chosen } from "./address.mjs";
import { html } from "./dom.mjs";
import { compact, duration, grouped } from "./numbers.mjs";

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} label
 * @property {"nanoseconds" | "bytes" | "count"} unit
 * @property {"sampled" | "exact" | "estimated"} source where its stacks come from
 * @property {boolean} divided whether a function's stacks share its inlined code in proportion
 */

/**
 * @template {Metric} M
 * @param {M[]} metrics the default first
 * @returns {M | undefined}
 */
export const chosenMetric = (metrics) => metrics.find(({ name }) => name === chosen("metric")) ?? metrics[0];

/**
 * @param {Metric} metric
 * @param {number} amount
 */
export const inFull = ({ unit }, amount) => (unit === "nanoseconds" ? duration(amount) : grouped(amount));

/**
 * @param {Metric} metric
 * @param {number} amount
 */
export const inShort = ({ unit }, amount) => (unit === "nanoseconds" ? duration(amount) : compact(amount));

/** @param {Metric} metric */
export const toneOf = ({ source }) => (source === "sampled" ? "time" : "count");

/**
 * Says how far a function's or a line's own amount can be trusted.
 * @param {Metric} metric
 */
export const selfNote = ({ source }) => (source === "sampled" ? "sampled" : "exact");

/**
 * Says the same of stacks and totals.
 * @param {Metric} metric
 */
export function stackNote({ source, divided }) {
  const notes = { sampled: "sampled", exact: "exact, for each call path", estimated: "self is exact; totals and callers are estimated, and exact with --paths" };
  return notes[source] + (divided && source === "exact" ? "; inlined code is shared among paths in proportion" : "");
}

/**
 * @param {Metric[]} metrics
 * @param {boolean} isSelfOnly whether the view has no stacks or totals, which alone can be estimates
 */
export function metricSwitch(metrics, isSelfOnly) {
  const current = chosenMetric(metrics);
  const options = metrics.map((each) => html("option", { value: each.name, selected: each === current }, each.label));
  const select = html("select", { id: "metric", onchange: () => (location.hash = addressWith({ metric: select.value })) }, options);
  const trust = current && (isSelfOnly ? selfNote(current) : current.source);
  return trust && html("div", { class: "control" },
    html("label", { for: "metric" }, "Metric"), select, html("span", { class: `badge ${trust}` }, trust));
}
