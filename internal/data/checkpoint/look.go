package checkpoint

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// search is one pass over a Stream's sources.
type search struct {
	*Checkpoint
	look *wire.Look
	// taking is true if what is found becomes a batch. again is the unfinished batch, which the new one must keep to, or nil.
	taking bool
	again  *Batch

	// change is what to add to the log besides the batch.
	change record
	batch  Batch
	// hasInput is true if the batch has anything to read.
	hasInput bool
	lag      int64
	ignored  []string
}

// Look finishes what is committed, and finds out how much input is new. If told to, it records that as the next batch.
// An unfinished batch goes first, with its files as they are now.
func (c *Checkpoint) Look(ctx context.Context, look *wire.Look) (found *wire.Found, err error) {
	err = c.update(ctx, func() (err error) {
		found, err = c.look(ctx, look)
		return err
	})
	return found, err
}

func (c *Checkpoint) look(ctx context.Context, look *wire.Look) (*wire.Found, error) {
	if other, err := c.claim(ctx, look); err != nil {
		return nil, err
	} else if other != nil {
		return &wire.Found{Owner: other}, nil
	}
	if renamed := c.renamed(look.GetSources()); renamed != nil {
		if err := c.append(ctx, &record{Renamed: renamed}); err != nil {
			return nil, err
		}
	}
	if c.Unconfirmed != nil {
		if err := c.confirm(ctx, look.GetPublishedJob()); err != nil {
			return nil, fmt.Errorf("finishing batch %d: %w", c.Committed-1, err)
		}
		if c.snapshotDue() { // Otherwise the next batch's record can say so, which saves a write.
			if err := c.append(ctx, &record{Confirmed: true}); err != nil {
				return nil, err
			}
		}
	}
	if c.Unfinished == nil {
		if err := c.compact(ctx); err != nil {
			return nil, err
		}
	}
	s, err := c.search(ctx, look, c.Unfinished)
	if err == nil && s.taking && s.again != nil && !s.makesBatch() {
		s, err = c.search(ctx, look, nil)
	}
	if err != nil {
		return nil, err
	}
	return s.record(ctx)
}

// claim makes the checkpoint the Stream's, or returns the Stream that has it.
func (c *Checkpoint) claim(ctx context.Context, look *wire.Look) (*wire.Owner, error) {
	stream := owner{Namespace: look.GetStream().GetNamespace(), Name: look.GetStream().GetName(), UID: look.GetStream().GetUid()}
	switch {
	case look.GetCheckpointId() != "" && look.GetCheckpointId() != c.ID:
		return nil, wire.Fatalf(wire.ReasonBadCheckpoint,
			"the checkpoint %s has been removed or replaced; put it back, or delete the Stream and make it anew to go on from what is there", c.path)
	case c.head == 0:
		return nil, c.append(ctx, &record{Snapshot: &state{ID: rand.Text(), Owner: stream}})
	case c.Owner.UID == stream.UID:
		return nil, nil
	case c.Owner.UID != look.GetTakeFrom():
		return &wire.Owner{Namespace: c.Owner.Namespace, Name: c.Owner.Name, Uid: c.Owner.UID}, nil
	case slices.Contains(c.FormerOwners, stream.UID) && !look.GetReclaim():
		// Streams of two clusters each take the other for gone, and would otherwise take turns for ever.
		return nil, wire.Fatalf(wire.ReasonCheckpointTaken,
			"another Stream, perhaps of another cluster, has taken over the checkpoint %s; once that is gone, resume this one", c.path)
	}
	return nil, c.append(ctx, &record{Owner: &stream})
}

// renamed pairs each source that is new with one of its kind that is gone. A step that is renamed would otherwise
// read everything again.
func (c *Checkpoint) renamed(sources []*wire.Look_Source) (renamed map[string]string) {
	known := slices.Concat(slices.Collect(maps.Keys(c.Files)), slices.Collect(maps.Keys(c.Topics)))
	if c.Unfinished != nil {
		known = slices.AppendSeq(known, maps.Keys(c.Unfinished.Files))
	}
	gone := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(known))), func(name string) bool {
		return slices.ContainsFunc(sources, func(source *wire.Look_Source) bool { return nameOf(source) == name })
	})
	for _, source := range sources {
		at := slices.IndexFunc(gone, func(name string) bool {
			_, topic, _ := strings.Cut(name, "/")
			return topic == source.GetKafka().GetTopic()
		})
		if name := nameOf(source); at >= 0 && !slices.Contains(known, name) {
			put(&renamed, name, gone[at])
			gone = slices.Delete(gone, at, at+1)
		}
	}
	return renamed
}

