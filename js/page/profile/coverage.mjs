// Which folders, files, lines and branches ran, over all modules of the page.

import { addressTo, chosen, remember } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { compact, grouped, percent, sum } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { unpack } from "../common/unpack.mjs";
import { card, codeName, figureCell, nameCell, remark, shareCell, tabs, tiles } from "../common/widgets.mjs";
import { drawListing } from "./listing.mjs";

/** @typedef {[hit: number, found: number][]} Hits Those of lines, functions and branches. */
/** @typedef {{ files: { path: string, hits: Hits }[], notes: string[] }} Coverage */
/** @typedef {{ text: string[], why_no_text: string | null, lines: [number: number, runs: number][], branches: [number: number, arms: number[]][], spans: [number: number, count: number, first: string[]][] }} CoveredFile */
/** @typedef {{ name: string, address: string, hits: Hits }} Entry A file or a folder. */

const COVERED = ["lines", "functions", "branches"];

/** @type {(all: { hits: Hits }[]) => Hits} */
const addHits = (all) => COVERED.map((_, kind) => [sum(all.map(({ hits }) => hits[kind][0])), sum(all.map(({ hits }) => hits[kind][1]))]);

/** @param {Hits} hits */
const hitTiles = (hits) => tiles(hits.map(([hit, found], kind) => [percent(hit, found), `of ${COVERED[kind]} ran: ${grouped(hit)} of ${grouped(found)}`]));

/** @param {string} path */
const segmentsOf = (path) => path.split(/(?<=.[/\\])/);

/**
 * Returns the folder that holds all of `paths`, which ends in a separator.
 * @param {string[]} paths
 */
function commonFolder(paths) {
  const folders = segmentsOf(paths[0]).slice(0, -1);
  while (!paths.every((path) => path.startsWith(folders.join("")))) folders.pop();
  return folders.join("");
}

/**
 * @param {string} path
 * @param {string} top the folder that holds every file
 */
function breadcrumbs(path, top) {
  const segments = segmentsOf(path.slice(top.length)).filter(Boolean);
  const link = (/** @type {string} */ text, /** @type {number} */ depth) =>
    depth === segments.length ? text : html("a", { href: addressTo(["coverage"], { in: depth > 0 ? top + segments.slice(0, depth).join("") : "" }) }, text);
  return html("h2", { class: "code title" }, [top || "all files/", ...segments].map(link));
}

/**
 * Returns what lies in `folder`. A folder that holds only one other stands for that.
 * @param {Coverage["files"]} files
 * @param {string} folder
 * @returns {Entry[]}
 */
function entriesIn(files, folder) {
  /** @type {Map<string, Coverage["files"]>} */
  const groups = new Map();
  for (const file of files.filter(({ path }) => path.startsWith(folder))) {
    const [name] = segmentsOf(file.path.slice(folder.length));
    groups.set(name, [...(groups.get(name) ?? []), file]);
  }
  return [...groups.values()].map((group) => {
    const path = group.length > 1 ? commonFolder(group.map(({ path }) => path)) : group[0].path;
    const address = group.length > 1 ? addressTo(["coverage"], { in: path }) : addressTo(["coverage", files.indexOf(group[0])]);
    return { name: path.slice(folder.length), address, hits: addHits(group) };
  });
}

/**
 * @param {Coverage} coverage
 * @param {string} top
 */
function folderView({ files }, top) {
  const [folder, isFlat] = [chosen("in") || top, chosen("all") === "1"];
  const allFiles = files.map(({ path, hits }, position) => ({ name: path.slice(top.length), address: addressTo(["coverage", position]), hits }));
  const entries = isFlat ? allFiles : entriesIn(files, folder);
  /** @type {import("../common/sorted-table.mjs").Column<Entry>[]} */
  const columns = COVERED.flatMap((title, kind) => [
    { title, key: ({ hits }) => hits[kind][0] / (hits[kind][1] || 1), cell: ({ hits }) => shareCell(...hits[kind], "covered") },
    { title: `${title} missed`, key: ({ hits }) => hits[kind][1] - hits[kind][0], cell: ({ hits }) => figureCell(`${grouped(hits[kind][1] - hits[kind][0])} of ${grouped(hits[kind][1])}`) },
  ]);
  columns.push({ title: isFlat ? "file" : "file or folder", cell: ({ name, address }) => nameCell(codeName(name, { href: address })) });
  const table = sortedTable(isFlat ? "files" : "files and folders", entries, ({ name }) => name, columns, { usual: isFlat ? 1 : columns.length - 1, searched: allFiles });
  const choice = tabs("List", [[addressTo(["coverage"]), "By folder", !isFlat], [addressTo(["coverage"], { all: 1 }), "All files", isFlat]]);
  return [breadcrumbs(folder, top), hitTiles(addHits(entries)), card("Coverage", "exact; a search looks at all files", choice, table)];
}

