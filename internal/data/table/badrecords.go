package table

import (
	"fmt"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxRecordExcerpt is how much of a bad record is kept.
const maxRecordExcerpt = 1 << 10

// A BadRecord is one that was left out. These are the fields that _FAILED has for it, besides those of any gap.
type BadRecord struct {
	Input   string `json:"input"`
	Place   string `json:"place"`
	Message string `json:"message"`
	// Record is its start.
	Record string `json:"record"`
}

// BadRecords takes the records that one task leaves out. A nil one takes none.
type BadRecords struct {
	limit, count int64
	checker      *Checker
	list         func(BadRecord)
}

// NewBadRecords returns a BadRecords that passes each record to list, or nil if the source allows none.
func NewBadRecords(allowed *wire.BadRecords, list func(BadRecord)) *BadRecords {
	if allowed == nil {
		return nil
	}
	return &BadRecords{limit: allowed.GetLimit(), checker: NewChecker(allowed.GetNeeds()), list: list}
}

// SetAside lists a record that cannot be used, or returns the error that ends the task. why names the record's place.
func (b *BadRecords) SetAside(at Place, record []byte, why error) error {
	if b == nil {
		return why
	}
	if b.count++; b.count > b.limit {
		return fmt.Errorf("%w; with that, more records are bad than the %d of maxBadRecords", why, b.limit)
	}
	b.list(BadRecord{
		Input: at.Input, Place: at.Within(), Message: why.Error(),
		Record: strings.TrimRight(string(record[:min(len(record), maxRecordExcerpt)]), "\r\n"),
	})
	return nil
}

// Check says why later steps could not take a row, or returns nil.
func (b *BadRecords) Check(fields [][][]byte, row int) error {
	if b == nil {
		return nil
	}
	return b.checker.Check(fields, row)
}

// Filter sets aside the rows that later steps could not take.
func (b *BadRecords) Filter(rows Reader) Reader {
	if b == nil || len(b.checker.columns) == 0 {
		return rows
	}
	return &filter{bad: b, from: rows}
}

type filter struct {
	bad    *BadRecords
	from   Reader
	fields [][][]byte
	// kept are the rows of the latest batch that fit.
	kept  []int
	batch Batch
}

func (f *filter) Next() (*Batch, error) {
	for {
		all, err := f.from.Next()
		if err != nil {
			return nil, err
		}
		f.fields, f.kept = all.Fields(f.fields), f.kept[:0]
		for row := range all.Rows {
			misfit := f.bad.Check(f.fields, row)
			if misfit == nil {
				f.kept = append(f.kept, row)
				continue
			}
			at := all.Place(row)
			if err := f.bad.SetAside(at, AppendLine(nil, f.fields, row), fmt.Errorf("%s, %w", at.Within(), misfit)); err != nil {
				return nil, err
			}
		}
		if len(f.kept) == all.Rows {
			return all, nil
		} else if len(f.kept) > 0 {
			return f.keptOf(all), nil
		}
	}
}

func (f *filter) keptOf(all *Batch) *Batch {
	if len(f.batch.Columns) != len(f.fields) {
		f.batch.Columns = make([]Column, len(f.fields))
	}
	for i, fields := range f.fields {
		text := f.batch.Columns[i].Text[:0]
		for _, row := range f.kept {
			text = append(text, fields[row])
		}
		f.batch.Columns[i].Text = text
	}
	f.batch.Rows, f.batch.Place = len(f.kept), func(row int) Place { return all.Place(f.kept[row]) }
	return &f.batch
}
