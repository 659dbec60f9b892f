package files

import (
	"encoding/binary"
	"errors"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// The bounds of an automatic split size.
	minSplitBytes = 64 << 10
	maxSplitBytes = 128 << 20
	// openCostBytes is what opening a file weighs in an automatic split, so that tiny files spread too.
	openCostBytes = 1 << 10
	// maxFilesPerSplit keeps an entry smaller than a record.
	maxFilesPerSplit = 10_000
)

// piece is the bytes [start, end) of a file.
type piece struct {
	file
	start, end int64
}

func whole(f file) piece { return piece{file: f, end: f.size} }

// split is what one task reads.
type split []piece

// splitRules decides which files share a task and which are cut.
type splitRules struct {
	format wire.Read_Format
	// size is 0 if every file is a task.
	size     int64
	openCost int64
}

func newSplitRules(read *wire.Read, listed []file, parallelism int) splitRules {
	r := splitRules{format: read.GetFormat()}
	switch {
	case r.format == wire.Read_FORMAT_CSV || r.format == wire.Read_FORMAT_BYTES:
	case r.format == wire.Read_FORMAT_PATHS || read.GetSplitSize() > 0:
		r.size = read.GetSplitSize()
	default:
		r.openCost = openCostBytes
		var total int64
		for _, f := range listed {
			total += f.size + r.openCost
		}
		r.size = min(max(divideUp(total, int64(max(parallelism, 1))), minSplitBytes), maxSplitBytes)
	}
	return r
}

func divideUp(a, b int64) int64 { return (a-1)/b + 1 }

// alone reports whether a file gets one task to itself. A .csv file does, for the sake of its header and quoted newlines.
func (r splitRules) alone(f file) bool {
	return r.size <= 0 || r.format == wire.Read_FORMAT_LINES && formats.IsCSV(f.Path)
}

// wantsCut reports whether a file should be cut, if its encoding allows.
func (r splitRules) wantsCut(f file) bool {
	return r.format == wire.Read_FORMAT_LINES && f.size > r.size && !r.alone(f) && !formats.IsCompressed(f.Path)
}

// divide keeps the order of the files. It cuts those marked in cut into even pieces and packs the others.
func (r splitRules) divide(listed []file, cut []bool) ([]split, error) {
	var splits []split
	room := int64(-1) // in the last split
	for i, f := range listed {
		cost := f.size + r.openCost
		if !cut[i] && !r.alone(f) && cost <= room && len(splits[len(splits)-1]) < maxFilesPerSplit {
			splits[len(splits)-1] = append(splits[len(splits)-1], whole(f))
			room -= cost
			continue
		}
		pieces := int64(1)
		if cut[i] {
			pieces = divideUp(f.size, r.size)
		}
		if pieces > int64(wire.MaxTasks-len(splits)) {
			return nil, wire.Fatalf(wire.ReasonLimitExceeded,
				"the input makes more than %d tasks, reached at %s; raise read.splitSize or read fewer files", wire.MaxTasks, f)
		}
		for start := int64(0); pieces > 0; pieces-- {
			end := start + (f.size-start)/pieces
			splits = append(splits, split{{file: f, start: start, end: end}})
			start = end
		}
		if room = r.size - cost; r.alone(f) {
			room = -1
		}
	}
	return splits, nil
}

// encode writes each piece as four numbers and three texts, each text after its length.
func (s split) encode() []byte {
	var entry []byte
	for _, p := range s {
		for _, n := range []int64{int64(p.Scheme), p.size, p.start, p.end} {
			entry = binary.AppendUvarint(entry, uint64(n))
		}
		for _, text := range []string{p.Root, p.Path, p.version} {
			entry = append(binary.AppendUvarint(entry, uint64(len(text))), text...)
		}
	}
	return entry
}

func decodeSplit(entry []byte) (split, error) {
	valid := len(entry) > 0
	number := func() int64 {
		n, width := binary.Uvarint(entry)
		if valid = valid && width > 0 && int64(n) >= 0; !valid {
			return 0
		}
		entry = entry[width:]
		return int64(n)
	}
	text := func() string {
		n := number()
		if valid = valid && n <= int64(len(entry)); !valid {
			return ""
		}
		s := string(entry[:n])
		entry = entry[n:]
		return s
	}
	var s split
	for valid && len(entry) > 0 {
		var p piece
		p.Scheme, p.size, p.start, p.end = location.Scheme(number()), number(), number(), number()
		p.Root, p.Path, p.version = text(), text(), text()
		s = append(s, p)
	}
	if !valid {
		return nil, errors.New("the task's entry in the listing is malformed")
	}
	return s, nil
}
