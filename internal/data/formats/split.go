package formats

import (
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// The bounds of an automatic split size.
	minSplitBytes = 64 << 10
	maxSplitBytes = 128 << 20
	// openCostBytes is added to each file's size in an automatic split, so that many tiny files are spread over tasks too.
	openCostBytes = 1 << 10
	// maxFilesPerSplit keeps an encoded split below the limit on one record of a block.
	maxFilesPerSplit = 10_000
)

// splitRules decides which files share a task and which are cut.
type splitRules struct {
	format
	// size is 0 if every file is a task.
	size     int64
	openCost int64
}

func newSplitRules(read *wire.Read, listed []storage.File, parallelism int) splitRules {
	r := splitRules{format: formats[read.GetFormat()]}
	switch {
	case !r.packs:
	case r.canCut == nil || read.GetSplitSize() > 0:
		r.size = read.GetSplitSize()
	default:
		r.openCost = openCostBytes
		var total int64
		for _, f := range listed {
			total += f.Size + r.openCost
		}
		r.size = min(max(divideUp(total, int64(max(parallelism, 1))), minSplitBytes), maxSplitBytes)
	}
	return r
}

func divideUp(a, b int64) int64 { return (a-1)/b + 1 }

// ownTask reports whether a file is neither packed with others nor cut.
func (r splitRules) ownTask(f storage.File) bool {
	return r.size <= 0 || r.alone != nil && r.alone(f.Path)
}

// wantsCut reports whether a file should be cut, if its encoding allows.
func (r splitRules) wantsCut(f storage.File) bool {
	return r.canCut != nil && f.Size > r.size && !r.ownTask(f) && !isCompressed(f.Path)
}

// divide keeps the order of the files. It cuts those marked in cut into even pieces and packs the others.
func (r splitRules) divide(listed []storage.File, cut []bool) ([]storage.Split, error) {
	var splits []storage.Split
	room := int64(-1) // what the last split can still take
	for i, f := range listed {
		cost := f.Size + r.openCost
		if !cut[i] && !r.ownTask(f) && cost <= room && len(splits[len(splits)-1]) < maxFilesPerSplit {
			splits[len(splits)-1] = append(splits[len(splits)-1], f.Whole())
			room -= cost
			continue
		}
		pieces := int64(1)
		if cut[i] {
			pieces = divideUp(f.Size, r.size)
		}
		if pieces > int64(wire.MaxTasks-len(splits)) {
			return nil, wire.Fatalf(wire.ReasonLimitExceeded,
				"the input makes more than %d tasks, reached at %s; raise read.splitSize or read fewer files", wire.MaxTasks, f)
		}
		for start := int64(0); pieces > 0; pieces-- {
			end := start + (f.Size-start)/pieces
			splits = append(splits, storage.Split{{File: f, Start: start, End: end}})
			start = end
		}
		if room = r.size - cost; r.ownTask(f) {
			room = -1
		}
	}
	return splits, nil
}
