// Calls of every kind. Each function counts itself by the stack that QuickJS gives an error.

Error.stackTraceLimit = 100;
const calls = {};

function tick() {
  const frames = new Error().stack.trim().split("\n").filter(isOfScript).map(nameOf).reverse();
  const stack = frames.slice(1).join(";");
  calls[stack] = (calls[stack] ?? 0) + 1;
}
const isOfScript = (line) => !line.includes("(native)");
const nameOf = (line) => line.trim().split(" ")[1];

function leaf() {
  tick();
}

function 合計() {
  tick();
  leaf();
}

function fib(n) {
  tick();
  return n < 2 ? leaf() : fib(n - 1) + fib(n - 2);
}

function* numbers(n) {
  tick();
  for (let i = 0; i < n; i++) yield leaf();
}

function* relay(n) {
  tick();
  yield* numbers(n);
}

function fail(depth) {
  tick();
  if (depth === 0) throw new Error();
  fail(depth - 1);
}

async function step() {
  tick();
  await null;
  leaf();
}

const größe = () => {
  tick();
  合計();
};

class Point {
  move() {
    tick();
    leaf();
  }
}

function oneRound() {
  tick();
  fib(5);
  Array.from(relay(3), größe);
  try {
    fail(3);
  } catch {
    leaf();
  }
  new Point().move();
  step();
}

function distinct(count) {
  const seen = [];
  for (let item = 0; item < count; item++) {
    if (!seen.includes(-item)) seen.push(item);
  }
  return seen;
}

function workload() {
  for (let n = 0; n < 10; n++) oneRound();
  // Each takes the place of the last, which is freed.
  for (let n = 10; n < 30; n++) (0, eval)(`(function made${n}() { tick(); })`)();
  for (let n = 10; n < 30; n++) (0, eval)(`({ method${n}() { tick(); } })`)[`method${n}`]();
  // These share their bytecode.
  for (const name of ["plus", "less", "plus"]) ({ [name]() { tick(); } })[name]();
}

workload();
distinct(9000);
JSON.stringify(calls);
