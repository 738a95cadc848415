// The frame of a page. It draws the view that the address names, and has the keys that work everywhere.

import { addressTo, viewPath } from "./address.mjs";
import { html } from "./dom.mjs";
import { tabs } from "./widgets.mjs";

/** @typedef {import("./dom.mjs").Child} Part */
/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Part[]} badges
 * @property {string[]} warnings
 * @property {[view: string, title: string][]} sections the first is the default
 * @property {Record<string, string>} [subviews] the section of each view that has no tab
 * @property {() => Part[]} controls
 * @property {(view: string, parts: string[]) => Promise<Part[]>} draw
 */

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/**
 * @param {KeyboardEvent} event
 * @param {Page} page
 */
function useShortcut(event, { sections }) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const [section, search] = [sections[Number(event.key) - 1], document.getElementById("search")];
  if (section) location.hash = addressTo([section[0]]);
  else if (event.key === "m") document.getElementById("metric")?.focus();
  else if (event.key === "f") document.getElementById("fold")?.click();
  else if (event.key !== "/") return;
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
    const children = await page.draw(view, parts);
    if (address !== location.hash) return;
    const isSameView = content.dataset.path === viewPath().join("/");
    const focused = isSameView ? document.activeElement?.id : wantsSearch && "search";
    const section = page.subviews?.[view] ?? view;
    const links = tabs("Views", sections.map(([id, title]) => [addressTo([id]), title, id === section]));
    bar.replaceChildren(links, html("div", { class: "controls" }, page.controls()));
    content.replaceChildren(...html("div", {}, children).childNodes);
    Object.assign(content.dataset, { address, path: viewPath().join("/") });
    if (!isSameView) scrollTo(0, 0);
    (document.getElementById(focused || "") ?? content).focus({ preventScroll: true });
    wantsSearch = false;
  }

  document.title = `${title} · wasm-tally`;
  const keys = `Keys: 1 to ${sections.length} for the views, / to search, M for the metric.`;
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
