package inspect

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reader emits, in order, the records that a journal has gained since the last call. After an error from the
// operator it can be called again, and repeats nothing.
type Reader[T any] func(ctx context.Context, emit func(T) error) error

// Logs reads what a Job's tasks have printed. It calls warn about each part that it cannot get.
func (c *Client) Logs(job *v1alpha1.Job, filter endpoint.LogFilter, warn func(string)) Reader[LogLine] {
	query := url.Values{"step": {filter.Step}, "failed": {fmt.Sprint(filter.Failed)}}
	if filter.Index != nil {
		query.Set("index", fmt.Sprint(*filter.Index))
	}
	m := &merger[endpoint.LogRecord]{
		client: c, job: job, journal: "logs", query: query, warn: warn,
		compare: func(a, b endpoint.LogRecord) int { return a.Time.Compare(b.Time) },
		decode: func(series endpoint.Series, page *wire.JournalPage) []endpoint.LogRecord {
			records, dropped := storeapi.DecodeLogs(page)
			if page.Records = nil; dropped > 0 {
				warn(fmt.Sprintf("%d bytes of the log on node %s are no longer kept", dropped, series.Node))
			}
			return records
		},
	}
	return func(ctx context.Context, emit func(LogLine) error) error {
		return m.drain(ctx, func(r endpoint.LogRecord) error {
			for text := range strings.Lines(string(r.Text)) {
				line := LogLine{
					Time: r.Time, Stage: r.Stage, Step: r.Step, Index: r.Index, Attempt: r.Attempt, Stream: r.Stream, Text: strings.TrimRight(text, "\r\n"),
				}
				if err := emit(line); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// Events reads a Job's events, with a Missed event for each gap. It calls warn about each store that it cannot read.
func (c *Client) Events(job *v1alpha1.Job, warn func(string)) Reader[events.Event] {
	// Most records are on two stores, and decoding them is most of the work.
	decoded := map[xxh3.Uint128]bool{}
	m := &merger[*wire.EventBatch]{
		client: c, job: job, journal: "events", query: url.Values{}, warn: warn, compare: events.Compare,
		decode: func(_ endpoint.Series, page *wire.JournalPage) []*wire.EventBatch {
			if len(page.Records) == 0 {
				return nil
			}
			record := page.Records[0] // A whole page would decode to about 100 MB.
			page.Records = page.Records[1:]
			hash := xxh3.Hash128(record)
			if decoded[hash] {
				return nil
			}
			decoded[hash] = true
			batch, err := events.Decode(record)
			if err != nil {
				return nil // Its events are on the other store too, or else are reported as Missed.
			}
			return []*wire.EventBatch{batch}
		},
	}
	var sequencer events.Sequencer
	return func(ctx context.Context, emit func(events.Event) error) error {
		return m.drain(ctx, func(batch *wire.EventBatch) error {
			for event := range sequencer.Take(batch) {
				if err := emit(event); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// merger merges the journals that several stores keep of one Job. It holds one page of each at a time.
type merger[T any] struct {
	client  *Client
	job     *v1alpha1.Job
	journal string
	query   url.Values
	// decode takes at least one record off a page, if it has any.
	decode  func(endpoint.Series, *wire.JournalPage) []T
	compare func(a, b T) int
	warn    func(string)
	sources []*source[T]
}

type source[T any] struct {
	endpoint.Series
	cursor int64
	// unread comes before what is left of page.
	unread     []T
	page       *wire.JournalPage
	unreadable bool
}

func (m *merger[T]) drain(ctx context.Context, emit func(T) error) error {
	if err := m.findSources(ctx); err != nil {
		return err
	}
	for _, s := range m.sources {
		if err := m.fill(ctx, s); err != nil {
			return err
		}
	}
	for live := slices.Clone(m.sources); ; {
		if live = slices.DeleteFunc(live, func(s *source[T]) bool { return len(s.unread) == 0 }); len(live) == 0 {
			return nil
		}
		s := slices.MinFunc(live, func(a, b *source[T]) int { return m.compare(a.unread[0], b.unread[0]) })
		if err := emit(s.unread[0]); err != nil {
			return err
		}
		s.unread = s.unread[1:]
		if err := m.fill(ctx, s); err != nil {
			return err
		}
	}
}

// findSources adds the series that the operator lists. One that is no longer listed stays a source: it may come
// back, and if it does not, the user should be warned.
func (m *merger[T]) findSources(ctx context.Context) error {
	listed, err := fromJSON[[]endpoint.Series](m.client.read(ctx, m.job, "series", nil))
	for _, series := range listed {
		if !slices.ContainsFunc(m.sources, func(s *source[T]) bool { return s.ID == series.ID }) {
			m.sources = append(m.sources, &source[T]{Series: series})
		}
	}
	return err
}

// fill fetches pages until a source has an unread record, is at its end, or cannot be read.
func (m *merger[T]) fill(ctx context.Context, s *source[T]) error {
	for len(s.unread) == 0 {
		if len(s.page.GetRecords()) > 0 {
			s.unread = m.decode(s.Series, s.page)
			continue
		}
		m.query.Set("series", s.ID)
		m.query.Set("cursor", fmt.Sprint(s.cursor))
		page, err := m.client.readPage(ctx, m.job, m.journal, m.query)
		if err != nil {
			return err
		}
		if page.Trouble != "" && !s.unreadable {
			m.warn(fmt.Sprintf("what is kept on node %s cannot be read: %s", s.Node, page.Trouble))
		}
		if s.unreadable = page.Trouble != ""; s.unreadable || page.Next == s.cursor {
			break
		}
		s.unread, s.page, s.cursor = m.decode(s.Series, page), page, page.Next
	}
	return nil
}