func nameOf(source *wire.Look_Source) string {
	if source.GetKafka() != nil {
		return topicSource(source.GetStep(), source.GetKafka().GetTopic())
	}
	return source.GetStep()
}

func (c *Checkpoint) search(ctx context.Context, look *wire.Look, again *Batch) (s *search, err error) {
	s = &search{Checkpoint: c, look: look, batch: Batch{Number: look.GetNumber(), Time: look.GetTime()}}
	if s.taking = look.GetTake() && look.GetNumber() == c.Committed && (c.Unfinished == nil || c.Unfinished.Time == look.GetTime()); s.taking {
		s.again = again
	}
	s.hasInput = len(look.GetSources()) == 0
	for _, source := range look.GetSources() {
		if source.GetKafka() != nil {
			err = s.findRecords(ctx, source)
		} else {
			err = s.findFiles(ctx, source)
		}
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", source.GetStep(), err)
		}
	}
	return s, nil
}

func (s *search) makesBatch() bool { return s.taking && (s.hasInput || len(s.batch.Skipped) > 0) }

const skipAdvice = "`millrace resume --skip` goes on without that, and lists it in _FAILED"

// giveUp lists input as skipped if the Look may skip, and otherwise returns the failure that stalls the Stream.
func (s *search) giveUp(step, input, reason, problem string) error {
	if !s.look.GetSkip() {
		return wire.Fatalf(reason, "%s: %s; %s", input, problem, skipAdvice)
	}
	s.batch.Skipped = append(s.batch.Skipped, Skipped{Step: step, Input: input, Message: problem})
	return nil
}

// record adds what the search has found to the log. An idle Stream writes nothing.
func (s *search) record(ctx context.Context) (*wire.Found, error) {
	if s.makesBatch() {
		if err := s.findStates(ctx); err != nil {
			return nil, err
		}
		// A Look may be repeated after its Job has started, and a second record would put that Job out of date.
		if s.UnfinishedRecord == 0 || !reflect.DeepEqual(&s.batch, s.Unfinished) {
			s.change.Batch = &s.batch
		}
	}
	s.change.Confirmed, s.change.Dropped = s.Unconfirmed != nil, s.taking && !s.makesBatch() && s.Unfinished != nil
	if !reflect.DeepEqual(s.change, record{}) {
		if err := s.append(ctx, &s.change); err != nil {
			return nil, err
		}
	}
	found := &wire.Found{CheckpointId: s.ID, Published: s.Committed, LastTime: s.LastTime, Lag: s.lag, Ignored: strings.Join(s.ignored, "\n"), Searched: s.taking}
	if s.makesBatch() {
		found.Record = s.UnfinishedRecord
	} else if s.Unfinished != nil {
		found.UnfinishedTime = s.Unfinished.Time
	}
	return found, nil
}

// findStates gives the batch the state that the last one left, once it has made sure that all of it is there.
func (s *search) findStates(ctx context.Context) error {
	unused := slices.DeleteFunc(slices.Sorted(maps.Keys(s.States)), func(step string) bool { return slices.Contains(s.look.GetStates(), step) })
	for _, step := range s.look.GetStates() {
		problem := ""
		if kept, has := s.States[step]; has {
			sizes, err := s.outside.Sizes(ctx, kept.Folder)
			if err != nil {
				return err
			}
			for _, name := range slices.Sorted(maps.Keys(kept.Sizes)) {
				if size, found := sizes[name]; !found || size != kept.Sizes[name] {
					problem = fmt.Sprintf("%s/%s is missing or has changed", s.path, path.Join(kept.Folder, name))
				}
			}
			if problem == "" {
				put(&s.batch.States, step, kept)
			}
		} else if len(unused) > 0 {
			problem = fmt.Sprintf("the checkpoint has none, but has that of step %s; if the step was renamed, give it its old name", unused[0])
		}
		if problem != "" {
			if err := s.giveUp(step, "the state of step "+step, wire.ReasonStateMissing, problem); err != nil {
				return err
			}
		}
	}
	return nil
}