/**
 * @param {Coverage["files"][number]} file
 * @param {CoveredFile} covered
 * @param {string} top
 */
function fileView({ path, hits }, { text, why_no_text, lines: counted, branches, spans }, top) {
  const runs = new Map(counted);
  /** @type {Map<number, number[][]>} */
  const arms = new Map();
  for (const [number, counts] of branches) arms.set(number, [...(arms.get(number) ?? []), counts]);
  const numbers = [...new Set([...text.map((_, line) => line + 1), ...runs.keys(), ...arms.keys()])].sort((a, b) => a - b);
  const describe = (/** @type {number[]} */ counts) =>
    !counts.some(Boolean) ? "branch never reached" : counts.length > 4 ? `${counts.filter(Boolean).length} of ${counts.length} ways` : `branch ${counts.map((count) => (count > 0 ? compact(count) : "never")).join(" / ")}`;
  const ranIn = new Map(spans.map(([number, count, first]) => [number, `in ${first.join(", ")}${count > first.length ? ` and ${grouped(count - first.length)} more` : ""}`]));
  const note = (/** @type {number} */ number) => [...(arms.get(number) ?? []).map(describe), ranIn.get(number)].filter(Boolean).join(" · ");
  /** @type {import("./data.mjs").Line[]} */
  const lines = numbers.map((number) => [String(number), text[number - 1] ?? "", runs.get(number) ?? null, 0, note(number)]);
  const classOf = (/** @type {number} */ line) =>
    lines[line][2] === null ? "" : lines[line][2] === 0 ? "missed" : arms.get(numbers[line])?.flat().includes(0) ? "partial" : "ran";

  let current = chosen("line") ? Number(chosen("line")) : -1;
  const { frame, goTo } = drawListing({ lines, classOf, first: current < 0 ? lines.findIndex((line) => line[2] !== null) : current, isAsked: current >= 0 });
  const status = html("span", { role: "status" }, "Runs are exact.");
  /** @type {(title: string, kind: string) => HTMLElement} */
  const next = (title, kind) => {
    const code = [...lines.keys()].filter((line) => lines[line][2] !== null);
    const starts = code.filter((line, position) => classOf(line) === kind && (position === 0 || classOf(code[position - 1]) !== kind));
    const onclick = (/** @type {MouseEvent} */ { currentTarget }) => {
      remember({ line: (current = starts.find((line) => line > current) ?? starts[0]) }, "stepping");
      goTo(current);
      status.textContent = `${grouped(starts.indexOf(current) + 1)} of ${grouped(starts.length)}, at line ${numbers[current]}. Runs are exact.`;
      /** @type {HTMLElement} */ (currentTarget).focus({ preventScroll: true });
    };
    return html("button", { class: kind, disabled: starts.length === 0, onclick }, title);
  };
  const steps = html("div", { class: "toolbar chips" }, next("Next code that never ran", "missed"), next("Next branch with a way never taken", "partial"), status);
  return [breadcrumbs(path, top), hitTiles(hits), html("section", { class: "card" }, steps, why_no_text && remark(why_no_text), frame)];
}

/** @param {string | undefined} position that of a file */
export async function coverageView(position) {
  /** @type {Coverage} */
  const coverage = await unpack("coverage");
  const [file, notes] = [coverage.files[Number(position)], coverage.notes.map((note) => remark(note))];
  if (coverage.files.length === 0) return [remark("There is no source file of the program's own to show. That takes a build with debug information (-g, or debug = true)."), ...notes];
  const top = commonFolder(coverage.files.map(({ path }) => path));
  if (file) return fileView(file, await unpack(`file${Number(position)}`), top);
  return [...folderView(coverage, top), ...notes];
}
