package storage

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Listing is the input of a stage, as its cache key sees it.
type Listing struct {
	// Fingerprint is the [Fingerprint] of the files.
	Fingerprint uint64
	// Touched hashes [File.Touched] of the files on volumes, and is 0 if there are none.
	Touched uint64

	volumes      Volumes
	onVolumes    []File
	defersFaults bool
}

// Probe lists the files that read matches, and opens none.
func (s *Storage) Probe(ctx context.Context, read *wire.Read) (Listing, error) {
	listed, err := s.List(ctx, read, read.GetListedBefore())
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Fingerprint: Fingerprint(listed), volumes: s.Volumes, defersFaults: read.DefersFaults()}
	l.onVolumes = slices.DeleteFunc(listed, func(f File) bool { return f.InBucket() }) // An object's version changes with its content.
	touched := make([]uint64, len(l.onVolumes))
	for i, f := range l.onVolumes {
		touched[i] = uint64(f.Touched)
	}
	l.Touched = hashNumbers(touched)
	return l, nil
}

// Fingerprint hashes the path, size and version of each file.
func Fingerprint(listed []File) uint64 {
	hash := xxh3.New()
	var encoded []byte
	for _, f := range listed {
		encoded = f.Whole().appendTo(encoded[:0])
		_, _ = hash.Write(encoded) // Writing to a hash never fails.
	}
	return hash.Sum64()
}

// Content reads and hashes the files on volumes, and is 0 if there are none. The fingerprint is not enough,
// since a file can be replaced with its size and modification time kept.
func (l Listing) Content(ctx context.Context) (uint64, error) {
	pieces := make([]Piece, len(l.onVolumes))
	for i, f := range l.onVolumes {
		pieces[i] = f.Whole()
	}
	chunks := chunksOf(pieces)
	hashes := make([]uint64, len(chunks))
	err := InParallel(ctx, RequestsAtOnce, len(chunks), func(ctx context.Context, i int) (err error) {
		f := l.onVolumes[chunks[i].piece]
		if err = l.volumes.Verify(ctx, f); err == nil {
			hashes[i], err = l.volumes.hashChunk(ctx, f, chunks[i])
		}
		if l.defersFaults && wire.FailureOf(err).GetReason() == wire.ReasonAccessDenied {
			return nil // The file's own task will fail.
		}
		return err
	})
	return hashNumbers(hashes), err
}

// hashNumbers returns 0 for no numbers.
func hashNumbers(numbers []uint64) uint64 {
	if len(numbers) == 0 {
		return 0
	}
	encoded, _ := binary.Append(nil, binary.BigEndian, numbers) // Numbers always encode.
	return xxh3.Hash(encoded)
}
