// Parts that several views share.

import { chosen, remember } from "./address.mjs";
import { html } from "./dom.mjs";
import { wrappable } from "./names.mjs";
import { grouped, largest, percent } from "./numbers.mjs";

/** @typedef {import("./dom.mjs").Child} Content */

const LONG_FIGURE = 9;

/**
 * A share, drawn as a bar behind its figure.
 * @param {number} part
 * @param {number} whole
 * @param {"time" | "count" | "covered"} [tone]
 */
export const shareCell = (part, whole, tone = "count") =>
  html("td", { class: `share ${tone}`, "--share": part / (whole || 1) }, (part > 0 || tone === "covered") && percent(part, whole));

/** @param {string} text */
export const figureCell = (text) => html("td", { class: "figure" }, text);

/** @param {...Content} content */
export const nameCell = (...content) => html("td", { class: "name" }, ...content.map((each) => (typeof each === "string" ? wrappable(each) : each)));

/**
 * A name, which is a link if it has an `href`.
 * @param {string} name
 * @param {{ href?: string | null, title?: string, note?: string | null }} [more]
 */
export const codeName = (name, { href, title, note } = {}) =>
  html(href ? "a" : "span", { href: href ?? undefined, title, class: "code" }, wrappable(name), note && html("small", {}, note));

/**
 * @param {HTMLElement} place
 * @param {string | undefined} text that of the source there
 */
export const sourceCell = (place, text) => nameCell(html("div", { class: "source" }, place, text && html("code", { title: text }, text)));

/**
 * Adds to a card's `note` that its list is cut, if it is.
 * @param {string} note
 * @param {number} most
 * @param {number} all
 */
export const noteOfCut = (note, most, all) => (all > most ? `${note}; the first ${grouped(most)} of ${grouped(all)}` : note);

/**
 * @param {string} title
 * @param {string} note
 * @param {...(Content | Content[])} content
 */
export const card = (title, note, ...content) =>
  html("section", { class: "card" }, html("h2", {}, title, " ", html("small", {}, note)), content.flat());

/**
 * @param {Content[]} headings the last is for the column of names
 * @param {HTMLElement[][]} rows
 */
export function grid(headings, rows) {
  const last = headings.length - 1;
  const head = headings.map((text, column) => html("th", { class: column === last ? "name" : "figure" }, text));
  const table = html("table", { class: last > 3 && "wide" }, html("thead", {}, html("tr", {}, head)), html("tbody"));
  fillGrid(table, rows);
  return table;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLElement[][]} rows
 */
export function fillGrid(table, rows) {
  table.tBodies[0].replaceChildren(...rows.map((cells) => html("tr", {}, cells)));
  // In a narrow window the figures go below the name, in no more columns than keep the longest whole.
  const figures = rows.flatMap((cells) => cells.slice(0, -1)).filter((cell) => cell.childElementCount === 0);
  const [count, longest] = [Math.max(table.rows[0].cells.length - 1, 2), largest(figures.map((cell) => (cell.textContent ?? "").length))];
  const sizes = { "--longest": longest, "--figures": count, "--phone-columns": count > 4 ? 3 : longest > LONG_FIGURE ? 2 : count };
  for (const [name, value] of Object.entries(sizes)) table.style.setProperty(name, String(value));
}

/** @param {[value: string, label: string][]} figures */
export const tiles = (figures) =>
  html("dl", { class: "tiles" }, figures.map(([value, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, value))));

/**
 * @param {string} label
 * @param {[address: string, text: string, isCurrent: boolean][]} links
 */
export const tabs = (label, links) =>
  html("nav", { class: "tabs", "aria-label": label }, links.map(([href, text, isCurrent]) => html("a", { href, "aria-current": isCurrent && "page" }, text)));

/** @param {...Content} content */
export const remark = (...content) => html("p", { class: "remark" }, content);

/** @param {...Content} cards */
export const sideBySide = (...cards) => cards.some(Boolean) && html("div", { class: "columns" }, cards);

/**
 * The view's search box, whose text is in the address.
 * @param {string} label
 * @param {() => void} onChange
 */
export function searchBox(label, onChange) {
  const oninput = () => {
    remember({ q: box.value }, "typing");
    onChange();
  };
  const box = html("input", { type: "search", id: "search", value: chosen("q"), placeholder: `${label}  ( / )`, "aria-label": label, oninput });
  return box;
}

/**
 * Returns a test for names that have every word of the search, or null if there is none.
 * @returns {((name: string) => boolean) | null}
 */
export function searchTest() {
  const words = chosen("q").toLowerCase().match(/\S+/g);
  return words && ((name) => words.every((word) => name.toLowerCase().includes(word)));
}
