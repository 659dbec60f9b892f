package simulation

import "iter"

// worker is a coroutine that runs one reconcile, or one attempt, after another. It runs only inside resume, and hands
// control back in suspend, so the world decides exactly when it makes progress.
type worker struct {
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
	task  func()
}

// killed is the panic that unwinds a suspended worker when its operator dies.
type killed struct{}

// workers are the coroutines of one operator, or of all runners. They are reused, since growing a new stack is slow.
type workers struct {
	all, idle []*worker
	current   *worker
}

// spawn runs a task until it ends or is first suspended.
func (ws *workers) spawn(task func()) {
	if len(ws.idle) == 0 {
		ws.addWorker()
	}
	w := ws.idle[len(ws.idle)-1]
	w.task, ws.idle = task, ws.idle[:len(ws.idle)-1]
	ws.resume(w)
}

func (ws *workers) addWorker() {
	w := &worker{}
	w.next, w.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(withStack(cause))
			}
		}()
		for w.yield = yield; ; {
			w.task()
			if ws.idle = append(ws.idle, w); !yield(struct{}{}) {
				return
			}
		}
	})
	ws.all, ws.idle = append(ws.all, w), append(ws.idle, w)
}

func (ws *workers) resume(w *worker) {
	ws.current = w
	w.next()
}

// suspend stops the running task until the function that it hands to later is called.
func (ws *workers) suspend(later func(resume func())) {
	w := ws.current
	later(func() { ws.resume(w) })
	if !w.yield(struct{}{}) {
		panic(killed{})
	}
}

func (ws *workers) killAll() {
	for _, w := range ws.all {
		w.stop()
	}
}
