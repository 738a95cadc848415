// The frame of the page. The part of the address after `#` says which view is in it.

import { modules, profile, shownModule } from "./data.mjs";
import { html } from "./dom.mjs";
import { flameView } from "./flame.mjs";
import { functionView } from "./function.mjs";
import { functionsView } from "./functions.mjs";
import { overviewView } from "./overview.mjs";
import { tabs } from "./widgets.mjs";

const content = html("main", { tabindex: -1 });
const navigation = html("div");

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/**
 * @param {string} view
 * @param {string[]} parts
 */
async function render(view, [first, ...rest]) {
  if (view === "function") return functionView(first, ...rest);
  if (view === "functions") return functionsView();
  return view === "flame" ? flameView(first) : overviewView();
}

async function route() {
  const address = location.hash;
  const [view, ...parts] = address.slice(1).split("/");
  const children = await render(view, parts);
  if (address !== location.hash) return;
  const sections = [["overview", "Overview"], ["functions", "Functions"], ["flame", "Flame graphs"]];
  navigation.replaceChildren(tabs("Views", sections.map(([id, title]) => [`#${id}`, title, id === (view || "overview")])));
  content.replaceChildren(...children.filter((child) => !!child));
  content.dataset.address = address;
  scrollTo(0, 0);
  (document.getElementById("search") ?? content).focus({ preventScroll: true });
}

document.title = `${profile.file} · wasm-tally`;
document.body.append(
  html("header", {},
    html("h1", {}, profile.file),
    html("span", { class: profile.exact ? "badge" : "badge inexact" }, profile.exact ? "exact counts" : "NOT EXACT"),
    profile.ending && html("span", { class: "badge" }, profile.ending),
    navigation,
    html("button", { id: "theme", onclick: toggleTheme }, "Light / dark")),
  ...(modules.length > 1 ? [html("div", { id: "switch" }, tabs("Modules", modules.map((name, position) => [`?module=${position}`, name, position === shownModule])))] : []),
  ...profile.warnings.map((warning) => html("p", { class: "caveat" }, warning)),
  content,
);
addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  location.hash = "#functions";
  document.getElementById("search")?.focus();
});
await route();
