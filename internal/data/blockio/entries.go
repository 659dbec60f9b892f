package blockio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// These bound a page of more than one entry.
const (
	maxPageBytes   = 256 << 10
	maxPageEntries = 64
)

// EntryCache has the survey entries that a pod fetched last. Tasks start in about the order of their indexes, so the
// entries after one task's are likely to be those of the next. Asking a store for each would be a fifth of the cost
// of a short task. The zero value is empty.
type EntryCache struct{ page atomic.Pointer[entryPage] }

type entryPage struct {
	survey  surveyID
	first   uint32
	entries [][]byte
}

// surveyID has the digest because a lost survey can come out differently when it is made again.
type surveyID struct {
	scope          string
	inputs, digest uint64
}

// SurveyEntry returns the task's entry in its stage's survey. Other attempts may share its bytes.
func (t *Task) SurveyEntry(ctx context.Context) ([]byte, error) {
	t.entryMu.Lock()
	defer t.entryMu.Unlock()
	if t.entry != nil {
		return t.entry, nil
	}
	survey, index, count := t.Work.GetSurvey(), t.Task.GetIndex(), 1
	id := surveyID{survey.GetDataset().GetScope(), survey.GetDataset().GetInputs(), survey.Digest()}
	if page := t.EntryCache.page.Load(); page != nil && page.survey == id && index >= page.first {
		switch offset := int(index - page.first); {
		case offset < len(page.entries):
			t.entry = page.entries[offset]
			return t.entry, nil
		case offset < len(page.entries)+maxPageEntries: // Where many pods take turns, a page would serve only one task.
			count = min(2*len(page.entries), maxPageEntries)
		}
	}
	entries, err := t.readPage(ctx, index, count)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("the stage's survey has no entry for task %d", index)
	}
	t.EntryCache.page.Store(&entryPage{id, index, entries})
	t.entry = entries[0]
	return t.entry, nil
}

// readPage returns so many entries, or only the first if they are large.
func (t *Task) readPage(ctx context.Context, first uint32, count int) ([][]byte, error) {
	in, err := t.openSurvey(ctx, t.Work.GetSurvey(), shuffle.EntrySpan(first, count))
	if err != nil {
		return nil, err
	}
	if count > 1 && in.Size > maxPageBytes {
		in.Close()
		return t.readPage(ctx, first, 1)
	}
	return readEntries(in)
}

// Entries returns all the entries of a survey, or nil if there is no survey.
func (t *Task) Entries(ctx context.Context, survey *wire.Input) ([][]byte, error) {
	if survey == nil {
		return nil, nil
	}
	in, err := t.openSurvey(ctx, survey, shuffle.Span{})
	if err != nil {
		return nil, err
	}
	return readEntries(in)
}

func (t *Task) openSurvey(ctx context.Context, survey *wire.Input, span shuffle.Span) (*Input, error) {
	if len(survey.GetHoldings()) == 0 {
		return nil, errors.New("the task's stage has no survey")
	}
	// A separate Task keeps the survey's bytes out of t's counts of input.
	reader := &Task{Client: t.Client}
	return reader.openBlock(ctx, survey, survey.GetHoldings()[0], blockquery.Query{Span: span})
}

// readEntries closes its input.
func readEntries(in *Input) ([][]byte, error) {
	defer in.Close()
	payload := bytes.NewBuffer(make([]byte, 0, in.Size))
	if err := in.CopyTo(payload); err != nil {
		return nil, err
	}
	return shuffle.ParseEntries(payload.Bytes())
}
