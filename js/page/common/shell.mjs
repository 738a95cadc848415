// The frame of a page. It draws the view that the address names, and has the keys that work everywhere.

import { addressTo, chosen, viewPath } from "./address.mjs";
import { html } from "./dom.mjs";
import { changePlace } from "./place.mjs";
import { putInStorage, stored } from "./storage.mjs";
import { tabs } from "./widgets.mjs";

/** @typedef {import("./dom.mjs").Child} Part */
/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Part[]} badges
 * @property {string[]} warnings
 * @property {[view: string, title: string][]} sections the first is the default
 * @property {Record<string, string>} [subviews] the section of each view that has no tab
 * @property {(view: string) => Part[]} controls only those that change that view
 * @property {(view: string, parts: string[]) => Promise<Part[]>} draw
 */

/** One for each section, as they lie on a keyboard. */
const SECTION_KEYS = [..."1234567890"];

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  putInStorage("localStorage", "scheme", style.colorScheme);
}

/**
 * Returns the part of the view that lists `key` in `data-keys`.
 * @param {string} key
 */
const partWithKey = (key) => document.querySelector(`main [data-keys~="${CSS.escape(key)}"]:not(.preview *)`);

/**
 * Passes a key to the part of the view that wants it, wherever the focus is.
 * @param {KeyboardEvent} event
 */
function passToView(event) {
  const [part, target] = [partWithKey(event.key), /** @type {Element} */ (event.target)];
  const isTaken = event.defaultPrevented || target.closest(event.key === "Enter" ? "a, button, select" : "select, .scrolls, .tree");
  if (isTaken || !part || part.contains(target)) return;
  const item = /** @type {HTMLElement} */ (part.querySelector('[tabindex="0"]') ?? part);
  item.focus();
  if (!item.dispatchEvent(new KeyboardEvent("keydown", { key: event.key, bubbles: true, cancelable: true }))) event.preventDefault();
}

/**
 * @param {KeyboardEvent} event
 * @param {Page} page
 */
function useShortcut(event, { sections }) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const [section, search] = [sections[SECTION_KEYS.indexOf(event.key)], document.getElementById("search")];
  if (section && !partWithKey(event.key)) location.hash = addressTo([section[0]]);
  else if (event.key.toLowerCase() === "m") document.getElementById("metric")?.focus();
  else if (event.key.toLowerCase() === "f") document.getElementById("fold")?.click();
  else if (event.key !== "/") return passToView(event);
  else if (search) search.focus();
  else location.hash = addressTo(["functions"]);
  event.preventDefault();
}

/** @param {Page} page */
export async function showPage(page) {
  const { title, sections } = page;
  const [content, bar] = [html("main", { tabindex: -1 }), html("div", { class: "bar" })];
  let wantsSearch = false;

  async function route() {
    const [address, [name, ...parts]] = [location.hash, viewPath()];
    const view = name || sections[0][0];
    const restorePlace = changePlace();
    const children = await page.draw(view, parts);
    if (address !== location.hash) return;
    const isSameView = content.dataset.path === viewPath().join("/") && content.dataset.in === chosen("in");
    const focused = isSameView ? document.activeElement?.id : wantsSearch && "search";
    const section = page.subviews?.[view] ?? view;
    const links = tabs("Views", sections.map(([id, title]) => [addressTo([id]), title, id === section]));
    bar.replaceChildren(links, html("div", { class: "controls" }, page.controls(view)));
    content.replaceChildren(...html("div", {}, children).childNodes);
    Object.assign(content.dataset, { address, path: viewPath().join("/"), in: chosen("in") });
    if (!isSameView) scrollTo(0, 0);
    (document.getElementById(focused || "") ?? content).focus({ preventScroll: true });
    wantsSearch = false;
    restorePlace();
  }

  document.documentElement.style.colorScheme = stored("localStorage", "scheme") ?? "";
  document.title = `${title} · wasm-tally`;
  const keys = `Keys: 1 to ${sections.length < SECTION_KEYS.length ? sections.length : "9 and 0"} for the views, / to search, M for the metric.`;
  document.body.append(
    html("header", {},
      html("div", { class: "heading" }, html("h1", {}, title), page.badges, html("button", { id: "theme", onclick: toggleTheme }, "Light / dark")),
      page.warnings.map((warning) => html("p", { class: "caveat" }, warning)),
      bar),
    content,
    html("footer", { class: "remark" }, keys),
  );
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    wantsSearch = event.key === "/" && !document.getElementById("search");
    useShortcut(event, page);
  });
  await route();
}
