package store

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A store that is leaving does not send its data. The operator has the stores that stay fetch it, so that one
// stream carries all the orders and reports about a copy, in order.

// progressInterval is how often the blocks that have arrived are reported, so that they count if time runs out.
const progressInterval = time.Second

// moves are the copies that a store is making.
type moves struct {
	mu      sync.Mutex
	running map[uint64]bool
	reports []*wire.Moved
}

// startMove copies what an order names, until that is done or ctx ends.
func (s *Server) startMove(ctx context.Context, peers *storeapi.Client, order *wire.Move) {
	report := func(moved *wire.Moved) {
		moved.Id = order.GetId()
		s.moves.add(moved)
		s.disk.announce()
	}
	report(&wire.Moved{})
	s.working.Go(func() {
		var err error
		if peers := peers.WithGrant(order.GetGrant()); order.GetBlocks() != nil {
			err = s.disk.copyBlocks(ctx, peers, order, func(blocks []*wire.Block) { report(&wire.Moved{Blocks: blocks}) })
		} else {
			err = s.disk.copySeries(ctx, peers, order.GetFrom(), order.GetSeries())
		}
		if err != nil {
			s.disk.log.Warn("Cannot take over data of another store", "node", order.GetFrom().GetNode(), "error", err)
		}
		report(&wire.Moved{Ended: true, Complete: err == nil})
	})
}

func (m *moves) add(report *wire.Moved) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running == nil {
		m.running = map[uint64]bool{}
	}
	if m.running[report.GetId()] = true; report.GetEnded() {
		delete(m.running, report.GetId())
	}
	m.reports = append(m.reports, report)
}

// take returns the reports that are due, and the moves that go on after them.
func (m *moves) take() (reports []*wire.Moved, running []uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	reports, m.reports = m.reports, nil
	return reports, slices.Sorted(maps.Keys(m.running))
}

// copyBlocks passes over a block that is damaged, so that the others are still saved.
func (d *disk) copyBlocks(ctx context.Context, peers *storeapi.Client, order *wire.Move, arrived func([]*wire.Block)) error {
	id := datasetOf(order.GetBlocks().GetDataset())
	call := peers.NewCall(ctx, order.GetFrom())
	defer call.Close()
	if err := call.Send(http.MethodPost, blockquery.DatasetPath(id.proto())+exportPath, bytes.NewReader(order.GetBlocks().GetIndexes())); err != nil {
		return err
	}
	var blocks []*wire.Block
	defer func() { arrived(blocks) }()
	for body, reported := bufio.NewReaderSize(call, 64<<10), time.Now(); ; {
		header, err := blockquery.ReadPartHeader(body)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Index >= wire.MaxTasks {
			return fmt.Errorf("it sent a block with the index %d", header.Index)
		}
		block := io.LimitReader(body, header.Payload)
		if kept, err := d.putChecked(id, header.Index, block, (*shuffle.Block).Verify); err == nil {
			blocks = append(blocks, kept.Describe(header.Index))
		} else if !errors.Is(err, shuffle.ErrDamaged) {
			return err
		}
		if _, err := io.Copy(io.Discard, block); err != nil { // A block that was here already has not been read.
			return err
		}
		if len(blocks) == inventoryBatch || time.Since(reported) > progressInterval {
			arrived(blocks)
			blocks, reported = nil, time.Now()
		}
	}
}

// copySeries builds a sealed series aside, so that no reader finds a part of it.
func (d *disk) copySeries(ctx context.Context, peers *storeapi.Client, from *wire.Store, scope string) error {
	if !validName.MatchString(scope) {
		return fmt.Errorf("%q cannot name a series", scope)
	}
	aside, err := os.MkdirTemp(filepath.Join(d.dir, transientDir), "series-")
	if err != nil {
		return err
	}
	copied := &series{journals: map[string]*journal{}, lastUsed: time.Now()}
	for i := 0; err == nil && i < len(storeapi.Journals); i++ {
		name := storeapi.Journals[i]
		copied.journals[name] = &journal{}
		err = copyJournal(copied.journals[name], filepath.Join(aside, name), func(cursor int64) (*wire.JournalPage, error) {
			return peers.ReadJournal(ctx, from, scope, name, cursor)
		})
	}
	if err == nil {
		err = d.keepSeries(scope, aside, copied)
	}
	return errors.Join(err, os.RemoveAll(aside))
}

// keepSeries moves a series into place, unless the store has it already.
func (d *disk) keepSeries(scope, aside string, copied *series) error {
	d.mu.Lock()
	defer d.unlock()
	if d.series[scope] != nil {
		return nil
	}
	if err := d.take(datasetID{scope: scope}, copied.size(), unneeded); err != nil {
		return err
	}
	if err := os.Rename(aside, filepath.Join(d.dir, journalsDir, scope)); err != nil {
		d.used -= copied.size()
		return err
	}
	d.series[scope] = copied
	return nil
}

// copyJournal keeps every record at its position, with a file for each page.
func copyJournal(j *journal, dir string, read func(cursor int64) (*wire.JournalPage, error)) error {
	for {
		page, err := read(j.end())
		if err != nil || len(page.GetRecords()) == 0 {
			return err
		}
		var encoded []byte
		for _, record := range page.GetRecords() {
			encoded = storeapi.AppendRecord(encoded, record)
		}
		file := journalFile{page.GetNext() - int64(len(encoded)), page.GetNext()}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := writeAt(filepath.Join(dir, file.fileName()), encoded, 0); err != nil {
			return err
		}
		j.files = append(j.files, file)
	}
}
