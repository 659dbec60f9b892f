package logbuffer

import (
	"bytes"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const (
	// maxViews is how many views are kept up to date, so that a poll searches only new lines.
	maxViews = 6
	// A window reaches this far to each side of its row, which is more than a screen holds.
	reachLines = 150
	reachBytes = 96 << 10
)

// Filter chooses lines. The zero value chooses all.
type Filter struct {
	Step    string
	Attempt uint32
	// Text must occur in the line as it is shown, in any case.
	Text string
}

// View is the lines that match a filter. A line's row is its position among them, from 0.
type View struct {
	buffer  *Buffer
	filter  Filter
	numbers *roaring64.Bitmap
	// searched is the number of the first line that has not been compared with the filter.
	searched uint64
}

// View returns the lines that match a filter now. It can be used until the next call of Add.
func (b *Buffer) View(filter Filter) *View {
	view := &View{buffer: b, filter: filter, numbers: roaring64.New()}
	if i := slices.IndexFunc(b.views, func(v *View) bool { return v.filter == filter }); i >= 0 {
		view = b.views[i]
		b.views = slices.Delete(b.views, i, i+1)
	}
	b.views = append(slices.Delete(b.views, 0, max(len(b.views)+1-maxViews, 0)), view)
	view.catchUp()
	return view
}

func (v *View) catchUp() {
	v.numbers.RemoveRange(0, v.buffer.first)
	wanted := bytes.ToLower([]byte(v.filter.Text))
	for _, c := range v.buffer.chunksFrom(v.searched) {
		if (v.filter.Step != "" && v.filter.Step != c.Step) || (v.filter.Attempt != 0 && v.filter.Attempt != c.Attempt) {
			continue
		}
		if len(wanted) == 0 {
			v.numbers.AddRange(c.first, c.end)
			continue
		}
		number := c.first
		for line := range bytes.Lines(bytes.ToLower(c.text)) {
			if bytes.Contains(line, wanted) {
				v.numbers.Add(number)
			}
			number++
		}
	}
	v.searched = v.buffer.end
}

// Rows returns how many lines the view has.
func (v *View) Rows() uint64 { return v.numbers.GetCardinality() }

// RowOf returns the row of the line with a number or, if the view lacks it, of the next. That is Rows if there is none.
func (v *View) RowOf(number uint64) uint64 {
	if number == 0 {
		return 0
	}
	return v.numbers.Rank(number - 1)
}

// Line returns the line in a row, which must be less than Rows.
func (v *View) Line(row uint64) Line {
	number, _ := v.numbers.Select(row) // It fails only for a row that is out of range.
	return v.buffer.line(number)
}

// Window is some consecutive lines of a View.
type Window struct {
	Lines []Line `json:"lines"`
	// Before and After count the view's other lines.
	Before uint64 `json:"before"`
	After  uint64 `json:"after"`
}

// Around returns the lines on both sides of a row. A row past the end gives the last lines.
func (v *View) Around(row uint64) Window {
	rows := v.Rows()
	row = min(row, rows)
	window := Window{Lines: []Line{}, Before: row, After: rows - row}
	for size := 0; window.Before > 0 && row-window.Before < reachLines && size < reachBytes; {
		window.Before--
		line := v.Line(window.Before)
		window.Lines, size = append(window.Lines, line), size+len(line.Text)
	}
	slices.Reverse(window.Lines)
	for next, size := row, 0; window.After > 0 && next-row < reachLines && size < reachBytes; next++ {
		window.After--
		line := v.Line(next)
		window.Lines, size = append(window.Lines, line), size+len(line.Text)
	}
	return window
}
