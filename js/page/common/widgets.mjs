// Parts that several views share.

import { chosen, remember } from "./address.mjs";
import { html } from "./dom.mjs";
import { percent } from "./numbers.mjs";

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
export const nameCell = (...content) => html("td", { class: "name" }, content);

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
  const body = rows.map((cells) => html("tr", {}, cells));
  // In a narrow window, the figures go below the name, in this many columns.
  const isCrowded = rows.some((cells) => cells.slice(0, last).some((cell) => (cell.textContent ?? "").length > LONG_FIGURE));
  return html("table", { "--columns": last > 4 ? 3 : isCrowded ? 2 : Math.max(last, 2) }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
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
