package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/configuration"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

const (
	// tendInterval is how often idle commands are looked after.
	tendInterval = 100 * time.Millisecond
	// residentLinger is how long a command whose stage has no TaskSet is kept, in case the stage is resubmitted.
	residentLinger = 10 * time.Second
	// weighingCost is the inverse of the share of a slot's time that may go into measuring its command's memory.
	weighingCost = 50
)

// residents keeps a pod's resident commands between tasks. A stage has at most one resident step, and the pod at most
// one command for each slot.
type residents struct {
	slots int

	mu sync.Mutex
	// wanted has the commands of the Works that the runner holds, by the Work's id, and those of a Stream, by their stage.
	wanted map[string]residentKey
	idle   []*resident
	// empty has the commands that have truly left an output folder empty. Doubting each such answer could cost a load.
	empty []residentKey
	// lent counts the commands that tasks hold. ending are those that are being closed.
	lent   int
	ending []*resident
	// tending is the timer of the next call of tend, or nil.
	tending *time.Timer
	closed  bool
}

// residentKey is all that a command can have learnt which is not a single task's. So it holds for a resubmitted TaskSet
// too, unless a broadcast, such as the model itself, has come out differently.
type residentKey struct {
	stage      int32
	step       string
	tasks      uint32
	broadcasts uint64
	// program is set in a Stream, whose commands outlast its Jobs, and whose job may be edited.
	program string
}

type resident struct {
	*pipeline.Resident
	key residentKey
	// configuration is that of the attempt that started the command, and so what the command may have loaded.
	configuration configuration.State
	// folders last as long as the command. The blank file and the blank folder stand for input that a task lacks.
	folders                workspace
	blankFile, blankFolder string

	idleSince time.Time
	gone      chan struct{}
	// firstMemory is what the command held after its first task.
	firstMemory int64
	weighAfter  time.Time
}

// residentOf returns the key of a work's resident command, if it runs one.
func residentOf(work *wire.Work) (key residentKey, ok bool) {
	at := slices.IndexFunc(work.GetSteps(), (*wire.Step).GetResident)
	if at < 0 || work.GetKind() != wire.Kind_KIND_RUN {
		return key, false
	}
	key = residentKey{stage: work.GetStage(), step: work.GetSteps()[at].GetName(), tasks: work.GetTasks()}
	if step := work.GetSteps()[at]; work.GetBatch() != nil {
		key.tasks, key.program = 0, fmt.Sprintf("%q %q %s", step.GetCommand(), step.GetScript(), work.GetFilesDigest())
	}
	for i, parent := range work.GetInputs() {
		if parent.GetRole() == wire.Input_ROLE_BROADCAST {
			key.broadcasts += wire.DigestTerm(uint32(i), parent.Digest())
		}
	}
	return key, true
}

// want keeps a work's commands until the work is forgotten.
func (p *residents) want(work *wire.Work) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if work.GetBatch() != nil {
		p.keepForNextBatch(work)
	} else if key, ok := residentOf(work); ok {
		p.wanted[work.GetId()] = key
	}
}

// keepForNextBatch keeps a stage's command until a later batch has another, or none, in that stage.
func (p *residents) keepForNextBatch(work *wire.Work) {
	stage := fmt.Sprint("stage ", work.GetStage())
	if key, ok := residentOf(work); ok {
		p.wanted[stage] = key
	} else if work.GetKind() == wire.Kind_KIND_RUN {
		delete(p.wanted, stage)
	}
}

func (p *residents) forget(work string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.wanted, work)
}

func (p *residents) isWanted(r *resident) bool {
	for _, key := range p.wanted {
		if key == r.key {
			return true
		}
	}
	return false
}

func (p *residents) leavesEmpty(key residentKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.empty, key)
}

func (p *residents) noteEmpty(key residentKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.empty = append(p.empty, key)
}

// makeWay is called before a task that has no resident command. It ends the commands of earlier stages that are over.
// Those of a later stage stay, since they are waiting for their input to be made again.
func (p *residents) makeWay(ctx context.Context, work *wire.Work) error {
	p.mu.Lock()
	p.endIdle(func(r *resident) bool { return r.key.stage < work.GetStage() && !p.isWanted(r) })
	ending := slices.Clone(p.ending)
	p.mu.Unlock()
	return awaitGone(ctx, ending)
}

