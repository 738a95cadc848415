// A table whose rows open and close. The selected row's path is in the address, and Back finds the same rows open.

import { chosen, chosenList, remember } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { inShort, toneOf } from "../common/metric.mjs";
import { grouped } from "../common/numbers.mjs";
import { placeNotes, whenShown } from "../common/place.mjs";
import { figureCell, grid, nameCell, shareCell } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { bareLink } from "./links.mjs";

/** @typedef {import("./branches.mjs").Branch} TreeBranch */
/**
 * @typedef {object} TreeRow
 * @property {TreeBranch | null} branch null for the row that shows more of its siblings
 * @property {TreeBranch[]} others those siblings
 * @property {TreeRow | null} parent
 * @property {number} depth
 * @property {TreeRow[] | null} children null while it is closed
 * @property {HTMLTableRowElement} element
 */

const SIBLINGS_AT_ONCE = 40;
/** The heaviest path is opened for as long as it keeps this much of its first row. */
const HEAVY = 0.15;
const MOST_OPENED = 48;

/**
 * @param {import("./data.mjs").Measure} measure
 * @param {TreeBranch[]} roots
 * @param {"own" | "total"} order
 */
export function treeTable({ metric, whole }, roots, order) {
  const table = grid([`total ${metric.label}`, "share", `self ${metric.label}`, "share", "function"], []);
  Object.assign(table, { className: "tree", role: "treegrid", ariaLabel: "Call tree" });
  /** @type {WeakMap<Element, TreeRow>} */
  const rowOf = new WeakMap();
  /** @type {TreeRow | undefined} */
  let selected;
  const [notes, noteKey] = [placeNotes(), `tree ${chosen("q")}`];
  /** @type {number[] | undefined} */
  const earlierToggles = notes[noteKey];
  /** The position that each row had when it was opened or closed, in order. @type {number[]} */
  const toggles = (notes[noteKey] = []);

  /**
   * @param {TreeBranch[]} branches
   * @param {TreeRow | null} parent
   * @returns {TreeRow[]}
   */
  function rowsFor(branches, parent) {
    const [depth, others] = [parent ? parent.depth + 1 : 0, branches.slice(SIBLINGS_AT_ONCE)];
    return [...branches.slice(0, SIBLINGS_AT_ONCE), ...(others.length > 0 ? [null] : [])].map((branch) => {
      const figures = [branch?.total ?? 0, branch?.own ?? 0].flatMap((amount) => [figureCell(amount > 0 ? inShort(metric, amount) : ""), shareCell(amount, whole, toneOf(metric))]);
      const row = branch?.row ?? null;
      const label = row === null
        ? html("small", {}, branch ? "(stacks too small to keep)" : `show ${grouped(others.length)} more`)
        : Object.assign(bareLink(row, profile.functions[row].inlined ? "inlined" : null), { tabIndex: -1 });
      const opens = !branch || !!branch.children;
      const element = html("tr", { tabindex: -1, "aria-level": depth + 1, "aria-expanded": opens && "false", "--depth": depth }, figures, nameCell(label));
      const made = { branch, others, parent, depth, children: null, element };
      rowOf.set(element, made);
      return made;
    });
  }

  /** @param {TreeRow} row */
  function open(row) {
    if (row.children || (row.branch && !row.branch.children)) return;
    toggles.push(row.element.sectionRowIndex);
    const added = row.branch ? rowsFor(row.branch.children?.() ?? [], row) : rowsFor(row.others, row.parent);
    row.element.after(...added.map(({ element }) => element));
    row.children = added;
    row.element.ariaExpanded = "true";
    if (row.branch) return;
    if (row === selected) added[0].element.focus();
    row.element.remove();
  }

  /** @param {TreeRow} row */
  function close(row) {
    toggles.push(row.element.sectionRowIndex);
    for (let next; (next = row.element.nextElementSibling) && (rowOf.get(next)?.depth ?? 0) > row.depth; ) next.remove();
    row.children = null;
    row.element.ariaExpanded = "false";
  }

  const toggle = (/** @type {TreeRow | undefined} */ row) => row && (row.children ? close : open)(row);

  /** @param {TreeRow} first */
  function openHeaviest(first) {
    const least = (first.branch?.[order] ?? 0) * HEAVY;
    for (let row = first; row?.branch && row.branch[order] >= least && row.depth < first.depth + MOST_OPENED; row = (row.children ?? [])[0]) open(row);
  }

  /** @param {TreeRow} row */
  function select(row) {
    selected?.element.setAttribute("tabindex", "-1");
    selected?.element.removeAttribute("aria-selected");
    Object.assign((selected = row).element, { tabIndex: 0, ariaSelected: "true" });
  }

  /**
   * Opens the way along `keys`, and returns the row that it ends at.
   * @param {TreeRow[]} rows
   * @param {number[]} keys
   */
  function reveal(rows, keys) {
    let found;
    for (const key of keys) {
      if (found) open(found);
      rows = found ? (found.children ?? []) : rows;
      const has = (/** @type {TreeRow} */ row) => (row.branch ? [row.branch] : row.others).some((branch) => branch.row === key);
      let next = rows.find(has);
      for (; next && !next.branch; next = next.children?.find(has)) open(next);
      if (!next) break;
      found = next;
    }
    return found;
  }

  const rowAt = (/** @type {Event} */ { target }) => rowOf.get(/** @type {Element} */ (target).closest("tr") ?? table);
  const focus = (/** @type {Element | null | undefined} */ element) => element && rowOf.get(element)?.element.focus();
  table.addEventListener("focusin", (event) => {
    const row = rowAt(event);
    const keys = [];
    for (let each = row ?? null; each; each = each.parent) keys.push(each.branch?.row);
    if (!row) return;
    select(row);
    remember({ at: keys.reverse().join(".") }, "selecting");
  });
  table.addEventListener("click", (event) => {
    const row = rowAt(event);
    if (!(/** @type {Element} */ (event.target).closest("a"))) toggle(row);
  });
  table.addEventListener("keydown", (event) => {
    const row = rowAt(event);
    if (!row || event.altKey) return;
    const { element, parent, children } = row;
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => focus(element.previousElementSibling),
      ArrowDown: () => focus(element.nextElementSibling),
      ArrowRight: () => (children ? focus(children[0]?.element) : open(row)),
      ArrowLeft: () => (children ? close(row) : focus(parent?.element)),
      Home: () => focus(table.tBodies[0].firstElementChild),
      End: () => focus(table.tBodies[0].lastElementChild),
      Enter: () => (row.branch ? element.querySelector("a")?.click() : open(row)),
      "*": () => openHeaviest(row),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });

  const rows = rowsFor(roots, null);
  table.tBodies[0].append(...rows.map(({ element }) => element));
  for (const position of earlierToggles ?? []) toggle(rowOf.get(table.tBodies[0].rows[position]));
  const wanted = reveal(rows, chosenList("at"));
  const first = wanted ?? rows[0];
  if (first) select(first);
  if (first && !earlierToggles) openHeaviest(first);
  if (wanted) whenShown(() => wanted.element.scrollIntoView({ block: "nearest" }));
  return table;
}
