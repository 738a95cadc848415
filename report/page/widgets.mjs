// Parts that several views share.

import { profile } from "./data.mjs";
import { html } from "./dom.mjs";
import { percent } from "./numbers.mjs";

/** @typedef {import("./dom.mjs").Child} Content */

/**
 * @param {number} row
 * @param {...string} more the view, and a line in it
 */
export const addressOf = (row, ...more) => ["#function", profile.functions[row].id, ...more].join("/");

/**
 * @param {number} row
 * @param {...string} more the view, and a line in it
 */
export function functionLink(row, ...more) {
  const { name, full_name, about } = profile.functions[row];
  return html("a", { href: addressOf(row, ...more), title: full_name ?? name, class: "code" }, name, about && html("small", {}, about));
}

/**
 * A share, drawn as a bar behind its figure.
 * @param {number} part
 * @param {number} whole
 * @param {"time" | "count"} [kind]
 */
export const shareCell = (part, whole, kind = "count") =>
  html("td", { class: `share ${kind}`, "--share": part / (whole || 1) }, part > 0 && percent(part, whole));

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
  html("section", { class: "card" }, html("h2", {}, title, html("small", {}, note)), content.flat());

/**
 * @param {string[]} headings the last is for the column of names
 * @param {HTMLElement[][]} rows
 */
export function grid(headings, rows) {
  const last = headings.length - 1;
  const head = headings.map((text, column) => html("th", { class: column === last ? "name" : "figure" }, text));
  const body = rows.map((cells) => html("tr", {}, cells));
  return html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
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

/** @param {string} text */
export const remark = (text) => html("p", { class: "remark" }, text);
