package shuffle

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// samplePoints is how many bytes of an input are looked at. That finds a key's share to within about 3%.
	samplePoints = 1024
	// A key with less than leastHotPercent may lead the sample by chance.
	leastHotPercent = 3
	maxHotKeyBytes  = 100
)

// A KeySample finds the key that has most of a task's partition. It picks bytes at even distances as they arrive,
// which is before they are sorted, and counts the keys of their lines. So it costs the same for any size of input.
// The zero value is ready to use.
type KeySample struct {
	// Grown, if set, is called each time that the sample has doubled.
	Grown func()

	mu sync.Mutex
	// weights holds how many bytes of input each key stands for, by the key's hash.
	weights          map[uint64]int64
	total, lastGrown int64
	hottest          []byte
	hottestWeight    int64
}

// Hottest returns the hot key so far, or nil if none stands out. It may be called at any time.
func (s *KeySample) Hottest() *wire.HotKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total == 0 || 100*s.hottestWeight < leastHotPercent*s.total {
		return nil
	}
	return &wire.HotKey{Key: strings.ToValidUTF8(string(s.hottest), "?"), Percent: uint32((100*s.hottestWeight + s.total/2) / s.total)}
}

func (s *KeySample) add(key []byte, weight int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.weights == nil {
		s.weights = map[uint64]int64{}
	}
	hash := xxh3.Hash(key)
	s.weights[hash] += weight
	if s.total += weight; s.weights[hash] > s.hottestWeight {
		s.hottest, s.hottestWeight = append(s.hottest[:0], key[:min(len(key), maxHotKeyBytes)]...), s.weights[hash]
		if len(key) > maxHotKeyBytes {
			s.hottest = append(s.hottest, "..."...)
		}
	}
}

func (s *KeySample) noteGrowth() {
	s.mu.Lock()
	doubled := s.total > 2*s.lastGrown
	if doubled {
		s.lastGrown = s.total
	}
	s.mu.Unlock()
	if doubled && s.Grown != nil {
		s.Grown()
	}
}

// dividingFields returns the fields that decide which partition a line goes to.
func dividingFields(how *wire.Shuffle) []field {
	switch {
	case aggregates(how): // No key is hot.
	case how.GetBy() == wire.Shuffle_BY_RANGE && len(how.GetKey()) == 0:
		return sortFields(how)
	case how.GetBy() == wire.Shuffle_BY_RANGE, how.GetBy() == wire.Shuffle_BY_HASH:
		return keyFields(how, false)
	}
	return nil
}

// Lines returns a writer that samples one input, of about this size.
func (s *KeySample) Lines(how *wire.Shuffle, span Span, size int64) io.Writer {
	fields := dividingFields(how)
	if len(fields) == 0 {
		return io.Discard
	}
	return &lineSampler{sample: s, fields: fields, separator: []byte(how.GetSeparator()), stride: max(size/samplePoints, 1), wanted: spanTest(how, span)}
}

type lineSampler struct {
	sample    *KeySample
	fields    []field
	separator []byte
	// wanted, if set, tells the lines of the partition from those of its neighbours.
	wanted func(line []byte) bool
	// stride is the mean distance between sampled bytes, and next is the distance to the next one.
	stride, next int64
	points       int
	// steps vary the distance, which could otherwise keep step with a pattern in the input. Their seed is fixed, so
	// that all attempts of a task agree.
	steps   rand.PCG
	midLine bool
	key     []byte
}

func (w *lineSampler) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	for w.next < int64(len(p)) {
		start, end := bytes.LastIndexByte(p[:w.next], '\n')+1, len(p)
		length := bytes.IndexByte(p[w.next:], '\n')
		if length >= 0 {
			end = int(w.next) + length
		}
		weight := w.passPoints(min(end+1, len(p)))
		// A line that is divided between two writes is left out.
		if whole := length >= 0 && (start > 0 || !w.midLine); whole && (w.wanted == nil || w.wanted(p[start:end])) {
			w.sample.add(w.keyOf(p[start:end]), weight)
		}
	}
	w.next, w.midLine = w.next-int64(len(p)), p[len(p)-1] != '\n'
	w.sample.noteGrowth()
	return len(p), nil
}

// passPoints moves on to the first sampled byte at or after end, and returns how many bytes those before it stand for.
func (w *lineSampler) passPoints(end int) (weight int64) {
	for w.next < int64(end) {
		weight += w.stride
		w.next += 1 + int64(w.steps.Uint64()%uint64(2*w.stride-1))
		if w.points++; w.points%(4*samplePoints) == 0 { // The input is larger than was thought.
			w.stride *= 2
		}
	}
	return weight
}

func (w *lineSampler) keyOf(line []byte) []byte {
	w.key = w.key[:0]
	for i, f := range w.fields {
		if i > 0 {
			w.key = append(w.key, w.separator...)
		}
		text, _ := fieldOf(line, w.separator, f.number)
		w.key = append(w.key, text...)
	}
	return w.key
}
