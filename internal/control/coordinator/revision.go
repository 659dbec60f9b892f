package coordinator

import (
	"fmt"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonWrongRunner is why a Job waits or fails when its new pods have the runner of another version.
const ReasonWrongRunner = "WrongRunner"

// mismatched is true if the runner speaks another revision of the protocol, and so could misread an order. It gets
// no new task. Its results count, since an operator of its own revision launched them.
func (p *taskPod) mismatched() bool { return p.everConnected && p.revision != wire.Revision }

// replaceIfMismatched retires a pod whose runner is of another revision.
func (c *Coordinator) replaceIfMismatched(p *taskPod) {
	j := p.job
	switch {
	case !p.mismatched() || p.retired:
	case p.inherited: // The pod dates from before an upgrade, so its node is not at fault.
		c.retire(p)
	case j.failedStarts >= maxFailedStarts && j.hasWorkingPod(p.Kinds):
		// Only some nodes have a stale image. The pod stays, idle, since its replacements could be stale too, for ever.
	default:
		c.retireAndAvoidNode(p)
		j.noteFailedStart(c.now, p, v1alpha1.Cause{Reason: ReasonWrongRunner, Message: fmt.Sprintf(
			"pod %s on node %s has a runner of protocol revision %d, and the operator needs %d: the node has another version's "+
				"image under the name in --runner-image; install Millrace under a new tag or by digest, or set --runner-pull-policy=Always",
			p.Name, p.Node, p.revision, wire.Revision)}, true)
	}
}
