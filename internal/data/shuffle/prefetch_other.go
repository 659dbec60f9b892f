//go:build !amd64 && !arm64

package shuffle

func prefetch(*byte) {}
