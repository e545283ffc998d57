// Sends one byte from a known stack.
package main

import "syscall"

//go:noinline
func deliver(fd int) {
	syscall.Write(fd, []byte("x"))
}

func main() {
	sockets, _ := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	deliver(sockets[0])
}
