// A calculator, a search through a maze, and a count of words.
function evaluate(source) {
  const tokens = source.match(/\d+|[-+*()]/g);
  let next = 0;
  const atom = () => (tokens[next] === "(" ? (next++, [sum(), next++][0]) : Number(tokens[next++]));
  const product = () => { let value = atom(); while (tokens[next] === "*") { next++; value = (value * atom()) % 9973; } return value; };
  const sum = () => { let value = product(); while (tokens[next] === "+" || tokens[next] === "-") value += (tokens[next++] === "+" ? 1 : -1) * product(); return value; };
  return sum();
}
let total = 0;
for (let i = 0; i < 6000; i++) total += evaluate(`(${i} + 3) * (${i % 17} - 4 * (2 + ${i % 5})) + 11`);

const size = 220;
const seen = new Set(["0,0"]);
const queue = [{ x: 0, y: 0, steps: 0 }];
for (const { x, y, steps } of queue) {
  for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) {
    const place = { x: x + dx, y: y + dy, steps: steps + 1 };
    const key = place.x + "," + place.y;
    if (Math.min(place.x, place.y) < 0 || Math.max(place.x, place.y) >= size || (place.x * 7 + place.y * 3) % 11 === 5 || seen.has(key)) continue;
    seen.add(key);
    queue.push(place);
  }
}

const counts = {};
for (let i = 0; i < 80000; i++) {
  const word = ((i * i) % 3001).toString(36);
  counts[word] = (counts[word] || 0) + 1;
}
JSON.stringify([total, queue.at(-1), Object.keys(counts).sort((a, b) => counts[b] - counts[a]).slice(0, 3)]);
