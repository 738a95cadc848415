class Shape {
  construct new(size) { _size = size }
  size { _size }
  area { size * size }
}
class Circle is Shape {
  construct new(size) { super(size) }
  area { super.area * 3 }
}
class Tree {
  construct new(depth) {
    if (depth > 0) {
      _left = Tree.new(depth - 1)
      _right = Tree.new(depth - 1)
    }
  }
  count { _left == null ? 1 : 1 + _left.count + _right.count }
}
class Numbers {
  static fib(n) { n < 2 ? n : fib(n - 1) + fib(n - 2) }
}

var seed = 1
var seen = {}
var shapes = []
for (i in 0...150000) {
  seed = seed * 48271 % 2147483647
  var word = "w%(seed % 5000)"
  seen[word] = (seen[word] || 0) + 1
  shapes.add(i % 3 == 0 ? Circle.new(seed % 100) : Shape.new(seed % 100))
}
var areas = shapes.map {|shape| shape.area }.where {|area| area % 2 == 0 }.reduce {|a, b| a + b }
System.print([Numbers.fib(31), Tree.new(18).count, seen.count, areas])
