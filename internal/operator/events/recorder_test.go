package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// stores is a fake of three stores, which keep the journals of one Job.
type stores struct {
	mu       sync.Mutex
	journals map[string][][]byte
	// before is called first in each append, and may fail it.
	before  func(store string) error
	dropped int
}

func newStores() *stores {
	return &stores{journals: map[string][][]byte{}, before: func(string) error { return nil }}
}

func (s *stores) recorder(epoch uint64) *Recorder {
	return NewRecorder(Config{
		Epoch:  epoch,
		Stores: func() []*wire.Store { return []*wire.Store{{Id: "a"}, {Id: "b"}, {Id: "c"}} },
		Append: func(_ context.Context, store *wire.Store, _ string, records [][]byte) error {
			if err := s.before(store.GetId()); err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.journals[store.GetId()] = append(s.journals[store.GetId()], records...)
			return nil
		},
		Exists:  func(context.Context, string, string, string) bool { return false },
		Dropped: func() { s.dropped++ },
	})
}

// read returns the tasks' indexes, with "-N" for N missed events.
func (s *stores) read(g Gomega) (seen []string) {
	var batches []*wire.EventBatch
	for _, journal := range s.journals {
		for _, record := range journal {
			batch, err := Decode(record)
			g.Expect(err).NotTo(HaveOccurred())
			batches = append(batches, batch)
		}
	}
	slices.SortFunc(batches, Compare)
	var sequencer Sequencer
	for _, batch := range batches {
		for event := range sequencer.Take(batch) {
			if event.Type == Missed {
				seen = append(seen, fmt.Sprint("-", event.Count))
			} else {
				seen = append(seen, fmt.Sprint(event.Task.Index))
			}
		}
	}
	return seen
}

func tasks(from, to int) (events []*wire.Event) {
	for i := from; i < to; i++ {
		events = append(events, &wire.Event{
			Type: wire.Event_TYPE_TASK_ENDED, UnixMillis: 1.8e12 + int64(i), Namespace: "default", Job: "sweep", JobUid: "uid", TaskSet: "sweep-0-1", Kind: "Run",
			Index: uint32(i), AttemptId: 1<<40 + uint64(i), Pod: fmt.Sprint("sweep-", i%97), Node: fmt.Sprint("node", i%7), Outcome: Succeeded, ElapsedMillis: int64(i * 31 % 900),
		})
	}
	return events
}

func TestEventsOutliveAnyOneStoreAndTheLeader(t *testing.T) {
	for _, lost := range []string{"a", "b", "c"} {
		g, s := NewWithT(t), newStores()
		for epoch := range 2 {
			recorder := s.recorder(uint64(epoch + 1))
			recorder.Record(tasks(2*epoch, 2*epoch+1))
			recorder.flushAll(t.Context())
			recorder.Record(tasks(2*epoch+1, 2*epoch+2))
			recorder.config.Stores = func() []*wire.Store { return nil }
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			g.Expect(recorder.Start(ended)).To(Succeed())
		}
		g.Expect(s.journals).To(HaveLen(copies))
		want := []string{"0", "1", "-0", "2", "3"}
		g.Expect(s.read(g)).To(Equal(want))
		delete(s.journals, lost)
		g.Expect(s.read(g)).To(Equal(want))
	}
}

func TestEventsWaitForAStoreThatTakesThem(t *testing.T) {
	g, s := NewWithT(t), newStores()
	recorder := s.recorder(1)
	for i, working := range []string{"none", "c"} {
		s.before = func(store string) error { return map[bool]error{false: errors.New("down")}[store == working] }
		recorder.Record(tasks(i, i+1))
		recorder.Flush(t.Context(), "uid")
	}
	g.Expect(s.read(g)).To(Equal([]string{"0", "1"}))
	g.Expect(recorder.queuedBytes).To(BeZero())
}

func TestAStalledStoreCostsEventsButNoTime(t *testing.T) {
	g, s := NewWithT(t), newStores()
	stalled, resume, flushed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(stalled)
		<-resume
	})
	s.before = func(string) error {
		stall()
		return nil
	}
	recorder := s.recorder(1)
	recorder.Record(tasks(0, 1))
	go func() {
		defer close(flushed)
		recorder.Flush(t.Context(), "uid")
	}()
	<-stalled
	large := &wire.Event{Type: wire.Event_TYPE_TASK_ENDED, JobUid: "uid", Message: string(make([]byte, 64<<10))}
	const offered = 1000
	recorder.Record(slices.Repeat([]*wire.Event{large}, offered))
	g.Expect(s.dropped).To(BeNumerically(">=", offered-maxQueuedBytes/len(large.GetMessage())))
	close(resume)
	<-flushed

	recorder.Record(tasks(7, 8))
	recorder.Flush(t.Context(), "uid")
	seen := s.read(g)
	g.Expect(seen[1+offered-s.dropped:]).To(Equal([]string{fmt.Sprint("-", s.dropped), "7"}))
}

func TestAReaderIsToldOfWhatAJournalHasForgotten(t *testing.T) {
	g, s := NewWithT(t), newStores()
	recorder := s.recorder(4)
	for _, batch := range [][]*wire.Event{tasks(0, 3), tasks(3, 4)} {
		clear(s.journals)
		recorder.Record(batch)
		recorder.Flush(t.Context(), "uid")
	}
	g.Expect(s.read(g)).To(Equal([]string{"-3", "3"}))
}

func TestDeletedJobsAreForgotten(t *testing.T) {
	g, recorder := NewWithT(t), newStores().recorder(1)
	recorder.Record(tasks(0, 3))
	recorder.prune(t.Context())
	g.Expect(recorder.jobs).To(BeEmpty())
	g.Expect(recorder.queuedBytes).To(BeZero())
}

func TestOtherRecordsAreRefused(t *testing.T) {
	huge, err := encode(&wire.EventBatch{Events: []*wire.Event{{Message: string(make([]byte, maxDecodedBytes))}}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, record := range [][]byte{[]byte("not a batch"), huge} {
		NewWithT(t).Expect(Decode(record)).Error().To(HaveOccurred())
	}
}

// BenchmarkRecordAndFlush is one flush interval at 20,000 events a second.
func BenchmarkRecordAndFlush(b *testing.B) {
	s, events := newStores(), tasks(0, 4000)
	recorder := s.recorder(1)
	for b.Loop() {
		clear(s.journals)
		recorder.Record(events)
		recorder.Flush(b.Context(), "uid")
	}
	stored := 0
	for _, journal := range s.journals {
		stored += len(slices.Concat(journal...))
	}
	b.ReportMetric(float64(stored)/copies/float64(len(events)), "bytes/event")
	b.ReportMetric(float64(b.N*len(events))/b.Elapsed().Seconds(), "events/s")
}
