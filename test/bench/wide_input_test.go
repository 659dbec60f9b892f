//go:build e2e

package bench

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// quarters is how many files an input has, so that each core gets two.
const quarters = 4

// A lineMaker appends a line, without its end.
type lineMaker func(line []byte, random *rand.Rand) []byte

// fill writes about so many bytes of lines to the files 0 to 3 of a folder, the same every time.
func (b bed) fill(dir string, bytes int, next lineMaker) {
	b.sh("mkdir -p %s", dir)
	var files errgroup.Group
	for i := range quarters {
		files.Go(func() error {
			random, text := rand.New(rand.NewPCG(7, uint64(i))), make([]byte, 0, bytes/quarters+1024)
			for len(text) < bytes/quarters {
				text = append(next(text, random), '\n')
			}
			return os.WriteFile(filepath.Join(b.Dir, dir, strconv.Itoa(i)), text, 0o644)
		})
	}
	b.Must(files.Wait())
}

const megabyte = 1_000_000

// visitors is how many visitors a hit can have.
const visitors = 1_000_000

// hit is a line of a web log, of about 100 bytes: visitor, country, milliseconds, status, time, page and agent.
func hit(line []byte, random *rand.Rand) []byte {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	line = strconv.AppendInt(append(line, 'v'), visitors+random.Int64N(visitors), 10)
	line = append(line, pick("\tBR\t", "\tDE\t", "\tIN\t", "\tJP\t", "\tNG\t", "\tUS\t")...)
	line = strconv.AppendInt(line, int64(random.ExpFloat64()*50_000), 10)
	line = append(line, pick("\t200\t", "\t200\t", "\t200\t", "\t304\t", "\t404\t")...)
	line = time.Unix(1_800_000_000+random.Int64N(86_400), 0).UTC().AppendFormat(line, time.RFC3339)
	line = strconv.AppendUint(append(line, pick("\t/products/", "\t/search?q=", "\t/basket/add/")...), random.Uint64N(1<<30), 36)
	return append(line, pick("\tMozilla/5.0 (X11; Linux x86_64) Firefox", "\tMozilla/5.0 (iPhone) Safari", "\tMozilla/5.0 (Windows NT 10.0) Chrome")...)
}
