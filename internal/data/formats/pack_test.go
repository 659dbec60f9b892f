package formats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

func TestOneMoreFileDisturbsOnePack(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for naming, name := range map[string]func(i int) string{
		"numbers": func(i int) string { return fmt.Sprint("part-", i) },
		"dates":   func(i int) string { return fmt.Sprintf("%02d/%02d/%02d.log", i/720, i/24%30, i%24) },
		"hashes":  func(int) string { return fmt.Sprintf("%016x", random.Uint64()) },
	} {
		names := make([]string, 1500)
		for i := range names {
			names[i] = name(i)
		}
		slices.Sort(names)
		all := make(storage.Split, len(names))
		for i := range all {
			all[i].Path, all[i].Size = names[i], 1+random.Int64N(200)
		}
		for _, p := range []packing{{files: 50, bytes: math.MaxInt64}, {files: maxFilesPerSplit, bytes: 5000}} {
			with := p.byPaths(all)
			if !slices.Equal(slices.Concat(with...), all) || slices.ContainsFunc(with, func(s storage.Split) bool { return len(s) > p.files }) {
				t.Fatalf("%s, %+v: files are lost, out of order or too many for a pack", naming, p)
			}
			const trials = 100
			var oneToRun int
			for range trials {
				i := random.IntN(len(all))
				without := p.byPaths(slices.Delete(slices.Clone(all), i, i+1))
				if disturbed := missingFrom(with, without); disturbed > 1 {
					t.Errorf("%s, %+v: adding %s disturbs %d packs", naming, p, all[i], disturbed)
				}
				if missingFrom(without, with) == 1 {
					oneToRun++
				}
			}
			mean := len(all) / len(with)
			t.Logf("%s, %+v: %d files to a pack; one task to run in %d of %d trials", naming, p, mean, oneToRun, trials)
			if mean < 20 || mean > 70 || oneToRun < trials*9/10 {
				t.Errorf("want about 50 files to a pack, and one task to run in nine trials of ten")
			}
		}
	}
}

// missingFrom counts the packs that are not in `from`.
func missingFrom(from, packs []storage.Split) (missing int) {
	for _, pack := range packs {
		if !slices.ContainsFunc(from, func(other storage.Split) bool { return slices.Equal(other, pack) }) {
			missing++
		}
	}
	return missing
}
