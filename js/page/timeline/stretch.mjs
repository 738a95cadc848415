// The stretch of time that is picked, and what the samples in it add up to.

import { chosen } from "../common/address.mjs";
import { sum } from "../common/numbers.mjs";
import { treeOf } from "../common/stacks.mjs";
import { profile } from "../profile/data.mjs";
import { DOING, sampleFrom } from "./data.mjs";

/** @import { Measure } from "../profile/data.mjs" */
/** @import { Stretch, Timeline } from "./data.mjs" */

/** As for a whole run. */
const [MAX_NODES, MAX_LINES] = [20_000, 500];

/** What each metric that has times is made of. @type {Record<string, number | undefined>} */
export const DOING_OF_METRIC = { time: DOING.computing, waiting: DOING.waiting, probes: DOING.probes };

/** Returns the address's two ends, each of which may be no number. */
const chosenEnds = () => ["from", "to"].map((key) => Number.parseFloat(chosen(key)) * 1e6);

export const isStretchAsked = () => chosenEnds().some(Number.isFinite);

/**
 * The address has it in seconds, as `--from` and `--to` take it.
 * @param {Timeline} timeline
 * @returns {Stretch | null}
 */
export function chosenStretch({ start, end }) {
  const [from, to] = chosenEnds();
  const stretch = { from: Number.isFinite(from) ? Math.max(from, start) : start, to: Number.isFinite(to) ? Math.min(to, end) : end };
  return isStretchAsked() && stretch.from < stretch.to ? stretch : null;
}

/** @param {number} time */
export const inSeconds = (time) => String(Math.round(time) / 1e6);

/**
 * Returns the choices that pick a stretch, and the metric that has most of it.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 */
export function choicesFor(timeline, stretch) {
  const byDoing = timeByDoing(timeline, stretch);
  const wanted = byDoing[DOING.waiting] > byDoing[DOING.computing] ? "waiting" : "time";
  const metric = profile.metrics.find(({ name }) => name === wanted)?.name ?? chosen("metric");
  return { from: inSeconds(stretch.from), to: inSeconds(stretch.to), metric, zoom: null };
}

/**
 * Returns the nanoseconds in `stretch` for each of `size` keys.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 * @param {number} size
 * @param {(place: number) => number} keyOf
 */
function addUp({ tracks }, { from, to }, size, keyOf) {
  const sums = new Float64Array(size);
  for (const track of tracks) {
    const { places, lengths } = track;
    for (let sample = sampleFrom(track, from), end = sampleFrom(track, to); sample < end; sample++) sums[keyOf(places[sample])] += lengths[sample] * 1000;
  }
  return sums;
}

/** @type {(timeline: Timeline, stretch: Stretch) => Float64Array} */
export const timeByDoing = (timeline, stretch) => addUp(timeline, stretch, Object.keys(DOING).length, (place) => timeline.doing[place]);

/**
 * Returns the largest of the nodes that have a total.
 * @param {Timeline} timeline
 * @param {Float64Array} owns
 * @param {Float64Array} totals
 */
function largestStacks({ parents, rows }, owns, totals) {
  const positive = totals.filter((total) => total > 0);
  const least = positive.length > MAX_NODES ? positive.sort()[positive.length - MAX_NODES] : 0;
  /** @type {import("../common/stacks.mjs").StackNode[]} */
  const nodes = [];
  const positions = new Int32Array(totals.length);
  for (let node = 0; node < totals.length; node++) {
    if (totals[node] <= least) continue;
    positions[node] = nodes.push([parents[node] < 0 ? null : positions[parents[node]], rows[node], totals[node], owns[node]]) - 1;
  }
  return treeOf(nodes);
}

/**
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 * @param {import("../common/metric.mjs").Metric} metric one that has times
 * @returns {Measure}
 */
export function measureOf(timeline, stretch, metric) {
  const { doing, nodes, parents, rows, isOutermost, place_lines: placeLines } = timeline;
  const byPlace = addUp(timeline, stretch, doing.length, (place) => place);
  const [owns, byLine] = [new Float64Array(rows.length), new Float64Array(timeline.lines.length)];
  const wanted = DOING_OF_METRIC[metric.name];
  for (let place = 0; place < byPlace.length; place++) {
    if (byPlace[place] === 0 || doing[place] !== wanted) continue;
    const [node, line] = [nodes[place], placeLines[place]];
    if (node !== null) owns[node] += byPlace[place];
    if (typeof line === "number") byLine[line] += byPlace[place];
  }
  /** @type {Measure["costs"]} */
  const costs = new Map();
  const totals = owns.slice();
  for (let node = rows.length - 1; node >= 0; node--) {
    if (totals[node] === 0) continue;
    if (parents[node] >= 0) totals[parents[node]] += totals[node];
    const cost = costs.get(rows[node]) ?? { own: 0, total: 0 };
    cost.own += owns[node];
    cost.total += isOutermost[node] * totals[node];
    costs.set(rows[node], cost);
  }
  const hottest = [...byLine.keys()].filter((line) => byLine[line] > 0).sort((a, b) => byLine[b] - byLine[a]).slice(0, MAX_LINES);
  return {
    metric: { ...metric, label: `${metric.label} in the stretch` },
    isOfStretch: true,
    whole: sum([...costs.values()].map(({ own }) => own)),
    costs,
    tree: largestStacks(timeline, owns, totals),
    lines: hottest.map((line) => /** @type {import("../profile/data.mjs").HotLine} */ ([byLine[line], ...timeline.lines[line].slice(1)])),
  };
}

/**
 * Returns a function's `details` with the time of `stretch` in its listings.
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 * @param {number} row
 * @param {import("../profile/data.mjs").Details} details
 */
export function withTimeOf(timeline, stretch, row, details) {
  const { doing, hosts, offsets } = timeline;
  /** @type {Map<string, number>} */
  const byOperator = new Map();
  addUp(timeline, stretch, doing.length, (place) => place).forEach((time, place) => {
    if (time === 0 || doing[place] !== DOING.computing) return;
    const key = `${hosts[place]} ${offsets[place]}`;
    byOperator.set(key, (byOperator.get(key) ?? 0) + time);
  });
  const bySource = new Float64Array(details.source.length);
  for (const [line, host, offset] of details.sampled) bySource[line] += byOperator.get(`${host} ${offset}`) ?? 0;
  /** @type {(line: import("../profile/data.mjs").Line, time: number) => import("../profile/data.mjs").Line} */
  const timed = ([label, text, runs, , ...rest], time) => [label, text, runs, time, ...rest];
  return {
    ...details,
    source: details.source.map((line, position) => timed(line, bySource[position])),
    wasm: details.wasm.map((line) => timed(line, byOperator.get(`${row} ${Number(line[0])}`) ?? 0)),
  };
}
