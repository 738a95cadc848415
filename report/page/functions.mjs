// The table of all functions, to sort and to search.

import { profile } from "./data.mjs";
import { html } from "./dom.mjs";
import { grouped } from "./numbers.mjs";
import { figureCell, functionLink, nameCell, shareCell } from "./widgets.mjs";

/** @typedef {import("./data.mjs").Row} FunctionRow */
/** @typedef {{ title: string, key?: (row: FunctionRow) => number | null, cell: (row: FunctionRow, position: number) => HTMLElement }} Column */

const PAGE = 200;

/** @returns {Column[]} */
function tableColumns() {
  const { time, instructions, heap, functions } = profile;
  /** @type {(title: string, key: (row: FunctionRow) => number | null) => Column} */
  const count = (title, key) => ({ title, key, cell: (row) => figureCell(grouped(key(row))) });
  /** @type {(title: string, key: (row: FunctionRow) => number, whole: number, kind: "time" | "count") => Column} */
  const share = (title, key, whole, kind) => ({ title, key, cell: (row) => shareCell(key(row), whole, kind) });
  return [
    time && share("self time", (row) => row.own, time.computing, "time"),
    time && share("total time", (row) => row.total, time.computing, "time"),
    instructions !== null && share("share", (row) => row.instructions ?? 0, instructions, "count"),
    instructions !== null && count("instructions", (row) => row.instructions),
    functions.some((row) => row.inclusive !== null) && count("inclusive", (row) => row.inclusive),
    count("entries", (row) => row.entries),
    count("backedges", (row) => row.backedges),
    heap && count("allocations", (row) => row.allocated?.count ?? null),
    heap && heap.bytes !== null && count("allocated", (row) => row.allocated?.bytes ?? null),
    heap && heap.live !== null && count("live", (row) => row.allocated?.live ?? null),
    /** @type {Column} */ ({ title: "function", cell: (_, position) => nameCell(functionLink(position)) }),
  ].filter((column) => !!column);
}

/** Outlasts the view, so that going back finds the table as it was. */
const tableState = { query: "", sort: profile.instructions === null ? "" : "instructions", isReversed: false };

/** @param {Column} column */
function matchingRows({ key }) {
  const words = tableState.query.toLowerCase().split(/\s+/);
  const { functions } = profile;
  const rows = [...functions.keys()].filter((row) => {
    const name = `${functions[row].name} ${functions[row].full_name ?? ""}`.toLowerCase();
    return words.every((word) => name.includes(word));
  });
  const { compare } = new Intl.Collator("en", { numeric: true });
  rows.sort(key ? (a, b) => (key(functions[b]) ?? -1) - (key(functions[a]) ?? -1) : (a, b) => compare(functions[a].name, functions[b].name));
  return tableState.isReversed ? rows.reverse() : rows;
}

export function functionsView() {
  const columns = tableColumns();
  const body = html("tbody");
  const status = html("p", { class: "status", role: "status" });
  const more = html("button", { class: "more", onclick: () => showRows(body.rows.length * 3) }, "Show more");
  const search = html("input", {
    type: "search", id: "search", value: tableState.query, placeholder: "Search functions  ( / )", "aria-label": "Search functions",
    oninput: () => {
      tableState.query = search.value;
      showRows(PAGE);
    },
    onkeydown: (event) => event.key === "Enter" && body.querySelector("a")?.click(),
  });
  const headings = columns.map(({ title, key }) => {
    const onclick = () => {
      Object.assign(tableState, { isReversed: tableState.sort === title && !tableState.isReversed, sort: title });
      showRows(PAGE);
    };
    return html("th", { class: key ? "figure" : "name" }, html("button", { onclick }, title));
  });

  /** @param {number} limit */
  function showRows(limit) {
    const sorted = columns.find(({ title }) => title === tableState.sort) ?? columns[0];
    const rows = matchingRows(sorted);
    const shown = rows.slice(0, limit).map((row) => html("tr", {}, columns.map(({ cell }) => cell(profile.functions[row], row))));
    body.replaceChildren(...shown);
    const order = !sorted.key === tableState.isReversed ? "descending" : "ascending";
    headings.forEach((heading, column) => (heading.ariaSort = columns[column] === sorted ? order : null));
    status.textContent = `${grouped(rows.length)} of ${grouped(profile.functions.length)} functions that ran or were called`;
    more.hidden = rows.length <= limit;
  }

  showRows(PAGE);
  const table = html("table", { id: "functions" }, html("thead", {}, html("tr", {}, headings)), body);
  return [html("section", { class: "card" }, html("div", { class: "toolbar" }, search, status), table, more)];
}
