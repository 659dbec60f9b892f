//go:build !amd64 && !arm64

package shuffle

import "unsafe"

func prefetch(*byte) {}

func prefetchEach(unsafe.Pointer, int, []int) {}
