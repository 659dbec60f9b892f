package harness

import (
	"net"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// listenIn returns net.Listen for the network namespace at a path, or for the test's own if that is empty.
func listenIn(netns string) func(network, address string) (net.Listener, error) {
	if netns == "" {
		return net.Listen
	}
	return func(network, address string) (listener net.Listener, err error) {
		var thread errgroup.Group
		thread.Go(func() error {
			runtime.LockOSThread() // It stays locked, so that the thread ends with this goroutine.
			file, err := os.Open(netns)
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			if err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET); err == nil {
				listener, err = net.Listen(network, address)
			}
			return err
		})
		err = thread.Wait()
		return listener, err
	}
}
