// A long table, to sort and to search.

import { chosen, remember } from "./address.mjs";
import { html } from "./dom.mjs";
import { grouped } from "./numbers.mjs";
import { fillGrid, grid, searchBox, searchTest } from "./widgets.mjs";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => HTMLElement} cell
 * @property {(item: T) => number | null} [key] what it is sorted by, from the largest down; or else by name
 */

const FIRST_ROWS = 200;

/**
 * @template T
 * @param {string} noun what the items are, in the plural
 * @param {T[]} items
 * @param {(item: T) => string} nameOf
 * @param {Column<T>[]} columns the last is that of the names
 * @param {{ usual?: number, searched?: T[] }} [options] the column that it is sorted by at first, and the items that a search looks at
 */
export function sortedTable(noun, items, nameOf, columns, { usual = 0, searched = items } = {}) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sortedColumn = () => columns.find(({ title }) => title === chosen("sort")) ?? columns[usual];
  const headings = columns.map((column) => {
    const onclick = () => {
      remember({ sort: column.title, reversed: column === sortedColumn() && !chosen("reversed") ? 1 : null, rows: null });
      showRows();
    };
    return html("button", { onclick }, column.title);
  });
  const table = Object.assign(grid(headings, []), { id: "sorted" });
  const [body, status] = [table.tBodies[0], html("p", { class: "status", role: "status" })];
  const more = html("button", { class: "more", onclick: () => (remember({ rows: body.rows.length * 3 }, "more"), showRows()) }, "Show more");
  const search = searchBox(`Search ${noun}`, () => (remember({ rows: null }, "typing"), showRows()));
  search.addEventListener("keydown", (event) => event.key === "Enter" && body.querySelector("a")?.click());

  function showRows() {
    const [sorted, isReversed, matches] = [sortedColumn(), !!chosen("reversed"), searchTest()];
    const [among, limit] = [matches ? searched : items, Math.max(Number(chosen("rows")) || 0, FIRST_ROWS)];
    const [{ key }, found] = [sorted, among.filter((item) => !matches || matches(nameOf(item)))];
    found.sort(key ? (a, b) => (key(b) ?? -Infinity) - (key(a) ?? -Infinity) : (a, b) => compare(nameOf(a), nameOf(b)));
    if (isReversed) found.reverse();
    fillGrid(table, found.slice(0, limit).map((item) => columns.map(({ cell }) => cell(item))));
    const order = !key === isReversed ? "descending" : "ascending";
    table.querySelectorAll("th").forEach((heading, column) => (heading.ariaSort = columns[column] === sorted ? order : null));
    status.textContent = `${grouped(found.length)} of ${grouped(among.length)} ${noun}`;
    more.hidden = found.length <= limit;
  }

  showRows();
  return [html("div", { class: "toolbar" }, search, status), table, more];
}
