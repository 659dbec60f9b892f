//go:build !amd64

package table

const hasVectors = false

func findInBlocks(*uint16, *byte, int, *[16]uint8) int { return 0 }
