class Stack {
  construct new() { _items = [] }
  push(item) { _items.add(item) }
  pop() { _items.removeAt(-1) }
  isEmpty { _items.count == 0 }
}

var isPrime = List.filled(200000, true)
var primes = Stack.new()
for (n in 2...isPrime.count) {
  if (!isPrime[n]) continue
  primes.push(n)
  var multiple = n * n
  while (multiple < isPrime.count) {
    isPrime[multiple] = false
    multiple = multiple + n
  }
}
var digits = {}
while (!primes.isEmpty) {
  for (digit in primes.pop().toString) digits[digit] = digits.containsKey(digit) ? digits[digit] + 1 : 1
}
var steps = Fn.new {|n|
  var count = 0
  while (n > 1) {
    n = n % 2 == 0 ? n / 2 : 3 * n + 1
    count = count + 1
  }
  return count
}
System.print([digits["7"], (1..5000).map(steps).toList.sort()[-1]])
