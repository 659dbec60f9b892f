package formats

import (
	"math"
	"math/bits"
	"sort"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// packing says how much of a run of whole files one task takes. A single file may exceed it.
type packing struct {
	files           int
	bytes, openCost int64
}

// fill gives each task as many files as fit.
func (p packing) fill(run storage.Split) (packs []storage.Split) {
	for len(run) > 0 {
		n, room := 1, p.bytes-run[0].Size-p.openCost
		for ; n < min(len(run), p.files) && run[n].Size+p.openCost <= room; n++ {
			room -= run[n].Size + p.openCost
		}
		packs, run = append(packs, run[:n]), run[n:]
	}
	return packs
}

// byPaths halves the run at the first bit in which its addresses differ, and so on until each part fits. A pack is
// thus all the files with some prefix. A new file joins or divides the pack of its prefix, and leaves the others alone,
// whereas fill would shift every later one.
func (p packing) byPaths(run storage.Split) (packs []storage.Split) {
	// Halving leaves packs about two thirds full, so this limit makes them about the size that was asked for.
	limit := p.bytes + min(p.bytes/2, math.MaxInt64-p.bytes)
	addresses, bytesBefore := make([]string, len(run)), make([]int64, len(run)+1)
	for i := range run {
		addresses[i], bytesBefore[i+1] = run[i].String(), bytesBefore[i]+run[i].Size
	}
	var halve func(from, to int)
	halve = func(from, to int) {
		if to-from == 1 || to-from <= p.files && bytesBefore[to]-bytesBefore[from] <= limit {
			packs = append(packs, run[from:to])
			return
		}
		middle := from + fork(addresses[from:to])
		halve(from, middle)
		halve(middle, to)
	}
	if len(run) > 0 {
		halve(0, len(run))
	}
	return packs
}

// fork finds the first bit in which some sorted, distinct texts differ, and returns how many of them lack it.
func fork(texts []string) int {
	first, last := texts[0], texts[len(texts)-1]
	at := commonPrefix(first, last)
	if at == len(first) {
		return 1
	}
	bit := byte(1) << (bits.Len8(first[at]^last[at]) - 1)
	return sort.Search(len(texts), func(i int) bool { return texts[i][at]&bit != 0 })
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
