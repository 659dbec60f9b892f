package coordinator

import (
	"fmt"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonWrongRunner is that of a job whose new pods come with the runner of another version.
const ReasonWrongRunner = "WrongRunner"

// mismatched is true of a runner that would not do a task as this operator means it. Its results
// count, since an operator of its own revision ordered them, but it gets no new task.
func (r *runner) mismatched() bool { return r.met && r.revision != wire.Revision }

// replaceIfMismatched has such a runner replaced once it has finished what it runs.
func (d *Coordinator) replaceIfMismatched(r *runner) {
	j := r.job
	switch {
	case !r.mismatched() || r.retired:
	case r.inherited: // That is what an upgrade leaves.
		d.retire(r)
	case j.falseStarts >= maxFalseStarts && j.hasWorkingPod(r.Kinds):
		// Only some nodes have a stale image. The pod stays, idle, or others would take its place without end.
	default:
		d.retireAndShun(r)
		j.falseStart(d.now, r, v1alpha1.Cause{Reason: ReasonWrongRunner, Message: fmt.Sprintf(
			"pod %s on node %s has a runner of protocol revision %d, and the operator needs %d: the node has another version's "+
				"image under the name in --runner-image; install Millrace under a new tag or by digest, or set --runner-pull-policy=Always",
			r.Name, r.Node, r.revision, wire.Revision)}, true)
	}
}
