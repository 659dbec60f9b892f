package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var byFirstField = &wire.Shuffle{By: wire.Shuffle_BY_RANGE, Separator: "\t", Key: []uint32{1}}

func TestSorterIsStableWhateverTheMemory(t *testing.T) {
	order, _ := orderKeyer(byFirstField, false)
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		memory := []int64{0, 2000, 100_000, 1 << 30}[seed%4]
		stem, letters := strings.Repeat("s", random.IntN(3)*random.IntN(50)), 1+random.IntN(6)
		s := newSorter(order, Budget{Memory: memory, Scratch: t.TempDir()})
		var want, got []string
		for i := range random.IntN(3000) {
			key := []byte(stem)
			for range random.IntN(12) {
				key = append(key, "\x00a\xff\x01bc"[random.IntN(letters)])
			}
			if random.IntN(1000) == 0 {
				key = append(key, make([]byte, 2*chunkSize)...)
			}
			want = append(want, fmt.Sprintf("%s\t%d\n", key, i))
			check(t, s.add([]byte(want[i])))
		}
		check(t, s.drain(func(record, _ []byte) error { got = append(got, string(record)); return nil }))
		s.reset()
		slices.SortStableFunc(want, func(a, b string) int {
			return strings.Compare(a[:strings.IndexByte(a, '\t')], b[:strings.IndexByte(b, '\t')])
		})
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: %d records came out as %d, or in the wrong order", seed, len(want), len(got))
		}
	}
}

// Each key parts from the rest a little later than the one before, so that no round of prefixes settles them all.
func TestSorterOrdersAStaircaseOfKeys(t *testing.T) {
	order, _ := orderKeyer(byFirstField, false)
	s := newSorter(order, Budget{Memory: 1 << 30})
	defer s.reset()
	var want, got []string
	for _, step := range rand.New(rand.NewPCG(1, 0)).Perm(60 * maxRadixRounds) {
		want = append(want, strings.Repeat("s", step/2)+[]string{"\n", "z\n"}[step%2])
		check(t, s.add([]byte(want[len(want)-1])))
	}
	check(t, s.drain(func(record, _ []byte) error { got = append(got, string(record)); return nil }))
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Error("the records came out in the wrong order")
	}
}

func TestSortersPassOnTheirLongLists(t *testing.T) {
	order, _ := orderKeyer(byFirstField, false)
	for _, records := range []int{3 * longList, longList, 5 * longList} {
		s := newSorter(order, Budget{Memory: 4 * minSlabBudget})
		for _, n := range rand.New(rand.NewPCG(1, 0)).Perm(records) {
			check(t, s.add(fmt.Appendf(nil, "%09d\n", n)))
		}
		next := 0
		check(t, s.drain(func(record, _ []byte) error {
			if next++; string(record) != fmt.Sprintf("%09d\n", next-1) {
				return fmt.Errorf("record %d is %q", next-1, record)
			}
			return nil
		}))
		if s.reset(); next != records {
			t.Errorf("%d records came out as %d", records, next)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second collection empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSorterStaysWithinItsBudget(t *testing.T) {
	const memory, records = 1 << 20, 40_000
	order, _ := orderKeyer(byFirstField, false)
	s := newSorter(order, Budget{Memory: memory, Scratch: t.TempDir()})
	defer s.reset()
	before, peak, calls := liveHeap(), int64(0), 0
	measure := func(_, _ []byte) error {
		if calls++; calls%7001 == 0 {
			peak = max(peak, liveHeap()-before)
		}
		return nil
	}
	for i := range records {
		check(t, s.add(fmt.Appendf(nil, "%d\t%500d\n", i*7919%records, i)))
		check(t, measure(nil, nil))
	}
	check(t, s.drain(measure))
	if peak > memory*5/4 {
		t.Errorf("sorting 20 MB held %d bytes, with a budget of %d", peak, memory)
	}
}

func TestKeysAllocateNothing(t *testing.T) {
	how := &wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: ",", Key: []uint32{2, 1}, SortBy: []*wire.SortField{
		{Field: 3, Numeric: true}, {Field: 4, Numeric: true}, {Field: 1, Descending: true},
	}}
	order, _ := orderKeyer(how, false)
	line := []byte("a,b,-1.5e3,2020-01-01")
	if n := testing.AllocsPerRun(100, func() { order.key(line) }); n > 0 {
		t.Errorf("a key costs %v allocations", n)
	}
}

func TestTheLongestRecordIsTakenAndALongerOneRefused(t *testing.T) {
	piece := bytes.Repeat([]byte("x"), 1<<20)
	write := func(how *wire.Shuffle, last string) error {
		output := NewLines(Producer{Layouts: []*wire.Shuffle{how}, Budget: Budget{Scratch: t.TempDir()}})
		defer output.Close()
		for range wire.MaxRecordBytes / len(piece) {
			if _, err := output.Write(piece); err != nil {
				return err
			}
		}
		if _, err := output.Write([]byte(last)); err != nil {
			return err
		}
		return output.WriteBlock(io.Discard)
	}
	check(t, write(byFirstField, "\nnext"))
	check(t, write(&wire.Shuffle{}, "no limit for what is not shuffled"))
	var failure *wire.Failure
	if err := write(byFirstField, "x\n"); !errors.As(err, &failure) || failure.GetClass() != wire.Failure_CLASS_FATAL {
		t.Errorf("a record of one byte too many gave %v", err)
	}
}
