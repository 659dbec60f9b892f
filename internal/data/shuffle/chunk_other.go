//go:build !linux

package shuffle

func preferHugePages[T element]([]T) {}
