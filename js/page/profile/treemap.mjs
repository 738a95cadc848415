// Divides a rectangle by weights into parts that are nearly square (Bruls, Huizing and van Wijk).

/** @typedef {{ x: number, y: number, width: number, height: number }} Rectangle */

/**
 * @param {number[]} weights positive, the largest first
 * @param {Rectangle} bounds
 * @returns {Rectangle[]} one for each weight
 */
export function squarify(weights, bounds) {
  const scale = (bounds.width * bounds.height) / weights.reduce((all, weight) => all + weight, 0);
  const [areas, free] = [weights.map((weight) => weight * scale), { ...bounds }];
  /** @type {Rectangle[]} */
  const placed = [];
  while (placed.length < areas.length) {
    const [first, side, isColumn] = [placed.length, Math.min(free.width, free.height), free.width >= free.height];
    /** @type {(area: number, last: number) => number} */
    const worstAspect = (area, last) => Math.max((side ** 2 * areas[first]) / area ** 2, area ** 2 / (side ** 2 * areas[last]));
    let [end, area] = [first + 1, areas[first]];
    while (end < areas.length && worstAspect(area + areas[end], end) <= worstAspect(area, end - 1)) area += areas[end++];

    const thickness = area / side;
    let { x, y } = free;
    for (const length of areas.slice(first, end).map((each) => each / thickness)) {
      placed.push(isColumn ? { x, y, width: thickness, height: length } : { x, y, width: length, height: thickness });
      [x, y] = isColumn ? [x, y + length] : [x + length, y];
    }
    Object.assign(free, isColumn ? { x: free.x + thickness, width: free.width - thickness } : { y: free.y + thickness, height: free.height - thickness });
  }
  return placed;
}
