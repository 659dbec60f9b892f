package runner

import (
	"sync/atomic"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// inputName is the name of an attempt's input, on its way to the operator. It goes with the next heartbeat, because
// an attempt that hangs, or is lost with its pod, has no result.
type inputName struct {
	text atomic.Pointer[string]
	// sent is true once the present stream has had the text. The session's lock guards it.
	sent bool
	// hurry has a heartbeat sent at once. It is nil unless the attempt is watched.
	hurry func()
}

func (n *inputName) set(text string) {
	if text == "" {
		return
	}
	if old := n.text.Swap(&text); n.hurry != nil && old == nil {
		n.hurry()
	}
}

func (n *inputName) get() string {
	if text := n.text.Load(); text != nil {
		return *text
	}
	return ""
}

// unsent returns the name, unless the stream has had it already.
func (n *inputName) unsent(newStream bool) string {
	if n.sent && !newStream {
		return ""
	}
	text := n.get()
	n.sent = text != ""
	return text
}

// nameEarly names the input if that takes no fetch, so that even a failure to fetch it is named.
func (a *attempt) nameEarly() {
	switch how := a.work.GetShuffle(); {
	case a.task.Item != nil:
		a.name.set(wire.NameInput(a.task.GetItem()).Name)
	case how != nil && how.GetBy() != wire.Shuffle_BY_EACH:
		a.name.set(partitionName(a.task.GetIndex()))
	}
}

// watch makes a watched attempt report what it learns of its input at once, since its pod may not last until the
// next heartbeat.
func (s *session) watch(a *attempt) {
	if !a.task.GetWatched() {
		return
	}
	a.name.hurry = s.beatNow
	a.blocks.Keys.Grown = a.name.hurry
}
