package formats

import (
	"math"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// The bounds of an automatic split size.
	minSplitBytes = 64 << 10
	maxSplitBytes = 128 << 20
	// byInputSplitBytes replaces the automatic size in a read by input, whose splits must not depend on other files.
	byInputSplitBytes = 32 << 20
	// openCostBytes is added to each file's size in an automatic split, so that many tiny files are spread over tasks too.
	openCostBytes = 1 << 10
	// maxFilesPerSplit keeps an encoded split below the limit on one record of a block.
	maxFilesPerSplit = 10_000
)

// splitRules is the divider of a Survey that starts afresh.
type splitRules struct {
	format
	read *wire.Read
	// cutSize is 0 if no file is cut.
	cutSize int64
	packing packing
}

func newSplitRules(read *wire.Read, listed []storage.File, parallelism int) splitRules {
	r := splitRules{format: formatOf(read), read: read, packing: packing{files: 1, bytes: math.MaxInt64}}
	switch {
	case read.GetFilesPerTask() > 0:
		r.packing.files = int(read.GetFilesPerTask())
	case read.GetSplitSize() > 0:
		if r.cutSize = read.GetSplitSize(); r.packs {
			r.packing = packing{files: maxFilesPerSplit, bytes: r.cutSize}
		}
	case r.canCut == nil:
	case read.GetByInput():
		r.cutSize = byInputSplitBytes
	case read.GetOnlyNew() && read.GetAllowsGaps(): // A file that is mended is read again only if all of it had failed.
	default:
		var total int64
		for i := range listed {
			total += listed[i].Size + openCostBytes
		}
		r.cutSize = min(max(divideUp(total, int64(max(parallelism, 1))), minSplitBytes, r.leastSplit), maxSplitBytes)
		if r.packs && !read.GetAllowsGaps() {
			r.packing = packing{files: maxFilesPerSplit, bytes: r.cutSize, openCost: openCostBytes}
		}
	}
	return r
}

func divideUp(a, b int64) int64 { return (a-1)/b + 1 }

// ownTask reports whether a file is neither packed with others nor cut. read.filesPerTask makes no exceptions.
func (r splitRules) ownTask(f storage.File) bool {
	return r.read.GetFilesPerTask() == 0 && (f.Fault.Err() != nil || r.alone != nil && r.alone(f.Path))
}

func (r splitRules) pieces(f storage.File) int64 {
	if r.canCut == nil || r.cutSize == 0 || f.Size <= r.cutSize || r.ownTask(f) || r.unpacks(f.Path) {
		return 1
	}
	return divideUp(f.Size, r.cutSize)
}

func (r splitRules) starts(f storage.File) []int64 {
	if !r.read.GetByInput() {
		return evenStarts(f.Size, r.pieces(f))
	}
	// With fixed offsets, a file that has grown at its end keeps its earlier pieces.
	starts := make([]int64, r.pieces(f))
	for i := range starts {
		starts[i] = int64(i) * r.cutSize
	}
	return starts
}

func (splitRules) aligned(storage.File) bool { return false }

// evenStarts cuts size bytes into even pieces. If there are too few bytes, the last pieces are empty.
func evenStarts(size, pieces int64) []int64 {
	starts := make([]int64, pieces)
	for i := int64(1); i < pieces; i++ {
		starts[i] = min(starts[i-1]+max((size-starts[i-1])/(pieces-i+1), 1), size)
	}
	return starts
}

// divide keeps the order of the files, unless they are grouped. Each piece of a cut file is a task, and the files
// in between are packed.
func (r splitRules) divide(files [][]storage.Piece) (splits []storage.Split, err error) {
	if r.read.GetGroupBy() != "" {
		splits, err = group(r.read, slices.Concat(files...))
	} else {
		splits = r.pack(files)
	}
	if len(splits) > wire.MaxTasks {
		return nil, tooManyTasks(splits[wire.MaxTasks][0].File)
	}
	return splits, err
}

func (r splitRules) pack(files [][]storage.Piece) (splits []storage.Split) {
	pack := r.packing.fill
	if r.read.GetByInput() {
		pack = r.packing.byPaths
	}
	run := make(storage.Split, 0, len(files))
	for _, pieces := range files {
		if r.packing.files > 1 && len(pieces) == 1 && !r.ownTask(pieces[0].File) {
			run = append(run, pieces[0])
			continue
		}
		splits, run = append(splits, pack(run)...), run[len(run):]
		for i, p := range pieces {
			if !isSpare(p) {
				splits = append(splits, pieces[i:i+1])
			}
		}
	}
	return append(splits, pack(run)...)
}

// isSpare reports whether a piece is left over from cutting a file into more pieces than it has records.
func isSpare(p storage.Piece) bool { return p.Start == p.End && !p.IsWhole() }

func tooManyTasks(reachedAt storage.File) error {
	return wire.Fatalf(wire.ReasonLimitExceeded,
		"the input makes more than %d tasks, reached at %s; raise read.splitSize or read.filesPerTask, or read fewer files", wire.MaxTasks, reachedAt)
}
