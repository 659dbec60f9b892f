package table

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// findInBlocks does the work of Find for whole blocks, and returns how many marks they have.
//
//go:noescape
func findInBlocks(found *uint16, text *byte, blocks int, byLowHalf *[16]uint8) int
