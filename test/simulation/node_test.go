package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// node is a machine and its kubelet.
type node struct {
	world *world
	name  string
	// cut is true while nothing reaches it, and ready is what the API thinks.
	cut, ready bool
	store      *store
	storePod   types.UID
	// staleRunner is true if it has an earlier version's image under the runner's tag.
	staleRunner bool
}

type pod struct {
	link
	runner
	world *world
	job   *job
	uid   types.UID
	hire  scheduler.PodRequest
	shun  []string
	image uint64

	started, deleted, refused bool
}

func (w *world) createPod(j *job, serves []string, hire scheduler.PodRequest, shun []string) coordinator.Pod {
	name := fmt.Sprintf("%s-pod%06d", j.name.Name, w.next())
	p := &pod{world: w, job: j, uid: types.UID(name), hire: hire, shun: shun}
	object := coordinator.Pod{UID: p.uid, Name: name, Kinds: serves, Tier: hire.Tier}
	w.note("pod %s is created: %v", name, hire)
	w.pods, w.api.pods[j.number] = append(w.pods, p), append(slices.Clip(w.api.pods[j.number]), podObject{Pod: object})
	w.announce(podKind, j.number)
	w.after(w.between(5*ms, 20*ms), w.placePods)
	return object
}

// placePods is the cluster's scheduler.
func (w *world) placePods() {
	w.whenAPIIsUp(func() {
		for _, p := range w.pods {
			if p.node != nil {
				continue
			}
			if p.node = w.bestNode(p); p.node != nil {
				w.editPod(p, func(o *podObject) { o.Node, o.unschedulable = p.node.name, false })
				w.after(w.between(100*ms, 600*ms), func() { p.node.whenInTouch(p.start) })
			} else if !p.refused {
				p.refused = true
				w.editPod(p, func(o *podObject) { o.unschedulable = true })
			}
		}
	})
}

func (w *world) bestNode(p *pod) (best *node) {
	least := 0
	for _, n := range w.nodes {
		cost := 0
		for _, other := range w.pods {
			if other.node == n {
				cost++
			}
		}
		if !n.ready || cost >= w.podsPerNode {
			continue
		}
		if slices.Contains(p.shun, n.name) {
			cost += 100
		} else if p.hire.PreferNode == n.name {
			cost -= 10
		}
		if best == nil || cost < least {
			best, least = n, cost
		}
	}
	return best
}

// whenInTouch is for what takes both the kubelet and the API.
func (n *node) whenInTouch(do func()) {
	if n.cut || n.world.api.down {
		n.world.after(time.Second, func() { n.whenInTouch(do) })
	} else {
		do()
	}
}

func (p *pod) start() {
	if p.deleted || p.ended {
		return
	}
	p.started, p.image, p.works = true, p.world.image, map[string]*wire.Work{}
	if !p.node.staleRunner {
		p.revision = wire.Revision
	}
	p.dial(p, nil)
	p.world.every(wire.HeartbeatInterval, p.beat)
	p.world.after(p.world.between(ms, 800*ms), func() {
		p.node.whenInTouch(func() {
			p.world.editPod(p, func(o *podObject) { o.Acknowledged, o.Started, o.ImageID = true, true, fmt.Sprint("sha256:", p.image) })
		})
	})
}

// die ends a pod's processes at once. Its kubelet says why a little later.
func (p *pod) die(why *wire.Failure) {
	if p.ended {
		return
	}
	p.running = nil
	p.end()
	p.world.after(p.world.between(10*ms, 1500*ms), func() {
		p.node.whenInTouch(func() { p.world.editPod(p, func(o *podObject) { o.End = cmp.Or(o.End, why) }) })
	})
}

func (w *world) deletePod(uid types.UID) error {
	at := slices.IndexFunc(w.pods, func(p *pod) bool { return p.uid == uid })
	if at < 0 || w.pods[at].deleted {
		return nil
	}
	p := w.pods[at]
	w.note("pod %s is deleted", uid)
	if p.deleted = true; p.node == nil {
		p.remove()
		return nil
	}
	w.editPod(p, func(o *podObject) { o.deletedAt, o.End = w.clock, cmp.Or(o.End, interruption("the pod was deleted")) })
	w.after(w.between(ms, 50*ms), func() {
		p.node.whenInTouch(func() {
			for len(p.running) > 0 {
				p.finish(p.running[0], &wire.Result{Failure: interruption("the pod is stopping")})
			}
			p.stopping = true
			w.after(w.between(5*ms, 300*ms), func() { p.node.whenInTouch(p.remove) })
		})
	})
	return nil
}

func (p *pod) remove() {
	w, n := p.world, p.job.number
	p.running = nil
	p.end()
	w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
	w.api.pods[n] = slices.DeleteFunc(slices.Clone(w.api.pods[n]), func(o podObject) bool { return o.UID == p.uid })
	w.announce(podKind, n)
	w.placePods()
}

// linkPatience is how long a link's heartbeats can go unacknowledged before its kernel breaks it.
const linkPatience = 6 * time.Second

// partition cuts the node off. The API marks it not ready if that lasts.
func (n *node) partition(span time.Duration) {
	w := n.world
	if n.cut {
		return
	}
	w.note("FAULT node %s is cut off for %s", n.name, span)
	n.cut = true
	if notice := w.between(4*time.Second, 30*time.Second); notice < span {
		w.after(notice, func() { n.setReady(false) })
	}
	w.after(span, func() {
		w.note("node %s is back", n.name)
		n.cut = false
		n.setReady(true)
		for _, s := range w.streams() {
			if s.node == n && (span > linkPatience || w.chance(0.5)) {
				s.snap()
			} else {
				s.thaw()
			}
		}
		w.placePods()
	})
}

func (n *node) setReady(ready bool) {
	if n.ready != ready {
		n.ready = ready
		n.world.publishCluster()
	}
}

// losePower ends all that runs on the node, without a word.
func (n *node) losePower(span time.Duration, keepsDisk bool) {
	n.partition(span)
	for _, p := range n.world.pods {
		if p.node == n && p.started {
			p.die(interruption("the node restarted"))
		}
	}
	n.restartStore(keepsDisk)
}

func interruption(message string) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_INTERRUPTED, Reason: wire.ReasonInterrupted, Message: message}
}
