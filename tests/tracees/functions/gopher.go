// Recurses deeply enough for Go to move its stack.
package main

import "fmt"

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

func main() {
	fmt.Println(descend(10000))
}
