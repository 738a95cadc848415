// Spans by name, a server's requests among them.

import { addressTo } from "../common/address.mjs";
import { html, svg } from "../common/dom.mjs";
import { compact, grouped, largest, shortDuration } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { card, figureCell, grid, nameCell, noteOfCut, remark, shareCell, tabs } from "../common/widgets.mjs";
import { profile } from "./data.mjs";

/** @import { SpanRow } from "./data.mjs" */
/** @typedef {import("../common/sorted-table.mjs").Column<SpanRow>} Column */

/** A server's spans are its routes. */
export const SPANS_TITLE = profile.spans.every(({ kind }) => kind === "request") ? "Routes" : "Spans";
const [COUNT, NAME] = SPANS_TITLE === "Routes" ? ["requests", "route"] : ["count", "span"];
const [BAR_WIDTH, BAR_HEIGHT] = [5, 22];

/** @type {(title: string, figure: (row: SpanRow) => number | undefined, show?: (value: number) => string) => Column} */
const column = (title, figure, show = grouped) => ({
  title,
  key: (row) => figure(row) ?? null,
  cell: (row) => figureCell(figure(row) === undefined ? "–" : show(Number(figure(row)))),
});

/**
 * Heights go by the logarithm, so that one outlier shows beside thousands.
 * @param {import("./data.mjs").Histogram | null} bins
 * @param {(value: number) => string} show
 */
function histogramCell(bins, show) {
  if (!bins) return figureCell("");
  const most = Math.log1p(largest(bins.map(([, , count]) => count)));
  const describe = (/** @type {number[]} */ [from, to, count]) => `${grouped(count)} from ${show(from)} to ${show(to)}`;
  const bars = bins.map((bin, position) => {
    const height = bin[2] > 0 ? Math.max(3, (BAR_HEIGHT * Math.log1p(bin[2])) / most) : 0.5;
    return svg("rect", { x: position * BAR_WIDTH, y: BAR_HEIGHT - height, width: BAR_WIDTH - 1, height }, svg("title", {}, describe(bin)));
  });
  const width = bins.length * BAR_WIDTH;
  const label = bins.filter((bin) => bin[2] > 0).map(describe).join("; ");
  return html("td", { class: "figure" }, svg("svg", { class: "histogram", role: "img", "aria-label": label, width, height: BAR_HEIGHT, viewBox: `0 0 ${width} ${BAR_HEIGHT}` }, bars));
}

/** @param {"instructions" | "duration"} amount */
function columnsOf(amount) {
  const [show, brief] = amount === "duration" ? [shortDuration, shortDuration] : [grouped, compact];
  const has = (/** @type {(row: SpanRow) => boolean} */ test, /** @type {Column} */ optional) => (profile.spans.some(test) ? [optional] : []);
  const total = column(amount === "duration" ? "total" : "share", (row) => row[amount]?.total, show);
  /** @type {Column[]} */
  const columns = [
    amount === "duration" ? total : { ...total, cell: (row) => shareCell(row.instructions?.total ?? 0, profile.instructions ?? 0) },
    column(COUNT, (row) => row.count),
    ...has((row) => row.counted < row.count, column("counted", (row) => row.counted)),
    ...has((row) => row.failed > 0, column("failed", (row) => row.failed)),
    ...(amount === "duration" ? [] : [column("total", (row) => row.instructions?.total, brief)]),
    column("median", (row) => row[amount]?.median, show),
    column("99th", (row) => row[amount]?.p99, show),
    column("worst", (row) => row[amount]?.worst, show),
    { title: "spread", cell: (row) => histogramCell(row.histograms[amount], brief) },
    { title: NAME, cell: ({ name }) => nameCell(name) },
  ];
  return columns;
}

/** @param {"instructions" | "duration"} amount */
const noteOf = (amount) => `${amount === "duration" ? "duration, by the clock" : "exact instructions"}; the spread's scales are logarithmic`;

/** @type {("instructions" | "duration")[]} */
const AMOUNTS = /** @type {const} */ (["instructions", "duration"]).filter((amount) => profile.spans.some((row) => row[amount]));

/** @param {number} most */
export function spansCards(most) {
  return AMOUNTS.map((amount) => {
    const [columns, rows] = [columnsOf(amount), [...profile.spans].sort((a, b) => (b[amount]?.total ?? 0) - (a[amount]?.total ?? 0))];
    const cells = rows.slice(0, most).map((row) => columns.map(({ cell }) => cell(row)));
    return card(amount === AMOUNTS[0] ? SPANS_TITLE : `${SPANS_TITLE} by duration`, noteOfCut(noteOf(amount), most, rows.length), grid(columns.map(({ title }) => title), cells));
  });
}

/** @param {string | undefined} chosen */
export function spansView(chosen) {
  const amount = AMOUNTS.find((each) => each === chosen) ?? AMOUNTS[0] ?? "instructions";
  const choices = AMOUNTS.length > 1 && tabs("Amount", AMOUNTS.map((each) => [addressTo([SPANS_TITLE.toLowerCase(), each]), each, each === amount]));
  return [
    choices,
    card(SPANS_TITLE, noteOf(amount), sortedTable(`${NAME}s`, profile.spans, ({ name }) => name, columnsOf(amount))),
    remark("For a page of one name alone, with its own flame graph, pass --span NAME; for its costliest span, add --worst."),
  ];
}
