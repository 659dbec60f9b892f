package shuffle

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var update = flag.Bool("update", false, "write the golden blocks of the current format version")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	goldenText    = "pear\t2\napple\t10\nfig\tx\napple\t-1"
	goldenLayouts = []*wire.Shuffle{
		{},
		{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}},
		{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{2, 1}, Partitions: 3},
		{By: wire.Shuffle_BY_RANGE, Separator: "\t", OrderVersion: 1, SortBy: []*wire.SortField{{Field: 2, Numeric: true}, {Field: 1, Descending: true}}},
		{By: wire.Shuffle_BY_ROUND_ROBIN},
		// No record has this key, so the section has a census.
		{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{3}},
	}
)

func linesBlock(t testing.TB, text string, layouts ...*wire.Shuffle) []byte {
	output := NewLines(Producer{Item: new("item"), Layouts: layouts, Budget: Budget{Memory: 1 << 30}})
	defer output.Close()
	var block bytes.Buffer
	_, err := io.WriteString(output, text)
	check(t, errors.Join(err, output.WriteBlock(&block)))
	return block.Bytes()
}

func filesBlock(t testing.TB) []byte {
	dir := t.TempDir()
	check(t, os.MkdirAll(dir+"/b/empty", 0o755))
	check(t, os.WriteFile(dir+"/b/run", []byte("#!/bin/sh\n"), 0o755))
	check(t, os.WriteFile(dir+"/a", []byte("text"), 0o644))
	folder, err := OpenFolder(Producer{Layouts: []*wire.Shuffle{{By: wire.Shuffle_BY_EACH}}}, dir)
	check(t, err)
	defer folder.Close()
	var block bytes.Buffer
	check(t, folder.WriteBlock(&block))
	return block.Bytes()
}

// partOf returns the one part that a store and a client together make of a block.
func partOf(raw []byte, layout uint32, span Span) Parts {
	return func(visit func(Part) error) error {
		var block Block
		if err := block.Open(bytes.NewReader(raw), int64(len(raw))); err != nil {
			return err
		}
		if _, err := block.Item(); err != nil {
			return err
		}
		if err := block.Sample(layout, 0, 1, func([]byte, int64) {}); err != nil {
			return err
		}
		if _, _, err := block.Notes(layout); err != nil {
			return err
		}
		extent, _, err := block.Select(layout, span)
		if err != nil {
			return err
		}
		var sent bytes.Buffer
		if err := CopyFrames(&sent, bytes.NewReader(raw), extent); err != nil {
			return err
		}
		payload := NewFrameReader()
		defer payload.Close()
		payload.Reset(&sent, extent.Payload, new(atomic.Int64))
		return visit(Part{Step: "step", Take: AllRecords, Payload: payload})
	}
}

func readLayouts(raw []byte, layouts []*wire.Shuffle) (texts []string, err error) {
	for layout, how := range layouts {
		var text strings.Builder
		if err := WriteLines(&text, io.Discard, partOf(raw, uint32(layout), Span{}), how, Span{}, Budget{Memory: 1 << 30}); err != nil {
			return nil, err
		}
		texts = append(texts, text.String())
	}
	return texts, nil
}

func golden(t *testing.T, name string, fresh []byte) []byte {
	file := filepath.Join("testdata", fmt.Sprintf("%s.v%d.block", name, Version))
	if *update {
		check(t, os.WriteFile(file, fresh, 0o644))
	}
	stored, err := os.ReadFile(file)
	check(t, err)
	return stored
}

// Cached blocks outlive the program that wrote them. If this fails, the format needs a new Version.
func TestTheFormatIsUnchanged(t *testing.T) {
	lines := linesBlock(t, goldenText, goldenLayouts...)
	for name, fresh := range map[string][]byte{"notes": lines, "files": filesBlock(t)} {
		if !bytes.Equal(golden(t, name, fresh), fresh) {
			t.Errorf("the block %q is written differently", name)
		}
	}
	// This block has no notes. It matches a new block only up to the labels of its numeric Range, which are of order version 0.
	plain, err := os.ReadFile("testdata/lines.v1.block")
	check(t, err)
	var block Block
	check(t, block.Open(bytes.NewReader(plain), int64(len(plain))))
	numeric, err := block.section(3)
	check(t, err)
	if !bytes.HasPrefix(lines, plain[:numeric.index]) {
		t.Error("a block of lines is written differently")
	}
	want := []string{
		goldenText + "\n",
		"apple\t10\napple\t-1\nfig\tx\npear\t2\n",
		"apple\t-1\napple\t10\npear\t2\nfig\tx\n",
		"apple\t-1\npear\t2\napple\t10\nfig\tx\n",
		goldenText + "\n",
	}
	for _, raw := range [][]byte{plain, lines} {
		got, err := readLayouts(raw, goldenLayouts[:len(want)])
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}

	// A compressor may change its output, so this block is only read.
	text := strings.Repeat("again and again\n", 10_000)
	fresh := linesBlock(t, text, &wire.Shuffle{})
	var read strings.Builder
	check(t, WriteLines(&read, io.Discard, partOf(golden(t, "compressed", fresh), 0, Span{}), nil, Span{}, Budget{}))
	if read.String() != text || len(fresh) > len(text)/10 {
		t.Errorf("%d bytes were stored in %d, and read back as %d", len(text), len(fresh), read.Len())
	}
}

func TestAnyChangedOrMissingByteIsFound(t *testing.T) {
	sound := linesBlock(t, goldenText, goldenLayouts...)
	for i := range sound {
		changed := bytes.Clone(sound)
		changed[i] ^= 2
		for _, block := range [][]byte{changed, sound[:i]} {
			if texts, err := readLayouts(block, goldenLayouts); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d of %d gave %q, %v", i, len(sound), texts, err)
			}
		}
	}
}

