package shuffle

import (
	"bytes"
	"io"
	"math"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// With shuffle.splitHotKeys, even a Hash is laid out as a Range is, by the whole hash of each key. A hot key then
// shows in the samples as one label, and can be fetched without its neighbours. It gets a span to itself, whose bytes
// are divided among several tasks.

// A Share is one task's part of a hot key: the lines that start from First up to, but not at, End.
type Share struct {
	First Offset `json:"first"`
	End   Offset `json:"end"`
}

// An Offset names a byte of what a span selects from one block. All three numbers count from 0.
type Offset struct {
	Input int    `json:"input"`
	Block uint32 `json:"block"`
	Byte  int64  `json:"byte"`
}

// Window returns the bytes of a block's part that are in the share, if the block is one of those that it touches.
func (s *Share) Window(input int, block uint32) ByteWindow {
	window := ByteWindow{End: math.MaxInt64}
	if s.First.Input == input && s.First.Block == block {
		window.Start = s.First.Byte
	}
	if s.End.Input == input && s.End.Block == block {
		window.End = s.End.Byte
	}
	return window
}

// HotLabels returns the labels that have too much of `from` for one task, and how many tasks each should have.
// total is the size of all inputs.
func HotLabels(from Weights, total int64, parallelism uint32) map[string]int {
	hot, target := map[string]int{}, targetBytes(total, parallelism)
	for label, weight := range from {
		// A label of full length may stand for many keys, whose order would be lost.
		if weight > target+target/2 && len(label) < maxLabelBytes {
			hot[label] = int(divideUp(weight, target))
		}
	}
	return hot
}

// Isolate gives a label a span of its own, and returns that partition's position. What is left of the partition that
// had the label stays, even if the samples show nothing there.
func Isolate(partitions []Partition, label []byte) ([]Partition, int) {
	at := slices.IndexFunc(partitions, func(p Partition) bool { return p.Span.contains(label) })
	whole, own := partitions[at].Span, KeySpan(label)
	pieces := []Partition{{Span: own}}
	if !bytes.Equal(whole.High, own.High) {
		pieces = append(pieces, Partition{Span: Span{Low: own.High, High: whole.High}})
	}
	if bytes.Equal(whole.Low, own.Low) {
		return slices.Replace(partitions, at, at+1, pieces...), at
	}
	pieces = slices.Insert(pieces, 0, Partition{Span: Span{Low: whole.Low, High: own.Low}})
	return slices.Replace(partitions, at, at+1, pieces...), at + 1
}

// PlanShares divides a span evenly among so many tasks. sizes has the span's bytes in each block of each input.
func PlanShares(span Span, sizes [][]int64, tasks int) (partitions []Partition) {
	var left int64
	for _, blocks := range sizes {
		for _, size := range blocks {
			left += size
		}
	}
	var at Offset
	for ; left > 0; tasks-- {
		wanted := divideUp(left, int64(tasks))
		left -= wanted
		first := at
		for at.Byte += wanted; ; {
			if blocks := sizes[at.Input]; int(at.Block) == len(blocks) {
				at.Input, at.Block = at.Input+1, 0
			} else if at.Byte > blocks[at.Block] {
				at.Byte, at.Block = at.Byte-blocks[at.Block], at.Block+1
			} else {
				break
			}
		}
		partitions = append(partitions, Partition{Span: span, Share: &Share{first, at}})
	}
	return partitions
}

// A ByteWindow picks the lines that start from byte Start up to, but not at, byte End.
type ByteWindow struct{ Start, End int64 }

// A windowWriter passes on the lines of its window.
type windowWriter struct {
	ByteWindow
	to io.Writer
	// offset counts the bytes so far. If they end inside a line, wanted says whether that one started in the window.
	offset          int64
	midLine, wanted bool
}

func (w *windowWriter) Write(p []byte) (int, error) {
	// lineStart returns the first start of a line in p that is not before this offset.
	lineStart := func(offset int64) int {
		i := int(min(max(offset-w.offset, 0), int64(len(p))))
		if i == 0 && !w.midLine {
			return 0
		}
		i = max(i-1, 0)
		if length := bytes.IndexByte(p[i:], '\n'); length >= 0 {
			return i + length + 1
		}
		return len(p)
	}
	if len(p) == 0 {
		return 0, nil
	}
	from, to := lineStart(w.Start), lineStart(w.End)
	if w.midLine && w.wanted {
		from = 0
	}
	w.offset, w.midLine, w.wanted = w.offset+int64(len(p)), p[len(p)-1] != '\n', from < to && to == len(p)
	_, err := w.to.Write(p[from:to])
	return len(p), err
}

// hashesWhole reports whether a Hash is laid out by the whole hash of each key, and not by bucket.
func hashesWhole(how *wire.Shuffle) bool {
	return how.GetBy() == wire.Shuffle_BY_HASH && how.GetSplitHotKeys()
}

// spanTest returns a test of whether a line is in a span, or nil if a span's segments hold no other lines.
func spanTest(how *wire.Shuffle, span Span) func(line []byte) bool {
	order, label := bucketKeyer(how, false), labelByKey
	if how.GetBy() == wire.Shuffle_BY_RANGE {
		order, _ = orderKeyer(how, false)
		label = rangeLabeller(how)
	} else if !hashesWhole(how) {
		return nil
	}
	return func(line []byte) bool {
		key, _ := order.key(line)
		return span.contains(label(line, key))
	}
}
