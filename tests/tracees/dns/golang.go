// Usage: golang NAME... Looks each name up, for both families, with Go's own resolver.
package main

import (
	"fmt"
	"net"
	"os"
)

func main() {
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
	for _, name := range os.Args[1:] {
		net.LookupHost(name)
	}
}
