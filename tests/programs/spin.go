// A Go job that spins for most of a second.
package main

import (
	"fmt"
	"time"
)

var sink uint

//go:noinline
func spin() {
	for i := uint(0); i < 1000000; i++ {
		sink = sink*31 + i
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 800*time.Millisecond; {
		spin()
	}
	fmt.Println("done")
}
