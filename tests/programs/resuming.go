// Goroutines that switch, grow their stacks and collect garbage. It prints where it calls `where`.
package main

import (
	"os"
	"runtime"
	"strconv"
)

var kept []int

type counter struct{ total int }

//go:noinline
func where() {
	pc, file, line, _ := runtime.Caller(1)
	frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()
	os.Stdout.WriteString(frame.Function + " " + file + " " + strconv.Itoa(line) + "\n")
}

func inlinedCaller() { where() }

//go:noinline
func (c *counter) add(n int) {
	if c.total == 0 {
		where()
	}
	c.total += n + 1
}

//go:noinline
func feed(out chan<- int) {
	for n := range 40 {
		out <- n
	}
	close(out)
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func litter() {
	for range 1500000 {
		kept = make([]int, 12)
	}
}

//go:noinline
func manage() { litter() }

func main() {
	where()
	numbers, sum := make(chan int), &counter{}
	go feed(numbers)
	for n := range numbers {
		sum.add(n)
	}
	inlinedCaller()
	sum.add(descend(700))
	manage()
}
