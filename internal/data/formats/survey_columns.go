package formats

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// errAllSeen ends the search for columns.
var errAllSeen = errors.New("every column has been seen")

// columnSearch looks for a record that has each of read.columns. A record may lack any, so no one task could tell a
// column that is rare from one that is misspelt.
type columnSearch struct {
	mu     sync.Mutex
	unseen []string
	// example has the paths of a record of the file with this index. It is nil until there has been one.
	example     []string
	exampleFile int
}

// findJSONColumns reads until it has seen every column, which is mostly in the first record.
// A Stream is not held to this, since its next record may be the first to have the column.
func (s *survey) findJSONColumns(ctx context.Context) error {
	if s.read.GetFormat() != wire.Read_FORMAT_JSON || s.read.GetColumns() == nil || s.read.GetOnlyNew() {
		return nil
	}
	search := &columnSearch{unseen: slices.Clone(s.read.GetColumns())}
	var longWindow sync.Mutex
	err := storage.InParallel(ctx, storage.RequestsAtOnce, len(s.files), func(ctx context.Context, i int) error {
		done := false
		err := s.lookInside(ctx, s.files[i], &longWindow, func(in io.Reader) (err error) {
			done, err = search.read(ctx, in, i, s.files[i], s.options(s.files[i]))
			return err
		})
		if done {
			return errAllSeen
		} else if wire.IsFatal(err) {
			return nil // The file's own task says what is wrong with it.
		}
		return err
	})
	if errors.Is(err, errAllSeen) || err == nil && search.example == nil {
		return nil
	} else if err != nil {
		return err
	}
	return wire.Fatalf(wire.ReasonBadInput, "no record has the column %q; one in %s has %s; correct read.columns",
		search.unseen[0], s.files[search.exampleFile], table.ListNames(search.example))
}

func (c *columnSearch) read(ctx context.Context, in io.Reader, index int, f storage.File, o options) (done bool, err error) {
	o.Bad = table.NewBadRecords(&wire.BadRecords{Limit: math.MaxInt64}, func(table.BadRecord) {})
	rows, err := newJSONReader(in, f.Whole(), o)
	for folders := table.FoldersOf(f.Path); err == nil && !done; err = ctx.Err() {
		if _, err = rows.Next(); err != nil {
			break
		}
		lacking := rows.picker.Unseen()
		c.mu.Lock()
		c.unseen = slices.DeleteFunc(c.unseen, func(name string) bool { return !slices.Contains(lacking, name) || folderField(folders, name) != nil })
		if done = len(c.unseen) == 0; c.example == nil || index < c.exampleFile {
			c.example, c.exampleFile = withFolders(append([]string{}, table.PathsIn(rows.last)...), folders), index
		}
		c.mu.Unlock()
	}
	return done, unlessEOF(err)
}
