// Allocates objects of one size, for which the compiler can call a variant of mallocgc.
package main

type pair struct {
	next  *pair
	value int
}

var last *pair

//go:noinline
func build(count int) {
	for value := range count {
		last = &pair{last, value}
	}
}

func main() { build(10000) }
