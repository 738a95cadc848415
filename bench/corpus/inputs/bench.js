// Objects, closures, strings and collections, as an application uses them.
let seed = 7;
const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;

class Node {
  constructor(key) { this.key = key; this.left = this.right = null; }
  insert(key) {
    const side = key < this.key ? "left" : "right";
    if (this[side]) this[side].insert(key); else this[side] = new Node(key);
  }
  height() { return 1 + Math.max(this.left?.height() ?? 0, this.right?.height() ?? 0); }
}
const tree = new Node(500000);
for (let i = 0; i < 60000; i++) tree.insert(random(1000000));

const orders = Array.from({ length: 30000 }, (_, id) => ({ id, customer: `c${random(900)}`, total: random(10000) / 100, tags: ["a", "b"].slice(random(2)) }));
const byCustomer = new Map();
for (const { customer, total } of JSON.parse(JSON.stringify(orders))) byCustomer.set(customer, (byCustomer.get(customer) ?? 0) + total);
const best = [...byCustomer].sort((a, b) => b[1] - a[1])[0][0];

const text = orders.map(({ id, customer }) => `order ${id} of ${customer}`).join("\n");
const matches = text.match(/\d+7 of c\d*3\b/g).length;

const sieve = new Uint8Array(1500000);
let primes = 0;
for (let n = 2; n < sieve.length; n++) {
  if (sieve[n]) continue;
  primes++;
  for (let multiple = n * 2; multiple < sieve.length; multiple += n) sieve[multiple] = 1;
}
[tree.height(), best, matches, primes].join(" ");
