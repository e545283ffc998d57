// Many echo exchanges at once. Go's runtime moves them between threads and signals itself often.
package main

import (
	"fmt"
	"io"
	"net"
	"sync"
)

const clients, exchanges = 8, 10

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(listener net.Listener) {
	for {
		connection := must(listener.Accept())
		go io.Copy(connection, connection)
	}
}

func talk(address string, size int, done *sync.WaitGroup) {
	defer done.Done()
	connection := must(net.Dial("tcp", address))
	defer connection.Close()
	message := make([]byte, size)
	for i := 0; i < exchanges; i++ {
		must(connection.Write(message))
		must(io.ReadFull(connection, message))
	}
	fmt.Printf("{\"%d\": %d}\n", connection.LocalAddr().(*net.TCPAddr).Port, size*exchanges)
}

func main() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go serve(listener)

	var done sync.WaitGroup
	for i := 1; i <= clients; i++ {
		done.Add(1)
		go talk(listener.Addr().String(), 100*i, &done)
	}
	done.Wait()
}
