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

// A page has as many entries as are likely to fit in pageBytes, up to maxPageEntries.
const (
	pageBytes      = 64 << 10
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

func identify(survey *wire.Input) surveyID {
	id := surveyID{scope: survey.GetDataset().GetScope(), inputs: survey.GetDataset().GetInputs()}
	for _, holding := range survey.GetHoldings() {
		id.digest += holding.GetDigest()
	}
	return id
}

// SurveyEntry returns the task's entry in its stage's survey, which must not be changed.
func (t *Task) SurveyEntry(ctx context.Context) ([]byte, error) {
	t.entryMu.Lock()
	defer t.entryMu.Unlock()
	if t.entry != nil {
		return t.entry, nil
	}
	survey, index, count := identify(t.Work.GetSurvey()), t.Task.GetIndex(), 1
	if page := t.EntryCache.page.Load(); page != nil && page.survey == survey {
		if index >= page.first && int(index-page.first) < len(page.entries) {
			t.entry = page.entries[index-page.first]
			return t.entry, nil
		}
		count = min(pageBytes/(len(page.entries[0])+1)+1, maxPageEntries)
	}
	entries, err := t.readSurvey(ctx, t.Work.GetSurvey(), shuffle.EntrySpan(index, count))
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("the stage's survey has no entry for task %d", index)
	}
	t.EntryCache.page.Store(&entryPage{survey, index, entries})
	t.entry = entries[0]
	return t.entry, nil
}

// Entries returns all the entries of a survey, or nil if there is no survey.
func (t *Task) Entries(ctx context.Context, survey *wire.Input) ([][]byte, error) {
	if survey == nil {
		return nil, nil
	}
	return t.readSurvey(ctx, survey, shuffle.Span{})
}

func (t *Task) readSurvey(ctx context.Context, survey *wire.Input, span shuffle.Span) ([][]byte, error) {
	if len(survey.GetHoldings()) == 0 {
		return nil, errors.New("the task's stage has no survey")
	}
	// A separate Task keeps the survey's bytes out of t's counts of input.
	reader := &Task{Client: t.Client}
	in, err := reader.openBlock(ctx, survey, survey.GetHoldings()[0], blockquery.Query{Span: span})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	payload := bytes.NewBuffer(make([]byte, 0, in.Size))
	if err := in.CopyTo(payload); err != nil {
		return nil, err
	}
	return shuffle.ParseEntries(payload.Bytes())
}
