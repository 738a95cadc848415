// Source or wasm text, with heat in the margin.

import { html } from "../common/dom.mjs";
import { compact, grouped, largest, percent, sum } from "../common/numbers.mjs";
import { whenShown } from "../common/place.mjs";

/** A long listing is built in runs of this many lines, as they come into view. */
const RUN_OF_LINES = 200;
/** A shorter one is built at once, so that the browser's own search finds all of it. */
const LONG = 4000;

/**
 * @typedef {object} Listing
 * @property {import("./data.mjs").Line[]} lines
 * @property {(line: number) => string} [classOf]
 * @property {number} first the position of the line to scroll to
 * @property {boolean} isAsked whether that line is marked, and gets the focus
 */

/**
 * Returns the frame, and a function that goes to a line.
 * @param {Listing} listing
 */
export function drawListing({ lines, classOf, first, isAsked }) {
  const allTime = sum(lines.map((line) => line[3]));
  const [mostRuns, mostTime] = [largest(lines.map((line) => line[2] ?? 0)), largest(lines.map((line) => line[3]))];
  const figure = matchMedia("(width < 700px)").matches ? compact : grouped;

  /** @param {number} position */
  function drawLine(position) {
    const [label, text, runs, time, notes] = lines[position];
    const indent = text.slice(0, text.length - text.trimStart().length);
    return html("div", { class: `line ${classOf?.(position) ?? (label === "" ? "heading" : runs === 0 ? "cold" : "")}` },
      html("span", { class: "runs", "--heat": Math.sqrt((runs ?? 0) / (mostRuns || 1)) }, runs !== null && figure(runs)),
      html("span", { class: "spent", "--heat": Math.sqrt(time / (mostTime || 1)) }, time > 0 && percent(time, allTime)),
      html("span", { class: "label" }, label),
      html("span", { class: "text", "--indent": indent.length }, indent && html("span", { class: "indent" }, indent), text.trimStart(), notes && html("small", {}, notes)));
  }

  const sizeOf = (/** @type {number} */ run) => Math.min(RUN_OF_LINES, lines.length - run * RUN_OF_LINES);
  const runs = Array.from({ length: Math.ceil(lines.length / RUN_OF_LINES) }, (_, run) => html("div", { class: "run", "--lines": sizeOf(run) }));
  /** @param {number} run */
  function build(run) {
    if (runs[run]?.childElementCount === 0) runs[run].append(...Array.from({ length: sizeOf(run) }, (_, line) => drawLine(run * RUN_OF_LINES + line)));
  }

  const head = html("div", { class: "line head" }, ["runs", allTime > 0 ? "time" : "", "at", ""].map((text) => html("span", {}, text)));
  const widths = { "--runs": Math.max(figure(mostRuns).length, 5), "--spent": allTime > 0 ? 7 : 0, "--label": Math.max(largest(lines.map(([label]) => label.length)), 2) };
  const frame = html("div", { class: "listing scrolls", tabindex: 0, role: "region", "aria-label": "Listing", ...widths }, head, runs);
  const watcher = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && build(runs.findIndex((run) => run === each.target))), { root: frame, rootMargin: "1500px" });
  runs.forEach((element, run) => (lines.length < LONG ? build(run) : watcher.observe(element)));

  /**
   * @param {number} position
   * @param {boolean} [isMarked]
   */
  function goTo(position, isMarked = true) {
    const run = Math.floor(position / RUN_OF_LINES);
    [run - 1, run, run + 1].forEach(build);
    const line = runs[run]?.children[position % RUN_OF_LINES];
    if (!(line instanceof HTMLElement)) return;
    frame.scrollTop = line.offsetTop - frame.clientHeight / 2;
    if (!isMarked) return;
    frame.querySelector("[aria-current]")?.removeAttribute("aria-current");
    line.setAttribute("aria-current", "location");
    Object.assign(line, { tabIndex: -1 }).focus();
  }

  whenShown(() => goTo(first, isAsked));
  return { frame, goTo };
}
