// Package loopback picks ports for servers that are started later, or started again.
package loopback

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// The kernel hands out ports above this range to outgoing connections, which could take one
// before its server does.
const firstPort, ports = 10000, 22000

// Each process starts at a place of its own, and gives no port twice.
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
