package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// node is a machine and its kubelet.
type node struct {
	world      *world
	name, zone string
	// cut is true while nothing reaches it, and ready is what the API thinks.
	cut, ready bool
	store      *store
	storePod   types.UID
	// cordoned is true while it takes no pods, and storePodDeleted while its store pod is terminating.
	cordoned, storePodDeleted bool
	// staleRunner is true if it has an earlier version's image under the runner's tag.
	staleRunner bool
	// staleProxy is true while the Service leads it to no leader.
	staleProxy bool
}

type pod struct {
	link
	runner
	world *world
	// job is its Job, or stands for its Stream.
	job   *job
	uid   types.UID
	tier  int
	image uint64
	// These are what the pod's node affinity asks for.
	preferNode string
	avoidNodes []string

	started, deleted, unschedulable bool
}

func (w *world) createPod(object *corev1.Pod) {
	object.Name = fmt.Sprintf("%spod%06d", object.GenerateName, w.next())
	object.UID, object.Status.Phase = types.UID(object.Name), corev1.PodPending
	p := &pod{world: w, job: w.byUID[types.UID(object.Labels[podspec.OwnerLabel(object)])], uid: object.UID}
	_, p.tier = podspec.Serves(object)
	if affinity := object.Spec.Affinity; affinity != nil {
		for _, term := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			for _, field := range term.Preference.MatchFields {
				if field.Operator == corev1.NodeSelectorOpIn {
					p.preferNode = field.Values[0]
				} else {
					p.avoidNodes = append(p.avoidNodes, field.Values...)
				}
			}
		}
	}
	w.note("pod %s is created: tier %d, near %q, not on %v", p.uid, p.tier, p.preferNode, p.avoidNodes)
	w.pods = append(w.pods, p)
	_ = insert(w, &w.api.pods[p.job.number], object) // Its name is new.
	w.after(w.between(5*ms, 20*ms), w.placePods)
}

// placePods is the cluster's scheduler.
func (w *world) placePods() {
	w.whenAPIIsUp(func() {
		for _, p := range w.pods {
			if p.node != nil {
				continue
			}
			if p.node = w.bestNode(p); p.node != nil {
				w.editPod(p, func(o *corev1.Pod) { o.Spec.NodeName, o.Status.Conditions = p.node.name, nil })
				w.after(w.between(100*ms, 600*ms), func() { p.node.whenInTouch(p.start) })
			} else if !p.unschedulable {
				p.unschedulable = true
				w.editPod(p, func(o *corev1.Pod) {
					o.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Too many pods"}}
				})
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
		if !n.ready || n.cordoned || cost >= w.podsPerNode {
			continue
		}
		if slices.Contains(p.avoidNodes, n.name) {
			cost += 100
		} else if p.preferNode == n.name {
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
	p.world.after(p.world.lateStatus+p.world.between(ms, 800*ms), func() {
		p.node.whenInTouch(func() {
			p.setStatus(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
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
	exit := &corev1.ContainerStateTerminated{ExitCode: 137, StartedAt: metav1.NewTime(p.world.now())}
	switch {
	case why.GetClass() == wire.Failure_CLASS_OUT_OF_MEMORY:
		exit.Reason = "OOMKilled"
	case why.GetReason() == podspec.ReasonKilled:
		exit.Reason = "Error"
		p.job.unexplainedKills++
	}
	p.world.after(p.world.between(10*ms, 1500*ms), func() {
		p.node.whenInTouch(func() { p.setStatus(corev1.PodFailed, corev1.ContainerState{Terminated: exit}) })
	})
}

// setStatus is the kubelet's report. A pod that has failed stays so.
func (p *pod) setStatus(phase corev1.PodPhase, state corev1.ContainerState) {
	p.world.editPod(p, func(o *corev1.Pod) {
		if o.Status.Phase != corev1.PodFailed {
			o.Status.Phase, o.Status.StartTime = phase, &o.CreationTimestamp
			o.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: v1alpha1.TaskContainer, State: state, ImageID: fmt.Sprint("sha256:", p.image)}}
		}
	})
}

func (w *world) deletePod(uid types.UID) {
	at := slices.IndexFunc(w.pods, func(p *pod) bool { return p.uid == uid })
	if at < 0 || w.pods[at].deleted {
		return
	}
	p := w.pods[at]
	w.note("pod %s is deleted", uid)
	if p.deleted = true; p.node == nil {
		p.remove()
		return
	}
	w.editPod(p, func(o *corev1.Pod) { o.DeletionTimestamp = new(metav1.NewTime(w.now().Add(wire.PodGrace))) })
	w.after(w.between(ms, 50*ms), func() {
		p.node.whenInTouch(func() {
			p.stopping = true
			for len(p.running) > 0 {
				p.finish(p.running[0], &wire.Result{Failure: interruption("the pod is stopping")})
			}
			w.after(w.between(5*ms, 300*ms), func() { p.node.whenInTouch(p.remove) })
		})
	})
}

func (p *pod) remove() {
	w, n := p.world, p.job.number
	p.running = nil
	p.end()
	w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
	remove(w, &w.api.pods[n], func(o *corev1.Pod) bool { return o.UID == p.uid })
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
	if notice := w.lateNotReady + w.between(4*time.Second, 30*time.Second); notice < span {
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
		n.publish()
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
