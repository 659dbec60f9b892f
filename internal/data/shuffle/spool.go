package shuffle

import (
	"fmt"
	"io"
	"os"

	"github.com/millrace-dev/millrace/internal/data/writers"
)

// Budget is what one writer or reader may use.
type Budget struct {
	// Memory is in bytes. It is exceeded if a few copies of the largest record need more.
	Memory int64
	// Scratch is the folder that the rest spills to.
	Scratch string
}

func (b Budget) with(memory int64) Budget { return Budget{Memory: memory, Scratch: b.Scratch} }

// Buffers gathers small writes of frames or records into chunks.
var Buffers = writers.NewPool(chunkSize)

// A spool is an append-only buffer that keeps its first bytes in memory and the rest in a file.
// The file has no name, so nothing is left behind however the process ends.
type spool struct {
	budget Budget
	size   int64
	// The bytes are those of head, then file, then tail.
	head  []*chunk
	file  *os.File
	tail  *chunk
	filed int64
}

func (s *spool) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.tail == nil {
			s.tail = s.budget.nextChunk(len(s.head))
		}
		n := copy(s.tail[s.size%chunkSize:], rest)
		rest = rest[n:]
		s.size += int64(n)
		if s.size%chunkSize == 0 {
			if err := s.retireTail(); err != nil {
				return 0, fmt.Errorf("spilling to disk: %w", err)
			}
		}
	}
	return len(p), nil
}

func (s *spool) retireTail() error {
	if s.size < s.budget.Memory {
		s.head, s.tail = append(s.head, s.tail), nil
		return nil
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.budget.Scratch, "spill-")
		if err != nil {
			return err
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	s.filed += chunkSize
	_, err := s.file.Write(s.tail[:])
	return err
}

// read fills p from an offset. The bytes must have been written.
func (s *spool) read(p []byte, offset int64) error {
	fileStart := int64(len(s.head)) * chunkSize
	tailStart := fileStart + s.filed
	for len(p) > 0 {
		var n int
		switch {
		case offset < fileStart:
			n = copy(p, s.head[offset/chunkSize][offset%chunkSize:])
		case offset < tailStart:
			n = int(min(int64(len(p)), tailStart-offset))
			if _, err := s.file.ReadAt(p[:n], offset-fileStart); err != nil {
				return fmt.Errorf("reading what was spilled to disk: %w", err)
			}
		default:
			n = copy(p, s.tail[offset-tailStart:])
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

func (s *spool) copyTo(w io.Writer) error {
	buffer := newChunk()
	defer chunks.Put(buffer)
	for offset := int64(0); offset < s.size; offset += chunkSize {
		piece := buffer[:min(chunkSize, s.size-offset)]
		if err := s.read(piece, offset); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// reset frees everything and leaves the spool empty.
func (s *spool) reset() {
	for _, c := range s.head {
		chunks.Put(c)
	}
	if s.tail != nil {
		chunks.Put(s.tail)
	}
	if s.file != nil {
		_ = s.file.Close() // Its contents are not wanted.
	}
	*s = spool{budget: s.budget}
}
