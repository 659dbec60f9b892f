package pipeline

import (
	"time"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

// In `jq | while read`, the filter takes a knock at once, while the loop behind it may still be busy with the last task
// and about to answer it again. Such a command is ready only once the loop, too, waits for input.

const (
	// filterPatience is how long the processes behind a filter may take to wait for input.
	filterPatience = 3 * time.Second
	// rescanInterval is how often they are looked for afresh meanwhile, which costs far more than a look at known ones.
	rescanInterval = 20 * time.Millisecond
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
	if !f.seenWaiting {
		r.scanFilters()
	}
	if !r.loaded { // There is no earlier task to answer, and the pipeline may still be starting.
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
