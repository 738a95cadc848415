// A long table, to sort and to search.

import { chosen, remember } from "./address.mjs";
import { html } from "./dom.mjs";
import { grouped } from "./numbers.mjs";
import { grid, searchBox, searchTest } from "./widgets.mjs";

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
 * @param {number} [usual] the column that it is sorted by at first
 */
export function sortedTable(noun, items, nameOf, columns, usual = 0) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sortedColumn = () => columns.find(({ title }) => title === chosen("sort")) ?? columns[usual];
  const headings = columns.map((column) => {
    const onclick = () => {
      remember({ sort: column.title, reversed: column === sortedColumn() && !chosen("reversed") ? 1 : null });
      showRows(FIRST_ROWS);
    };
    return html("button", { onclick }, column.title);
  });
  const table = Object.assign(grid(headings, []), { id: "sorted" });
  const [body, status] = [table.tBodies[0], html("p", { class: "status", role: "status" })];
  const more = html("button", { class: "more", onclick: () => showRows(body.rows.length * 3) }, "Show more");
  const search = searchBox(`Search ${noun}`, () => showRows(FIRST_ROWS));
  search.addEventListener("keydown", (event) => event.key === "Enter" && body.querySelector("a")?.click());

  /** @param {number} limit */
  function showRows(limit) {
    const [sorted, isReversed, matches] = [sortedColumn(), !!chosen("reversed"), searchTest()];
    const [{ key }, found] = [sorted, items.filter((item) => !matches || matches(nameOf(item)))];
    found.sort(key ? (a, b) => (key(b) ?? -Infinity) - (key(a) ?? -Infinity) : (a, b) => compare(nameOf(a), nameOf(b)));
    if (isReversed) found.reverse();
    body.replaceChildren(...found.slice(0, limit).map((item) => html("tr", {}, columns.map(({ cell }) => cell(item)))));
    const order = !key === isReversed ? "descending" : "ascending";
    table.querySelectorAll("th").forEach((heading, column) => (heading.ariaSort = columns[column] === sorted ? order : null));
    status.textContent = `${grouped(found.length)} of ${grouped(items.length)} ${noun}`;
    more.hidden = found.length <= limit;
  }

  showRows(FIRST_ROWS);
  return [html("div", { class: "toolbar" }, search, status), table, more];
}
