package formats

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/parquet"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
)

// parquetRowsOf reads the row groups that start in a piece.
func parquetRowsOf(ctx context.Context, stored io.ReaderAt, p storage.Piece, o options) (table.Reader, error) {
	file, err := parquet.Open(stored, p.Size)
	if err != nil {
		return nil, err
	}
	if o.Columns == nil {
		return file.Rows(ctx, p.String(), file.Columns(), p.Start, p.End)
	}
	// An engine that had no rows to write may have known no columns either.
	if len(file.Names()) == 0 && len(file.GroupStarts()) == 0 {
		return noRows{}, nil
	}
	choice, err := chooseColumns(o, file.Names(), func(name string) (parquet.Column, bool, error) {
		column, found := file.Column(name)
		return column, found, nil
	})
	if err != nil {
		return nil, err
	}
	var own []parquet.Column
	for _, column := range choice {
		if column.folder == nil {
			own = append(own, column.own)
		}
	}
	rows, err := file.Rows(ctx, p.String(), own, p.Start, p.End)
	if len(own) == len(choice) {
		return rows, err
	}
	return &besideFolders{own: rows, choice: choice, batch: table.Batch{Columns: make([]table.Column, len(choice))}}, err
}

// besideFolders puts the columns that folders give among a file's own.
type besideFolders struct {
	own    table.Reader
	choice []chosen[parquet.Column]
	batch  table.Batch
}

func (b *besideFolders) Next() (*table.Batch, error) {
	own, err := b.own.Next()
	if err != nil {
		return nil, err
	}
	b.batch.Rows, b.batch.Place = own.Rows, own.Place
	for i, rest := 0, own.Columns; i < len(b.choice); i++ {
		if to := &b.batch.Columns[i]; b.choice[i].folder != nil {
			to.Text = b.choice[i].repeated(own.Rows)
		} else {
			to.Ints, to.Text, rest = rest[0].Ints, rest[0].Text, rest[1:]
		}
	}
	return &b.batch, nil
}

// lookAtFooter is look for a Parquet file.
func (r reading) lookAtFooter(ctx context.Context, f storage.File, at func(*parquet.File)) error {
	stored := r.byRanges(ctx, f)
	file, err := parquet.Open(stored, f.Size)
	if err != nil {
		return r.explainLook(ctx, f, stored, err)
	}
	at(file)
	return nil
}

// parquetHeader returns the names of a file's columns, or nil if it has no rows.
func parquetHeader(ctx context.Context, r reading, f storage.File) (h *header, err error) {
	err = r.lookAtFooter(ctx, f, func(file *parquet.File) {
		if names := file.Names(); len(file.GroupStarts()) > 0 {
			h = &header{text: strings.Join(names, ","), columns: names}
		}
	})
	return h, err
}

// alignParquet moves each cut to the nearest start of a row group, so that no task is left with none.
func alignParquet(ctx context.Context, s *survey, all []*alignment) error {
	return storage.InParallel(ctx, storage.RequestsAtOnce, len(all), func(ctx context.Context, i int) error {
		f, starts := s.files[all[i].file], all[i].starts
		return s.blame(all[i].file, s.lookAtFooter(ctx, f, func(file *parquet.File) {
			places := append(slices.Sorted(slices.Values(file.GroupStarts())), f.Size)
			places = places[min(len(places)-1, 1):] // The first group belongs to the first piece.
			for i := 1; i < len(starts); i++ {
				next, _ := slices.BinarySearch(places, starts[i])
				if next > 0 && starts[i]-places[next-1] < places[next]-starts[i] {
					next--
				}
				starts[i] = places[next]
			}
		}))
	})
}
