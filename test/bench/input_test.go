//go:build e2e

package bench

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	. "github.com/onsi/gomega"
	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/test/harness"
)

const inputFiles = 8

// generate fills the claim's folder "in" with lines, the same every time.
func generate(ns *harness.Namespace, megabytes int, line func([]byte) []byte) {
	var text []byte
	for i := range inputFiles {
		name := fmt.Sprintf("in/%d.txt", i)
		ns.Put(name, "")
		file, err := os.OpenFile(filepath.Join(ns.Dir, name), os.O_WRONLY, 0)
		ns.Must(err)
		out := bufio.NewWriterSize(file, 1<<20)
		for left := megabytes * 1_000_000 / inputFiles; left > 0; left -= len(text) {
			text = append(line(text[:0]), '\n')
			_, _ = out.Write(text) // Flush reports any error.
		}
		ns.Must(out.Flush())
		ns.Must(file.Sync()) // Otherwise the write-back would slow the first round.
		ns.Must(file.Close())
	}
}

// checkSorted needs no sorted copy: the output must be in order, and have the lines of the input.
func checkSorted(ns *harness.Namespace) {
	ns.Shell(`cat out/part-* | sort -c; echo sorted`)
	ns.Expect(sumOfLines(ns, "out/part-*")).To(Equal(sumOfLines(ns, "in/*")))
}

func sumOfLines(ns *harness.Namespace, pattern string) (sum uint64) {
	names, err := filepath.Glob(filepath.Join(ns.Dir, pattern))
	ns.Must(err)
	for _, name := range names {
		file, err := os.Open(name)
		ns.Must(err)
		lines := bufio.NewScanner(bufio.NewReaderSize(file, 1<<20))
		for lines.Scan() {
			sum += xxh3.Hash(lines.Bytes())
		}
		ns.Must(errors.Join(lines.Err(), file.Close()))
	}
	return sum
}

// sortLines are 100 bytes with their newline: ten printable ones, a tab, and hexadecimal filler of
// which half is zeros.
func sortLines() func([]byte) []byte {
	random := rand.New(rand.NewPCG(1, 1))
	return func(line []byte) []byte {
		for range 10 {
			line = append(line, byte('!'+random.IntN('~'-'!'+1)))
		}
		var filler [44]byte
		for i := 0; i < len(filler); i += 2 {
			binary.BigEndian.PutUint16(filler[i:], uint16(random.UintN(256)))
		}
		return hex.AppendEncode(append(line, '\t'), filler[:])
	}
}

// wordLines have twelve words, drawn by Zipf's law from a million.
func wordLines() func([]byte) []byte {
	const shortest = 36 * 36 * 36
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 1_000_000-1)
	return func(line []byte) []byte {
		for i := range 12 {
			if i > 0 {
				line = append(line, ' ')
			}
			line = strconv.AppendUint(line, shortest+1009*ranks.Uint64(), 36)
		}
		return line
	}
}
