package storage

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// hashedPieceBytes lets several cores and requests work on one large file. Cache keys depend on it.
const hashedPieceBytes = 64 << 20

// Listing is the input of a stage, as its cache key sees it.
type Listing struct {
	// Fingerprint is the [Fingerprint] of the files.
	Fingerprint uint64
	// Touched hashes the change times of the files on volumes, and is 0 if there are none. While Touched stays the same,
	// so does their content. It can also change when the content does not: a mount with fsGroup touches every file.
	Touched uint64

	volumes   Volumes
	onVolumes []File
}

// Probe lists the files that read matches, and opens none.
func (s *Storage) Probe(ctx context.Context, read *wire.Read) (Listing, error) {
	listed, err := s.List(ctx, read)
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Fingerprint: Fingerprint(listed), volumes: s.Volumes}
	l.onVolumes = slices.DeleteFunc(listed, func(f File) bool { return f.InBucket() }) // An object's version changes with its content.
	l.Touched, err = hashEach(ctx, l.onVolumes, func(_ context.Context, f File) (uint64, error) {
		var info unix.Stat_t
		if err := unix.Stat(s.Volumes.Path(f.Location), &info); IsAbsent(err) {
			return 0, f.errChanged()
		} else if err != nil {
			return 0, readError(f.Location, err)
		}
		return uint64(info.Ctim.Nano()), nil
	})
	return l, err
}

// Fingerprint hashes the path, size and version of each file.
func Fingerprint(listed []File) uint64 {
	hash := xxh3.New()
	for _, f := range listed {
		_, _ = hash.Write(Split{f.Whole()}.Encode()) // Writing to a hash never fails.
	}
	return hash.Sum64()
}

// Content reads and hashes the files on volumes, and is 0 if there are none. The fingerprint is not enough,
// since a file can be replaced with its size and modification time kept.
func (l Listing) Content(ctx context.Context) (uint64, error) {
	var pieces []Piece
	for _, f := range l.onVolumes {
		for start := int64(0); start < f.Size; start += hashedPieceBytes {
			pieces = append(pieces, Piece{File: f, Start: start, End: min(start+hashedPieceBytes, f.Size)})
		}
	}
	return hashEach(ctx, pieces, func(ctx context.Context, p Piece) (uint64, error) {
		from, err := l.volumes.Open(ctx, p.File, p.Start, p.End)
		if err != nil {
			return 0, err
		}
		defer func() { _ = from.Close() }()
		hash := xxh3.New()
		if _, err := writers.Copy(hash, io.LimitReader(from, p.End-p.Start)); err != nil {
			return 0, fmt.Errorf("reading %s: %w", p.File, err)
		}
		return hash.Sum64(), nil
	})
}

// hashEach computes a number for each element in parallel, and hashes the numbers in order. It returns 0 for no elements.
func hashEach[T File | Piece](ctx context.Context, all []T, number func(context.Context, T) (uint64, error)) (uint64, error) {
	if len(all) == 0 {
		return 0, nil
	}
	numbers := make([]byte, 8*len(all))
	err := InParallel(ctx, RequestsAtOnce, len(all), func(ctx context.Context, i int) error {
		n, err := number(ctx, all[i])
		binary.BigEndian.PutUint64(numbers[8*i:], n)
		return err
	})
	return xxh3.Hash(numbers), err
}
