// Numbers as people read them.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | null} count null if it was not collected */
export const grouped = (count) => (count === null ? "–" : GROUPED.format(count));

/** @param {number} count */
export const compact = (count) => (count < 10_000 ? grouped(count) : COMPACT.format(count));

/** @param {number} nanoseconds */
export const duration = (nanoseconds) =>
  nanoseconds < 999.5e6 ? `${Math.round(nanoseconds / 1e6)} ms` : `${(nanoseconds / 1e9).toFixed(2)} s`;

/** @param {number} nanoseconds */
export function shortDuration(nanoseconds) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Number(nanoseconds.toPrecision(3)))) / 3));
  return `${GROUPED.format(Number((nanoseconds / 1000 ** power).toPrecision(3)))} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Number(bytes.toPrecision(3)))) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** @param {number} offset */
export const hex = (offset) => `0x${offset.toString(16)}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number[]} values */
export const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/**
 * Only none is 0.0%, and only all is 100.0%.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = (100 * part) / whole;
  if (whole === 0) return "–";
  if (part > 0 && share < 0.05) return "<0.1%";
  return part < whole && share >= 99.95 ? ">99.9%" : `${share.toFixed(1)}%`;
}
