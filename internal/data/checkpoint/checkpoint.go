// Package checkpoint keeps what a Stream has read, so that every file and record is in exactly one published batch.
// A [Checkpoint] is a log of numbered records, each created only if its number is free. So of two writers that have read
// the same log, only one can add to it. A batch takes three steps, each of which may be killed and repeated in any pod:
//
//  1. [Checkpoint.Look] finds new input, and records it as the next batch.
//  2. [Checkpoint.Commit] records the batch's sealed output. From here on its input counts as read.
//  3. The Job publishes that output. The next Look confirms this, and publishes the output itself if the Job is gone.
//
// record.go has the format, which docs/reference/checkpoint-format.md describes. An error that no retry can mend is a fatal *wire.Failure.
package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// A snapshot is written after leastBetweenSnapshots records if they are large beside the last snapshot, and after
	// mostBetweenSnapshots in any case. So snapshots cost a batch little, however many files they list.
	leastBetweenSnapshots, mostBetweenSnapshots = 64, 1000
	// keptBehind is how many records stay behind the last, even if a snapshot covers them. A listing takes time, and
	// must not miss them all.
	keptBehind = 16
	// prunedAtOnce spreads the removal of old records over batches.
	prunedAtOnce = 8
	// maxReloads is how often the log is read again when records vanish during the reading.
	maxReloads = 3
)

// Log is where a checkpoint's records are.
type Log interface {
	// List returns the records' numbers in order.
	List(ctx context.Context) ([]int64, error)
	// Read returns these records, or fs.ErrNotExist.
	Read(ctx context.Context, numbers ...int64) ([][]byte, error)
	// Create makes a record appear whole and for good. If the number is taken it does nothing.
	Create(ctx context.Context, number int64, content []byte) error
	Remove(ctx context.Context, number int64) error
}

// Checkpoint is one process's view of a log. It reads only what is new since its last call, and is not safe for concurrent use.
type Checkpoint struct {
	// path names the checkpoint in messages.
	path    string
	log     Log
	outside Outside

	state
	// numbers are the records as last listed. head is the last that the state includes, or 0, and headID its id.
	numbers []int64
	head    int64
	headID  string
	// base is the last snapshot. The sizes are its own, and that of the records after it.
	base                  int64
	baseBytes, laterBytes int

	backlogs map[string]*backlog
}

// New returns the checkpoint in a log. It does no I/O.
func New(path string, log Log, outside Outside) *Checkpoint {
	return &Checkpoint{path: path, log: log, outside: outside, backlogs: map[string]*backlog{}}
}

// errOvertaken says that another writer has added to the log first.
var errOvertaken = errors.New("another task has written to the checkpoint")

// update calls change with the latest state, until no other writer gets in its way.
func (c *Checkpoint) update(ctx context.Context, change func() error) error {
	err := c.refresh(ctx)
	if err == nil {
		for err = change(); errors.Is(err, errOvertaken) && ctx.Err() == nil; {
			err = change()
		}
	}
	if err != nil && wire.FailureOf(err) == nil {
		return fmt.Errorf("checkpoint %s: %w", c.path, err)
	}
	return err
}

// append adds a record, or returns errOvertaken. Either way the state is then up to date.
func (c *Checkpoint) append(ctx context.Context, r *record) error {
	number := c.head + 1
	if r.Version, r.ID, r.After, r.Base = version, rand.Text(), c.headID, c.base; r.Snapshot != nil {
		r.Base = number
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := c.log.Create(ctx, number, append(content, '\n')); err != nil {
		return err
	}
	// A writer that was frozen for long can find its number free because that record has been pruned. So it is not
	// enough to have created the record: it must be the last.
	if err := c.refresh(ctx); err != nil {
		return err
	}
	if c.headID != r.ID {
		return errOvertaken
	}
	return nil
}

// refresh brings the state up to the last record.
func (c *Checkpoint) refresh(ctx context.Context) (err error) {
	for range maxReloads {
		if c.numbers, err = c.log.List(ctx); err != nil {
			return err
		}
		if err = c.catchUp(ctx); err == nil {
			return nil
		}
		c.state, c.head, c.headID = state{}, 0, ""
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errBrokenChain) {
			return err
		}
	}
	return c.damaged(err)
}

var errBrokenChain = errors.New("its records do not follow one another")

func (c *Checkpoint) catchUp(ctx context.Context) error {
	if len(c.numbers) == 0 && c.head == 0 {
		return nil
	}
	if c.head > 0 && !slices.Contains(c.numbers, c.head) {
		return errBrokenChain
	}
	from, last := c.head+1, c.numbers[len(c.numbers)-1]
	if c.head == 0 {
		r, err := readRecord(ctx, c.path, c.log, last)
		if err != nil {
			return err
		}
		from = r.Base
	}
	at, _ := slices.BinarySearch(c.numbers, from)
	wanted := c.numbers[at:]
	if int64(len(wanted)) != last-from+1 {
		return fmt.Errorf("some of the records %d to %d are missing: %w", from, last, errBrokenChain)
	}
	contents, err := c.log.Read(ctx, wanted...)
	for i := 0; i < len(contents) && err == nil; i++ {
		err = c.take(wanted[i], contents[i])
	}
	return err
}

func (c *Checkpoint) take(number int64, content []byte) error {
	r, err := decode(c.path, number, content)
	switch {
	case err != nil:
		return err
	case c.head == 0 && r.Snapshot == nil, c.head > 0 && r.After != c.headID, r.Commit != nil && c.Unfinished == nil:
		return errBrokenChain
	case r.Snapshot != nil:
		c.base, c.baseBytes, c.laterBytes = number, len(content), 0
	default:
		c.laterBytes += len(content)
	}
	c.apply(number, r)
	c.head, c.headID = number, r.ID
	return nil
}

// compact writes a snapshot if one is due, and removes some of the records that an earlier one covers.
// It must not be called while a batch is unfinished, since its tasks read its record.
func (c *Checkpoint) compact(ctx context.Context) error {
	if c.snapshotDue() {
		if err := c.append(ctx, &record{Snapshot: c.snapshot()}); err != nil {
			return err
		}
	}
	for _, number := range c.numbers[:min(len(c.numbers), prunedAtOnce)] {
		if number < min(c.base, c.head-keptBehind) {
			if err := c.log.Remove(ctx, number); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Checkpoint) snapshotDue() bool {
	since := c.head - c.base
	return since >= mostBetweenSnapshots || (since >= leastBetweenSnapshots && c.laterBytes >= c.baseBytes/4)
}

func (c *Checkpoint) damaged(cause error) error {
	return wire.Fatalf(wire.ReasonBadCheckpoint, "the checkpoint %s is damaged: %v; restore it from a copy", c.path, cause)
}