func TestAReaderOfARangeGetsLittleElse(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "%05d\n", i)
	}
	raw := linesBlock(t, text.String(), byFirstField)
	var block Block
	check(t, block.Open(bytes.NewReader(raw), int64(len(raw))))
	extent, _, err := block.Select(0, Span{Low: []byte("50000"), High: []byte("60000")})
	if err != nil || extent.Payload < 60_000 || extent.Payload > 63_000 {
		t.Errorf("a range of 60,000 bytes selects %d: %v", extent.Payload, err)
	}
}

// Tasks with similar keys must not all give the same few samples.
func TestEveryBucketIsFoundHoweverBucketsAreSpread(t *testing.T) {
	const buckets = 2000
	for name, used := range map[string]func(bucket uint32) bool{
		"all":        func(uint32) bool { return true },
		"a third":    func(b uint32) bool { return b%3 == 0 },
		"low, last":  func(b uint32) bool { return b < 500 || b == buckets-1 },
		"high":       func(b uint32) bool { return b > 1500 },
		"none above": func(b uint32) bool { return b < 300 },
		"none":       func(uint32) bool { return false },
	} {
		var raw bytes.Buffer
		check(t, writeBlock(&raw, "", nil, func(w *blockWriter) (Summary, error) {
			return Summary{}, w.section(bucketBytes, false, func() (err error) {
				for bucket := range uint32(buckets) {
					if used(bucket) {
						_, writeErr := w.Write(make([]byte, bucket+1))
						err = errors.Join(err, writeErr, w.endSegment(BucketSpan(bucket).Low))
					}
				}
				return err
			})
		}))
		var block Block
		check(t, block.Open(bytes.NewReader(raw.Bytes()), int64(raw.Len())))
		for bucket := range uint32(buckets) {
			extent, _, err := block.Select(0, BucketSpan(bucket))
			check(t, err)
			if found := extent.Payload == int64(bucket+1); found != used(bucket) || (!found && extent.Payload != 0) {
				t.Fatalf("%s: bucket %d has %d bytes", name, bucket, extent.Payload)
			}
		}
	}
}

func TestLikeBlocksGiveEvenRanges(t *testing.T) {
	const maps, keys, ranges = 100, 5000, 50
	raw, samples := []byte(nil), Weights{}
	for i := range keys {
		raw = fmt.Appendf(raw, "%04d\n", i)
	}
	for index := range uint32(maps) {
		output := NewLines(Producer{Index: index, Layouts: []*wire.Shuffle{byFirstField}, Budget: Budget{Memory: 1 << 30}})
		var stored bytes.Buffer
		_, err := output.Write(raw)
		check(t, errors.Join(err, output.WriteBlock(&stored)))
		output.Close()
		var block Block
		check(t, block.Open(bytes.NewReader(stored.Bytes()), int64(stored.Len())))
		check(t, block.Sample(0, index, SampleStep(int64(maps*len(raw)), ranges), func(label []byte, weight int64) { samples[string(label)] += weight }))
	}
	for i, partition := range PlanRange(byFirstField, samples, ranges) {
		count := 0
		for line := range bytes.Lines(raw) {
			if partition.Span.contains(line[:4]) {
				count++
			}
		}
		if count < 85 || count > 115 {
			t.Errorf("range %d has %d keys, want about 100", i, count)
		}
	}
}

func TestUnpackRefusesNamesThatLeaveTheFolder(t *testing.T) {
	for _, name := range []string{"../outside", "a/../../outside", "/outside", "a/./b", ""} {
		var raw bytes.Buffer
		check(t, writeBlock(&raw, "", nil, func(w *blockWriter) (Summary, error) {
			return Summary{}, w.section(0, false, func() error { return new(Folder).writeFile(w, file{name: name}) })
		}))
		if _, err := Unpack(t.TempDir(), []string{"step"}, partOf(raw.Bytes(), 0, Span{}), nil, nil); !errors.Is(err, ErrDamaged) {
			t.Errorf("the name %q gave %v", name, err)
		}
	}
}

// FuzzBlock checks that no bytes make a reader panic, hang or succeed short.
func FuzzBlock(f *testing.F) {
	f.Add(linesBlock(f, goldenText, goldenLayouts...), uint32(3), []byte{0x40}, []byte{0xff})
	f.Add(linesBlock(f, strings.Repeat("again\n", 1000), &wire.Shuffle{}), uint32(0), []byte{}, []byte{})
	f.Add(filesBlock(f), uint32(0), []byte("b"), []byte{})
	f.Fuzz(func(t *testing.T, raw []byte, layout uint32, low, high []byte) {
		span := Span{Low: low, High: high}
		var text bytes.Buffer
		err := WriteLines(&text, io.Discard, partOf(raw, layout, span), goldenLayouts[int(layout)%len(goldenLayouts)], span, Budget{Memory: 1 << 30})
		if err != nil && !errors.Is(err, ErrDamaged) && !strings.Contains(err.Error(), "has no layout") {
			t.Errorf("the error does not blame the block: %v", err)
		}
		if err == nil && text.Len() > 0 && !bytes.HasSuffix(text.Bytes(), newline) {
			t.Errorf("the input ends inside a record: %q", text.Bytes())
		}

		// A client trusts the bytes from a store no more than a store trusts its disk.
		frames := NewFrameReader()
		defer frames.Close()
		frames.Reset(bytes.NewReader(raw), int64(layout), new(atomic.Int64))
		if n, err := frames.WriteTo(io.Discard); (err == nil) != (n == int64(layout)) {
			t.Errorf("read %d of %d bytes: %v", n, layout, err)
		}
	})
}
