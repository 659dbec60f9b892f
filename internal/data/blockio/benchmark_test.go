package blockio_test

import (
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// benchmarkShuffle runs both sides of a shuffle, a task at a time, through three stores.
func benchmarkShuffle(b *testing.B, how *wire.Shuffle, maps int, output string) {
	r, raw := newRig(b, 3), []byte(output)
	r.memory = 256 << 20
	b.SetBytes(int64(maps * len(output)))
	b.ReportAllocs()
	for b.Loop() {
		work, err := r.plan(how, r.produceWith(b, how, maps, func(task *blockio.Task) (*wire.Block, error) {
			out := task.NewOutput(nil)
			if _, err := out.Write(raw); err != nil {
				return nil, err
			}
			return out.Commit(b.Context())
		}))
		check(b, err)
		var readers errgroup.Group
		readers.SetLimit(2)
		for i := range int(work.GetTasks()) {
			readers.Go(func() error {
				in, err := r.task(work, i).OpenFrom(b.Context())
				if err != nil {
					return err
				}
				defer in.Close()
				err = in.CopyTo(io.Discard)
				return err
			})
		}
		check(b, readers.Wait())
	}
}

func BenchmarkOneGigabyte(b *testing.B) {
	output := randomLines(1, 1_250_000)
	for _, kind := range []wire.Shuffle_By{wire.Shuffle_BY_RANGE, wire.Shuffle_BY_HASH, wire.Shuffle_BY_ROUND_ROBIN} {
		b.Run(kind.String(), func(b *testing.B) { benchmarkShuffle(b, by(kind, 0), 8, output) })
	}
}

func BenchmarkManyTasks(b *testing.B) {
	for _, size := range []struct{ maps, readers, records int }{{10_000, 1, 1}, {2000, 2000, 2000}} {
		b.Run(fmt.Sprint(size.maps, "x", size.readers), func(b *testing.B) {
			benchmarkShuffle(b, by(wire.Shuffle_BY_HASH, uint32(size.readers)), size.maps, randomLines(1, size.records))
		})
	}
}

// BenchmarkOneReader sorts 5 GB through one task that has 40 MiB, and reports the process's peak memory.
func BenchmarkOneReader(b *testing.B) {
	const maps, records = 500, 100_000
	r, how, output := newRig(b, 1), by(wire.Shuffle_BY_HASH, 1), randomLines(1, records)
	r.memory = 40 << 20
	b.SetBytes(maps * int64(len(output)))
	for b.Loop() {
		work, err := r.plan(how, r.produceWith(b, how, maps, func(task *blockio.Task) (*wire.Block, error) { return r.commit(task, nil, output) }))
		check(b, err)
		in, err := r.task(work, 0).OpenFrom(b.Context())
		check(b, err)
		var read atomic.Int64
		err = in.CopyTo(writers.Counting(io.Discard, &read))
		in.Close()
		if n := read.Load(); err != nil || n != maps*int64(len(output)) {
			b.Fatalf("read %d bytes: %v", n, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
}
