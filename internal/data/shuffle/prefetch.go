//go:build amd64 || arm64

package shuffle

import "unsafe"

// prefetch starts to bring three cache lines into the cache, and does not wait for them. It cannot fault.
//
//go:noescape
func prefetch(start *byte)

// prefetchEach does the same for one cache line of each of some elements of an array.
//
//go:noescape
func prefetchEach(array unsafe.Pointer, elementBytes int, elements []int)
