// Who holds the memory, and the stack in it.

import { compact, grouped, size, sum } from "../common/numbers.mjs";
import { card, figureCell, grid, nameCell, remark, shareCell, sideBySide } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { leaders } from "./functions.mjs";
import { historyCard } from "./heap-history.mjs";
import { functionLink } from "./links.mjs";

/** @typedef {[bytes: number, count: number, row: number | null][]} Frames */
/**
 * What `report/src/views/page/memory.rs` wrote.
 * @typedef {object} Memory
 * @property {string | null} why_unknown Why there are no live bytes, or no peak.
 * @property {[bytes: number, name: string][]} parts
 * @property {import("./heap-history.mjs").Point[]} points
 * @property {[bytes: number, times: number, path: string][]} growths
 * @property {{ row: number, typical: string[], reallocations: number, chains: number, moved: number }[]} sizes
 * @property {[live: number, isEstimated: boolean, path: string][]} callers
 * @property {{ size: number | null, peak: number, frames: Frames, overflow: Frames | null } | null} stack
 * @property {string | null} stack_note
 */

/**
 * @param {string} title
 * @param {string} metric
 * @param {string} [heading]
 */
function holders(title, metric, heading = "bytes") {
  const whole = sum(profile.functions.map(({ allocated }) => allocated?.[metric] ?? 0));
  if (!whole) return null;
  const top = leaders((row) => profile.functions[row].allocated?.[metric]);
  const rows = top.map(({ row, value }) => [shareCell(value, whole), figureCell(heading === "bytes" ? size(value) : compact(value)), nameCell(functionLink(row))]);
  const note = `${profile.exact ? "exact; " : ""}by the nearest caller outside the standard library`;
  return card(title, note, grid(["share", heading, "function"], rows));
}

/**
 * @param {string} title
 * @param {Frames | null | undefined} frames
 */
function stackCard(title, frames) {
  if (!frames?.length) return null;
  const whole = sum(frames.map(([bytes]) => bytes));
  const rows = frames.map(([bytes, count, row]) => [
    shareCell(bytes, whole),
    figureCell(grouped(bytes)),
    figureCell(grouped(count || null)),
    nameCell(row === null ? "(other frames)" : functionLink(row)),
  ]);
  return card(title, "outermost first; a function that needs no memory has no frame", grid(["share", "bytes", "frames", "function"], rows));
}

/** @param {Memory} memory */
function partsCard({ parts }) {
  const whole = sum(parts.map(([bytes]) => bytes));
  const rows = parts.map(([bytes, name]) => [shareCell(bytes, whole), figureCell(size(bytes)), nameCell(name)]);
  return parts.length > 0 && card(`A memory of ${size(whole)}`, "when the heap reached furthest", grid(["share", "bytes", "part"], rows));
}

/** @param {Memory} memory */
function callersCard({ callers }) {
  const rows = callers.map(([live, isEstimated, path]) => [figureCell(`${isEstimated ? "~" : ""}${grouped(live)}`), nameCell(path)]);
  return callers.length > 0 && card("Live, by JavaScript caller", "~ marks an estimate from a share of the calls", grid(["bytes", "path"], rows));
}

/**
 * Returns those of the overview.
 * @param {Memory} memory
 */
export const memoryCards = (memory) => [
  stackCard("The stack at its first overflow", memory.stack?.overflow),
  sideBySide(holders("Who held the peak", "peak"), holders("What pins the holes", "pinned") ?? holders("What is still live", "live")),
  sideBySide(holders("Who allocates", "allocated"), holders("Who allocates most often", "allocations", "allocations")),
  memory.why_unknown && remark(memory.why_unknown),
];

/** @param {Memory} memory */
export function memoryView(memory) {
  const growths = memory.growths.map(([bytes, times, path]) => [figureCell(size(bytes)), figureCell(grouped(times)), nameCell(path)]);
  const sizes = memory.sizes.map(({ row, typical, reallocations, chains, moved }) => [
    ...[...typical, grouped(reallocations), grouped(chains ? reallocations / chains : null), size(moved)].map(figureCell),
    nameCell(functionLink(row)),
  ]);
  return [
    stackCard("The stack at its first overflow", memory.stack?.overflow),
    historyCard(memory.points),
    memory.why_unknown && remark(memory.why_unknown),
    sideBySide(holders("Who held the peak", "peak"), partsCard(memory), holders("What pins the holes", "pinned"),
      holders("What is still live", "live"), holders("What kept rising", "rising"), holders("Who frees at once", "temporary", "blocks")),
    callersCard(memory),
    stackCard("The stack at its peak", memory.stack?.frames),
    memory.stack_note && remark(memory.stack_note),
    sizes.length > 0 && card("Sizes", "a chain is the times that one block was resized", grid(["median", "largest", "reallocations", "mean chain", "moved", "function"], sizes)),
    growths.length > 0 && card("Growth", "what the memory grew by", grid(["bytes", "times", "path"], growths)),
  ];
}
