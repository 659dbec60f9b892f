package pipeline

import (
	"cmp"
	"os"
	"time"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

// A command that reads ahead takes a knock at once, while it may still be busy with the last task and about to answer it
// again. In `jq | while read` a filter does that, and the command is ready only once the loop, too, waits for input.
// Where a thread does it, nothing shows. The sign of such a late answer is then that the task has no output.

const (
	// filterPatience is how long the processes behind a filter may take to wait for input.
	filterPatience = 3 * time.Second
	// rescanInterval is how often they are looked for afresh meanwhile, which costs far more than a look at known ones.
	rescanInterval = 20 * time.Millisecond
	// idlePatience is how long a command that has left an empty folder may take to show that it is idle.
	idlePatience = time.Second
)

// filters is what is known of the pipes inside a resident command.
type filters struct {
	readers process.Readers
	// seenWaiting is true once the readers have been seen to wait, which shows that the runner can tell.
	seenWaiting bool
	// ignored is true if the command has no filter, or its readers wait in a way that does not show.
	ignored bool
}

func (r *Resident) scanFilters() {
	r.filters.readers = r.proc.ReadersBehind(r.tasks.ID(process.ReadEnd))
}

// awaitFiltered follows a knock that has been taken. It returns once the command is ready, or has said something.
func (r *Resident) awaitFiltered(w *wait) error {
	f := &r.filters
	if f.ignored {
		return nil
	}
	if r.served <= 1 { // Until its first answer, the pipeline may still be starting.
		r.scanFilters()
	}
	if !r.loaded { // There is no earlier task to answer.
		f.seenWaiting = f.readers.Waiting()
		return nil
	}
	began := time.Now()
	for scanned := began; !f.readers.Waiting(); r.listen(shortPoll, false) {
		late := time.Since(began) > filterPatience
		switch err := w.trouble(); {
		case err != nil || len(r.said) > 0:
			return err
		case !f.seenWaiting && (late || len(f.readers) == 0):
			f.ignored = true
			return nil
		case late:
			return r.protocolFailure("the command's pipeline was not waiting for the next task after %s", filterPatience)
		case time.Since(scanned) > rescanInterval:
			r.scanFilters()
			scanned = time.Now()
		}
	}
	f.seenWaiting = true
	return nil
}

// confirmEmpty follows an `ok` with an empty folder, which may have been meant for the last task. Unless the command
// is seen to be idle, it is asked to end: if it has the task still to do, that then shows. The error is then ErrUnfit.
func (r *Resident) confirmEmpty(w *wait, folder string) error {
	if r.filters.seenWaiting {
		return nil
	}
	readers := r.proc.SingleThreadedReaders(r.tasks.ID(process.ReadEnd))
	for began := time.Now(); len(readers) > 0 && w.ctx.Err() == nil && time.Since(began) < idlePatience; r.listen(shortPoll, false) {
		if readers.Waiting() {
			r.listen(0, false)
			return nil
		}
	}
	r.Note("the command answered `ok` with an empty folder; it is replaced, to make sure that the answer was for this task")
	r.askToEnd()
	finished := r.exited() && r.proc.Wait() == 0
	if r.stop(); finished && len(r.said) == 0 && IsEmptyFolder(folder) {
		return nil
	}
	r.Note("the command did not simply end, so the task is handed to a new one")
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	return cmp.Or(os.Mkdir(folder, 0o777), ErrUnfit)
}

// IsEmptyFolder reports whether path is a folder with nothing in it.
func IsEmptyFolder(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}
