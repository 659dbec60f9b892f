// Package loopback picks ports for servers that are started later, or started again. Call [FreePort].
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// This range is below the kernel's ephemeral ports, any of which an outgoing connection could take
// before the server listens.
const firstPort, ports = 10000, 22000

// Each process counts up from a random port, so that it returns no port twice and seldom collides with another process.
var (
	start = rand.Int64N(ports)
	given atomic.Int64
)

// FreePort returns a loopback port that nothing listens on now.
func FreePort() (port int, err error) {
	for range 100 {
		port = int(firstPort + (start+given.Add(1))%ports)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}
