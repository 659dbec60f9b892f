//go:build !linux

package harness

import "net"

// listenIn returns net.Listen, since only Linux has network namespaces.
func listenIn(string) func(network, address string) (net.Listener, error) { return net.Listen }
