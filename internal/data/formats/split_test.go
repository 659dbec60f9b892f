package formats

import (
	"slices"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAutomaticSplits(t *testing.T) {
	for _, c := range []struct {
		files       int
		size        int64
		parallelism int
		want        int
	}{
		{1, 10 << 30, 8, 80},
		{1, 100 << 20, 8, 8},
		{3, 100, 8, 1},
		{80, 1 << 20, 8, 8},
		{100_000, 10, 20, 20},
		{100_000, 10, 1, 100_000 / maxFilesPerSplit},
	} {
		listed, pieces := make([]storage.File, c.files), make([][]storage.Piece, c.files)
		for i := range listed {
			listed[i].Size = c.size
		}
		rules := newSplitRules(&wire.Read{}, listed, c.parallelism)
		for i, f := range listed {
			pieces[i] = slices.Repeat([]storage.Piece{f.Whole()}, int(rules.pieces(f)))
		}
		splits, err := rules.divide(pieces)
		if err != nil || len(splits) != c.want {
			t.Errorf("%+v: got %d tasks and the error %v", c, len(splits), err)
		}
	}
}

func TestEveryFormatIsInTheTable(t *testing.T) {
	for number, name := range wire.Read_Format_name {
		if _, found := formats[wire.Read_Format(number)]; !found {
			t.Errorf("%s has no entry, so its files would be passed on as bytes", name)
		}
	}
}
