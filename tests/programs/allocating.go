// Prints how many allocations Go's own statistics count in a call of build.
package main

import "runtime"

var kept [][]byte

//go:noinline
func build(count int) {
	for index := range count {
		kept[index%len(kept)] = make([]byte, 4096)
	}
}

func main() {
	kept = make([][]byte, 16)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	build(100)
	runtime.ReadMemStats(&after)
	println(after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc)
}
