// The call tree, from the top down or from the bottom up.

import { addressWith, chosen } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { stackNote } from "../common/metric.mjs";
import { stacksWith } from "../common/stacks.mjs";
import { card, remark, searchBox, searchTest, tabs } from "../common/widgets.mjs";
import { calleesOf, withCallers } from "./branches.mjs";
import { searchedName } from "./links.mjs";
import { treeTable } from "./tree-table.mjs";

export const TREE_KEYS = "Arrow keys move, open and close. * opens the heaviest path, and Enter the function.";

/** @param {import("./data.mjs").Measure} measure */
export function treeView(measure) {
  const { metric, tree, costs } = measure;
  const [isBottomUp, holder] = [chosen("up") === "1", html("div", { "data-keys": "ArrowUp ArrowDown ArrowLeft ArrowRight Enter *" })];
  const choice = html("div");

  function draw() {
    const matches = searchTest();
    const isWanted = (/** @type {number} */ row) => !matches || matches(searchedName(row));
    const roots = isBottomUp
      ? [...costs.keys()].filter(isWanted).map((row) => withCallers(measure, row, "own")).sort((a, b) => b.own - a.own || b.total - a.total)
      : calleesOf((matches ? stacksWith(tree, isWanted) : tree).root);
    holder.replaceChildren(roots.length > 0 ? treeTable(measure, roots, isBottomUp ? "own" : "total") : remark("No stack has such a function."));
    choice.replaceChildren(tabs("Direction", [[addressWith({ up: null, at: null }), "Top down", !isBottomUp], [addressWith({ up: 1, at: null }), "Bottom up", isBottomUp]]));
  }

  draw();
  const reading = isBottomUp ? "Under a function are its callers, each with the part of its cost that came that way. " : "";
  return [card(`Call tree of ${metric.label}`, stackNote(metric), html("div", { class: "toolbar" }, choice, searchBox("Search stacks", draw)), holder, remark(reading + TREE_KEYS))];
}
