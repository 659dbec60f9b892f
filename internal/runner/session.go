package runner

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// idleAfter is how long the runner has no task before it gives its buffers back to the system.
const idleAfter = 2 * time.Second

var (
	errKilled   = interruption("the operator ended the attempt")
	errStopping = interruption("the pod is stopping")
)

func interruption(message string) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_INTERRUPTED, Reason: wire.ReasonInterrupted, Message: message}
}

// A session is the runner's state that outlives any one stream to the operator.
type session struct {
	// ctx ends when the pod is to stop.
	ctx      context.Context
	services *services
	// resultReady tells the stream that unsent has grown.
	resultReady chan struct{}
	// heartbeatWanted tells the stream not to wait for the next heartbeat.
	heartbeatWanted chan struct{}
	// closing is closed when the stream should send its last results and end.
	closing chan struct{}
	idle    *time.Timer
	// workers hands an attempt to an idle goroutine.
	workers chan *attempt
	// reportLater sends the results that were held back.
	reportLater *time.Timer

	mu        sync.Mutex
	epoch     uint64
	accepted  uint32
	works     map[string]*wire.Work
	running   map[uint64]*attempt
	results   map[uint64]*wire.Result
	standbys  standbys
	questions questions
	// unsent and withdrawn are for the next report.
	unsent    []*wire.Result
	withdrawn []uint64
}

func newSession(ctx context.Context, services *services) *session {
	s := &session{
		ctx: ctx, services: services, heartbeatWanted: make(chan struct{}, 1),
		resultReady: make(chan struct{}, 1), closing: make(chan struct{}), workers: make(chan *attempt),
		idle: time.AfterFunc(idleAfter, func() {
			runtime.GC() // Pooled buffers survive one collection.
			debug.FreeOSMemory()
		}),
		works: map[string]*wire.Work{}, running: map[uint64]*attempt{}, results: map[uint64]*wire.Result{},
		questions: questions{answers: map[uint64]chan *wire.Store{}},
	}
	s.reportLater = time.AfterFunc(reportDelay, s.reportNow)
	return s
}

// apply carries out an order without blocking. An error means that the stream must end.
func (s *session) apply(order *wire.RunnerOrder) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if order.GetEpoch() < s.epoch {
		return fmt.Errorf("refused an order of epoch %d, having seen epoch %d", order.GetEpoch(), s.epoch)
	}
	s.epoch = order.GetEpoch()
	switch order := order.GetOrder().(type) {
	case *wire.RunnerOrder_Grant:
		s.services.grant.Store(&order.Grant)
	case *wire.RunnerOrder_Peers:
		s.services.peers.Store(order.Peers)
	case *wire.RunnerOrder_Files:
		s.services.lastFiles.Store(order.Files)
	case *wire.RunnerOrder_Work:
		s.services.broadcasts.hold(order.Work)
		s.forgetWork(order.Work.GetId())
		s.works[order.Work.GetId()] = order.Work
		s.services.residents.want(order.Work)
	case *wire.RunnerOrder_Launch:
		s.launch(order.Launch)
	case *wire.RunnerOrder_Standbys:
		s.addStandbys(order.Standbys)
	case *wire.RunnerOrder_Redirect:
		s.redirect(order.Redirect)
	case *wire.RunnerOrder_Located:
		s.questions.take(order.Located)
	case *wire.RunnerOrder_Kill:
		s.withdraw(func(task standby) bool { return task.GetAttemptId() == order.Kill })
		if a := s.running[order.Kill]; a != nil {
			a.killed = true
			a.cancel(errKilled)
		}
	case *wire.RunnerOrder_Forget:
		for _, id := range order.Forget.GetAttemptIds() {
			delete(s.results, id)
		}
		for _, id := range order.Forget.GetWorks() {
			s.forgetWork(id)
		}
	}
	return nil
}

func (s *session) forgetWork(id string) {
	s.services.broadcasts.release(s.works[id])
	s.services.residents.forget(id)
	delete(s.works, id)
}

func (s *session) launch(task *wire.Task) {
	id := task.GetAttemptId()
	if s.running[id] != nil || s.results[id] != nil {
		return
	}
	s.runOnWorker(s.accept(task))
	if held := &s.standbys; held.work == task.GetWork() {
		held.slots = max(held.slots, s.runningOf(held.work))
	}
}