// borrow returns an idle command with this key and configuration, or else makes room for one and calls start.
// giveBack must follow.
func (p *residents) borrow(ctx context.Context, key residentKey, current configuration.State, start func() (*resident, error)) (*resident, error) {
	p.mu.Lock()
	p.lent++
	p.endIdle(func(r *resident) bool { return r.key == key && r.configuration != current })
	if at := slices.IndexFunc(p.idle, func(r *resident) bool { return r.key == key }); at >= 0 {
		defer p.mu.Unlock()
		r := p.idle[at]
		p.idle = slices.Delete(p.idle, at, at+1)
		return r, nil
	}
	p.endIdle(func(r *resident) bool { return !p.isWanted(r) })
	if excess := p.lent + len(p.idle) - p.slots; excess > 0 {
		p.endIdle(func(*resident) bool { excess--; return excess >= 0 })
	}
	ending := slices.Clone(p.ending)
	p.mu.Unlock()

	var r *resident
	err := awaitGone(ctx, ending)
	if err == nil {
		r, err = start()
	}
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.lent--
	}
	return r, err
}

// giveBack keeps a command for the next task, unless it is broken or has outgrown memory, which is its slot's share of
// the pod's limit, or 0.
func (p *residents) giveBack(r *resident, memory int64) {
	spent := r.Broken() || r.outgrows(memory)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent--
	r.idleSince = time.Now()
	switch {
	case spent || p.closed:
		p.end(r)
		return
	case r.Loaded():
		p.idle = slices.Insert(p.idle, 0, r)
	default:
		p.idle = append(p.idle, r)
	}
	if p.tending == nil {
		p.tending = time.AfterFunc(tendInterval, p.tend)
	}
}

// outgrows reports whether a command has grown so near its limit that it is better replaced now than killed in a task.
// One that was as large from the start is left alone, since the next would be no smaller.
func (r *resident) outgrows(limit int64) bool {
	began := time.Now()
	if limit == 0 || !r.Loaded() || began.Before(r.weighAfter) {
		return false
	}
	memory := r.Memory()
	if r.weighAfter.IsZero() {
		r.firstMemory = memory
	}
	r.weighAfter = began.Add(weighingCost * time.Since(began))
	if memory < limit/4*3 || memory-r.firstMemory < limit/10 {
		return false
	}
	r.Note(fmt.Sprintf("the command has grown from %d to %d MiB since its first task, of the %d MiB that its slot has; it is replaced",
		r.firstMemory>>20, memory>>20, limit>>20))
	return true
}

func (p *residents) tend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.idle {
		if r.Tend(); p.isWanted(r) {
			r.idleSince = time.Now()
		}
	}
	p.endIdle(func(r *resident) bool { return time.Since(r.idleSince) > residentLinger })
	if p.tending = nil; len(p.idle) > 0 {
		p.tending = time.AfterFunc(tendInterval, p.tend)
	}
}

// close begins to end every command, now or when it is given back. It returns a function that waits for that.
func (p *residents) close() (wait func(context.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.endIdle(func(*resident) bool { return true })
	return func(ctx context.Context) {
		p.mu.Lock()
		ending := slices.Clone(p.ending)
		p.mu.Unlock()
		_ = awaitGone(ctx, ending) // What is left dies with the pod.
	}
}

// endIdle and end need the lock.
func (p *residents) endIdle(ends func(*resident) bool) {
	p.idle = slices.DeleteFunc(p.idle, func(r *resident) bool {
		if !ends(r) {
			return false
		}
		p.end(r)
		return true
	})
}

func (p *residents) end(r *resident) {
	r.gone = make(chan struct{})
	p.ending = append(p.ending, r)
	go func() {
		defer close(r.gone)
		r.Close()
		if err := r.folders.remove(); err != nil {
			r.Note(err.Error())
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ending = slices.DeleteFunc(p.ending, func(other *resident) bool { return other == r })
	}()
}

func awaitGone(ctx context.Context, ending []*resident) error {
	for _, r := range ending {
		select {
		case <-r.gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
