// Where the module's bytes are, and which of them ran.

import { addressTo, chosen } from "../common/address.mjs";
import { contentWidth, html } from "../common/dom.mjs";
import { fitted } from "../common/names.mjs";
import { compact, grouped, percent, sum } from "../common/numbers.mjs";
import { sortedTable } from "../common/sorted-table.mjs";
import { card, codeName, figureCell, grid, nameCell, remark, shareCell, sideBySide, tiles } from "../common/widgets.mjs";
import { sizesOfCode } from "./data.mjs";
import { addressOf } from "./links.mjs";
import { squarify } from "./treemap.mjs";

/** @typedef {[name: string, bytes: number, ran: boolean, instructions: number, row: number | null]} Tile */
/** @typedef {[bytes: number, functions: number, name: string, cause: string | null][] | null} Keepers A row without a cause has all the smaller ones. */
/** @typedef {{ groups: { name: string, tiles: Tile[], keepers: Keepers }[], keepers: Keepers }} Sizes */
/** @typedef {{ name: string, bytes: number, unused: number, address: string | null, tiles: Tile[] }} Share A group, or one tile. */
/** @typedef {import("./treemap.mjs").Rectangle} Area In pixels, at the size that the window had when the view was drawn. */

const GROUP_HEADING = 17;
const SMALLEST_TILE = 3;

/** @type {(name: string, address: string | null, tiles: Tile[]) => Share} */
const shareOf = (name, address, tiles) => ({
  name,
  address,
  tiles: [...tiles].sort((a, b) => b[1] - a[1]),
  bytes: sum(tiles.map(([, bytes]) => bytes)),
  unused: sum(tiles.map(([, bytes, ran]) => (ran ? 0 : bytes))),
});

/**
 * Draws `groups`, the largest first. The table below has the same links, for the keyboard.
 * @param {Share[]} groups
 * @param {number} hottest the most instructions of any tile
 */
function treemap(groups, hottest) {
  const whole = { x: 0, y: 0, width: contentWidth(), height: Math.max(320, innerHeight * 0.55) };
  /** @type {(area: Area, attributes: import("../common/dom.mjs").Attributes, text: string) => HTMLElement} */
  const box = ({ x, y, width, height }, attributes, text) =>
    html("a", { ...attributes, tabindex: -1, "--x": x / whole.width, "--y": y / whole.height, "--w": width / whole.width, "--h": height / whole.height }, width > 36 && height > 14 && fitted(text, width));
  /** @type {(group: Share, area: Area) => HTMLElement[]} */
  const drawGroup = ({ name, address, bytes, unused, tiles }, area) => {
    const heading = groups.length > 1 && area.height > 3 * GROUP_HEADING && area.width > 48 ? GROUP_HEADING : 0;
    const title = `${name}\n${grouped(bytes)} bytes, of which ${percent(unused, bytes)} never ran`;
    const inner = squarify(tiles.map(([, bytes]) => bytes), { ...area, y: area.y + heading, height: area.height - heading });
    const drawn = tiles.flatMap(([name, bytes, ran, instructions, row], position) => {
      if (inner[position].width * inner[position].height < SMALLEST_TILE ** 2) return [];
      const href = groups.length > 1 ? address : row === null ? null : addressOf(row);
      const title = `${name}\n${grouped(bytes)} bytes; ${ran ? `${compact(instructions)} instructions` : "never ran"}`;
      return box(inner[position], { class: ran ? "ran" : "idle", href: href ?? undefined, title, "--heat": (Math.log1p(instructions) / Math.log1p(hottest || 1)) ** 3 }, name);
    });
    return [box(area, { class: "group", href: address ?? undefined, title }, heading > 0 ? name : ""), ...drawn];
  };
  const areas = squarify(groups.map(({ bytes }) => bytes), whole);
  return html("div", { class: "treemap", "aria-hidden": "true", "--height": whole.height }, groups.flatMap((group, position) => drawGroup(group, areas[position])));
}

/**
 * @param {Share[]} shares
 * @param {string} kind what each is
 */
function shareTable(shares, kind) {
  /** @type {import("../common/sorted-table.mjs").Column<Share>[]} */
  const columns = [
    { title: "bytes", key: ({ bytes }) => bytes, cell: ({ bytes }) => figureCell(grouped(bytes)) },
    { title: "unused", key: ({ unused }) => unused, cell: ({ unused }) => figureCell(grouped(unused)) },
    { title: "share", key: ({ unused, bytes }) => unused / bytes, cell: ({ unused, bytes }) => shareCell(unused, bytes) },
    { title: kind, cell: ({ name, address }) => nameCell(codeName(name, { href: address })) },
  ];
  return sortedTable(`${kind}s`, shares, ({ name }) => name, columns, { usual: 1 });
}

/**
 * @param {Keepers} keepers
 * @param {string | undefined} group the one that they are of, if not of all code
 */
function keepersCard(keepers, group) {
  const rows = keepers?.map(([bytes, functions, name, cause]) =>
    [figureCell(grouped(bytes)), figureCell(grouped(functions)), nameCell(codeName(name), cause && html("p", { class: "cause" }, `kept by ${cause}`))]);
  const content = rows ? html("div", { class: "keepers scrolls", tabindex: 0 }, grid(["bytes", "functions", "function"], rows)) : remark("This needs the module; pass it with --module.");
  const note = group ? `with the part of ${group} that only this function leads to` : "with all that only this function leads to";
  return rows?.length !== 0 && card(`What keeps unused code${group ? ` of ${group}` : ""}`, note, content);
}

export async function sizeView() {
  const sizes = await sizesOfCode();
  if (!sizes?.groups.length) return [remark("This view needs entry counts, and this profile has none.")];
  const all = sizes.groups.map(({ name, tiles }) => shareOf(name, addressTo(["size"], { in: name }), tiles)).sort((a, b) => b.bytes - a.bytes);
  const opened = all.find(({ name }) => name === chosen("in") || all.length === 1);
  const shown = opened ? [opened] : all;
  const { bytes, unused } = shareOf("", null, shown.flatMap(({ tiles }) => tiles));
  const hottest = all.flatMap(({ tiles }) => tiles).reduce((most, tile) => Math.max(most, tile[3]), 0);
  const group = all.length > 1 ? sizes.groups.find(({ name }) => name === opened?.name) : undefined;
  const listed = opened?.tiles.map((tile) => shareOf(tile[0], tile[4] === null ? null : addressOf(tile[4]), [tile]));
  return [
    chosen("in") && opened && html("h2", { class: "code title" }, html("a", { href: addressTo(["size"]) }, "all code"), ` > ${opened.name}`),
    tiles([[grouped(bytes), "bytes of code"], [grouped(unused), "in functions that never ran"], [percent(unused, bytes), "unused"]]),
    card("Size", "exact; grey never ran, and the rest is redder the more instructions it ran", treemap(shown, hottest)),
    sideBySide(
      keepersCard((group ?? sizes).keepers, group?.name),
      card(listed ? "Functions" : "Crates, namespaces and sources", "", shareTable(listed ?? all, listed ? "function" : "group"))),
  ];
}