// accept returns a running attempt, which the caller must pass to work.
func (s *session) accept(task *wire.Task) *attempt {
	work := s.works[task.GetWork()]
	a := s.services.newAttempt(work, task)
	s.watch(a)
	a.clock.onLoading, a.blocks.Locate = s.beatNow, s.locate
	a.ctx, a.cancel = context.WithCancelCause(s.ctx)
	if work == nil {
		a.cancel(interruption("the runner was not sent the task's work"))
	} else if work.GetKind() == wire.Kind_KIND_RUN {
		s.accepted++
	}
	s.running[task.GetAttemptId()] = a
	s.idle.Stop()
	s.services.broadcasts.hold(work)
	return a
}

// runOnWorker reuses an idle goroutine if there is one. Growing a new goroutine's stack would take a
// twentieth of the time of a short attempt.
func (s *session) runOnWorker(a *attempt) {
	select {
	case s.workers <- a:
	default:
		go func() {
			s.work(a)
			for next := range s.workers {
				s.work(next)
			}
		}()
	}
}

// work carries out an attempt, and then each standby that takes over its slot.
func (s *session) work(a *attempt) {
	for a != nil {
		result := a.execute(a.ctx)
		a.cancel(nil)
		s.services.broadcasts.release(a.work)
		a = s.finish(a.task.GetAttemptId(), result)
	}
}

// finish keeps an attempt's result, and returns the attempt that takes over its slot, or nil.
func (s *session) finish(id uint64, result *wire.Result) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, id)
	s.results[id] = result
	s.unsent = append(s.unsent, result)
	if result.GetFailure().EndsStandbys() {
		s.withdrawAll()
	}
	next := s.nextStandby()
	if len(s.running) == 0 {
		s.idle.Reset(idleAfter)
	}
	s.reportSoon(result)
	return next
}

// hello returns the first report of a stream. It has every result so far, so none remains unsent.
func (s *session) hello() *wire.RunnerHello {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent, s.withdrawn, s.standbys.tasks = nil, nil, nil
	for id := range s.works {
		s.services.residents.forget(id) // A new leader would not say when it is over. One that is not over is sent again.
	}
	return &wire.RunnerHello{
		Running: s.progress(true), Results: slices.Collect(maps.Values(s.results)),
		Accepted: s.accepted, Epoch: s.epoch, Node: s.services.settings.node, Revision: wire.Revision,
	}
}

// reports returns the new results, and then a heartbeat if one is due. Taken together, they never
// leave out an attempt that the operator believes to be running.
func (s *session) reports(heartbeat bool) []*wire.RunnerReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	var reports []*wire.RunnerReport
	if len(s.unsent)+len(s.withdrawn) > 0 {
		results := &wire.Results{Results: s.unsent, Withdrawn: s.withdrawn}
		reports = append(reports, &wire.RunnerReport{Report: &wire.RunnerReport_Results{Results: results}})
	}
	for _, question := range s.questions.unsent {
		reports = append(reports, &wire.RunnerReport{Report: &wire.RunnerReport_Locate{Locate: question}})
	}
	s.unsent, s.withdrawn, s.questions.unsent = nil, nil, nil
	s.reportLater.Stop()
	if heartbeat {
		beat := &wire.RunnerHeartbeat{Running: s.progress(false), Outdated: s.services.watched.Changed()}
		reports = append(reports, &wire.RunnerReport{Report: &wire.RunnerReport_Heartbeat{Heartbeat: beat}})
	}
	return reports
}

func (s *session) progress(newStream bool) []*wire.Progress {
	var running []*wire.Progress
	for _, a := range s.running {
		progress := a.progress()
		progress.Killed, progress.Input = a.killed, a.name.unsent(newStream)
		running = append(running, progress)
	}
	return running
}

// shutDown is called once the session's context has ended. It waits for the interrupted attempts, and
// then tells the stream to end.
func (s *session) shutDown(timeout time.Duration) {
	defer close(s.closing)
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		s.mu.Lock()
		running := len(s.running)
		s.mu.Unlock()
		if running == 0 {
			return
		}
	}
}

func (s *session) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}
