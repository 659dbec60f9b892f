package shuffle

import (
	"bytes"
	"math"
	"math/bits"
)

const (
	minRunBuffer = 4 << 10
	// cursorCost is the memory of a cursor, apart from its buffers.
	cursorCost = 256
)

// runs holds sorted runs of records, one after another in one spool, and merges them.
// Ties go to the earlier run.
type runs struct {
	keyer keyer
	spool spool
	list  []run
	open  run
	// unfinished is the length so far of a record whose newline has not been written.
	unfinished int64
}

type run struct {
	start, end int64
	// longest is the length of the longest record.
	longest int64
}

func newRuns(k keyer, budget Budget) *runs { return &runs{keyer: k, spool: spool{budget: budget}} }

func (r *runs) empty() bool { return len(r.list) == 0 }

// add appends one record to the open run.
func (r *runs) add(record, _ []byte) error {
	r.open.longest = max(r.open.longest, int64(len(record)))
	_, err := r.spool.Write(record)
	return err
}

// Write appends records to the open run. The bytes may begin or end inside a record.
func (r *runs) Write(p []byte) (int, error) {
	for rest := p; ; {
		length := bytes.IndexByte(rest, '\n') + 1
		if length == 0 {
			r.unfinished += int64(len(rest))
			return r.spool.Write(p)
		}
		r.open.longest = max(r.open.longest, r.unfinished+int64(length))
		r.unfinished, rest = 0, rest[length:]
	}
}

func (r *runs) endRun() {
	if r.open.end = r.spool.size; r.open.end > r.open.start {
		r.list = append(r.list, r.open)
	}
	r.open = run{start: r.spool.size}
}

// merge emits all records in order, in as many passes as the memory calls for.
func (r *runs) merge(memory int64, emit emitter) error {
	for fanIn(r.list, memory) < len(r.list) {
		merged := newRuns(r.keyer, r.spool.budget.with(0))
		for rest := r.list; len(rest) > 0; {
			n := fanIn(rest, memory)
			if err := r.mergeAtOnce(rest[:n], memory, merged.add); err != nil {
				merged.reset()
				return err
			}
			merged.endRun()
			rest = rest[n:]
		}
		r.reset()
		*r = *merged
	}
	return r.mergeAtOnce(r.list, memory, emit)
}

// fanIn returns how many of the first runs can be merged at once. That is at least two, whatever the memory.
func fanIn(list []run, memory int64) int {
	for i, r := range list {
		// A cursor may hold its longest record twice: as it is, and as a key.
		memory -= cursorCost + r.bufferSize(minRunBuffer) + r.longest
		if memory < 0 && i >= 2 {
			return i
		}
	}
	return len(list)
}

func (r run) bufferSize(wanted int64) int64 { return min(max(wanted, r.longest), r.end-r.start) }

func (r *runs) mergeAtOnce(list []run, memory int64, emit emitter) error {
	if len(list) == 0 {
		return nil
	}
	spare := memory
	for _, each := range list {
		spare -= cursorCost + 2*each.longest
	}
	wanted := min(max(spare/int64(len(list)), minRunBuffer), chunkSize)

	t := tournament{cursors: make([]cursor, len(list)), losers: make([]player, len(list))}
	for i, each := range list {
		t.cursors[i] = cursor{keyer: r.keyer, unread: each, buffer: make([]byte, each.bufferSize(wanted))}
		if err := t.cursors[i].advance(&r.spool); err != nil {
			return err
		}
	}
	for winner := t.play(1); winner.prefix != exhausted; {
		c := &t.cursors[winner.cursor]
		if err := emit(c.record, c.key); err != nil {
			return err
		}
		if err := c.advance(&r.spool); err != nil {
			return err
		}
		winner = t.replay(player{c.prefix, winner.cursor})
	}
	return nil
}

func (r *runs) reset() {
	r.spool.reset()
	r.list, r.open, r.unfinished = nil, run{}, 0
}

// exhausted is the prefix of a cursor at its end. It is greater than that of any key.
const exhausted = math.MaxUint64

// A cursor is at one record of a run.
type cursor struct {
	keyer       keyer
	unread      run
	buffer      []byte
	ahead       []byte
	record, key []byte
	prefix      uint64
}

func (c *cursor) advance(from *spool) error {
	end := bytes.IndexByte(c.ahead, '\n')
	if end < 0 {
		kept := copy(c.buffer, c.ahead)
		n := min(int64(len(c.buffer)-kept), c.unread.end-c.unread.start)
		c.ahead = c.buffer[:int64(kept)+n]
		if len(c.ahead) == 0 {
			c.prefix, c.key = exhausted, nil
			return nil
		}
		if err := from.read(c.ahead[kept:], c.unread.start); err != nil {
			return err
		}
		c.unread.start += n
		if end = bytes.IndexByte(c.ahead, '\n'); end < 0 {
			return damaged("a sorted run ends inside a record")
		}
	}
	c.record, c.ahead = c.ahead[:end+1], c.ahead[end+1:]
	c.key, _ = c.keyer.key(c.record[:end])
	c.prefix = prefixOf(c.key)
	return nil
}

// A tournament is a tree of losers: finding the next record costs one comparison for each level.
// Node n has the children 2n and 2n+1, and the cursors are the leaves.
type tournament struct {
	cursors []cursor
	losers  []player
}

type player struct {
	prefix uint64
	cursor int
}

func (t *tournament) beats(a, b player) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	return t.winsTie(a, b)
}

func (t *tournament) winsTie(a, b player) bool {
	if truncated(a.prefix) {
		if order := bytes.Compare(t.cursors[a.cursor].key, t.cursors[b.cursor].key); order != 0 {
			return order < 0
		}
	}
	return a.cursor < b.cursor
}

// play fills in the tree below a node, and returns its winner.
func (t *tournament) play(node int) player {
	if leaf := node - len(t.cursors); leaf >= 0 {
		return player{t.cursors[leaf].prefix, leaf}
	}
	winner, loser := t.play(2*node), t.play(2*node+1)
	if t.beats(loser, winner) {
		winner, loser = loser, winner
	}
	t.losers[node] = loser
	return winner
}

// replay returns the next winner, once the last winner's cursor has advanced.
func (t *tournament) replay(p player) player {
	for node := (p.cursor + len(t.cursors)) / 2; node > 0; node /= 2 {
		other := &t.losers[node]
		if other.prefix == p.prefix {
			if t.winsTie(*other, p) {
				*other, p = p, *other
			}
			continue
		}
		// The processor cannot predict who wins, so the two are swapped under a mask and not after a branch.
		_, otherWins := bits.Sub64(other.prefix, p.prefix, 0)
		prefixes, cursors := (other.prefix^p.prefix)&-otherWins, (other.cursor^p.cursor)&-int(otherWins)
		*other, p = player{other.prefix ^ prefixes, other.cursor ^ cursors}, player{p.prefix ^ prefixes, p.cursor ^ cursors}
	}
	return p
}
