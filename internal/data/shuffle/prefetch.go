//go:build amd64 || arm64

package shuffle

// prefetch starts to bring three cache lines into the cache, and does not wait for them. It cannot fault.
//
//go:noescape
func prefetch(start *byte)
