package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// rollCall is how long a new leader waits for the other stores, once one has got through, before
	// it calls any block lost.
	rollCall = 10 * time.Second
	// inventoryPatience is how long a store may take over each part of its inventory.
	inventoryPatience = 20 * time.Second
	// successorPatience is how long the blocks of a store whose pod is gone may yet turn up in the node's
	// next store. Without it, a roll-out would spend one of a stage's attempts on each node.
	successorPatience = 30 * time.Second
	// suspectFor is how long new pods keep off the node of a store that went silent.
	suspectFor = 2 * time.Minute
	// passOverFor is how long a store that refused a block, or served a bad one, is the last choice.
	passOverFor = 30 * time.Second
	// maxBareHellos is how many streams in a row a store may break off before its inventory is in, as
	// one does that cannot read its disk. After that it counts as silent.
	maxBareHellos = 5
)

// Cluster is what the API says of nodes and store pods.
type Cluster struct {
	Nodes []Node
	// StorePods gives the node of each store pod that has not ended.
	StorePods map[types.UID]StorePod
}

// Node is one node.
type Node struct {
	Name, Zone string
	Ready      bool
}

// StorePod is one store's pod.
type StorePod struct {
	Node    string
	Running bool
}

// StoreUse is what one store holds.
type StoreUse struct {
	*wire.Store
	*wire.StoreHeartbeat
}

type cluster struct {
	stores map[tracker.StoreID]*store
	// usable are the stores that take blocks, by node.
	usable    map[string]*store
	storePods map[types.UID]StorePod
	zones     map[string]string
	unready   map[string]bool
	// suspects are the nodes whose store is silent, and when that was last seen.
	suspects map[string]time.Time
	// vacated are the nodes whose store pod is gone and has no successor yet, and since when.
	vacated map[string]time.Time
	losses  map[tracker.Dataset]string
	// reached is true once any store has got through, and called once the roll call is over.
	reached, called bool
	// settled is Settled as of the last tick.
	settled bool
}

type store struct {
	*wire.Store
	pod   types.UID
	heard time.Time
	// ready is true once its inventory is in. Until then, the inventory gathers here.
	ready, connected bool
	inventory        []*wire.Inventory
	use              *wire.StoreHeartbeat
	failedAt         time.Time
	// bareHellos counts its hellos since its last heartbeat.
	bareHellos int
}

func (s *store) stuck() bool { return s.bareHellos > maxBareHellos }

func (s *store) hear(now time.Time) {
	if !s.stuck() {
		s.heard = now
	}
}

func (s *store) id() tracker.StoreID { return tracker.StoreID(s.GetId()) }

func newCluster() cluster {
	return cluster{
		stores: map[tracker.StoreID]*store{}, losses: map[tracker.Dataset]string{},
		suspects: map[string]time.Time{}, vacated: map[string]time.Time{},
	}
}

// SyncCluster takes all the nodes and store pods.
func (d *Coordinator) SyncCluster(view Cluster) {
	d.storePods, d.zones, d.unready = view.StorePods, map[string]string{}, map[string]bool{}
	for _, node := range view.Nodes {
		d.zones[node.Name], d.unready[node.Name] = node.Zone, !node.Ready
	}
	d.scheduler.SetNodeCount(len(view.Nodes))
	for _, s := range inOrder(d.stores) {
		if _, alive := d.storePods[s.pod]; !alive && s.pod != "" {
			if unready, exists := d.unready[s.GetNode()]; exists && !unready {
				d.vacated[s.GetNode()] = d.now
			}
			d.loseStore(s, "its pod is gone")
		}
	}
}

// ExpectsStore says why a pod's hello as a store would be refused, whatever was in it.
func (d *Coordinator) ExpectsStore(pod types.UID) error {
	if _, known := d.storePods[pod]; !known {
		return ErrUnknownPod
	}
	return nil
}

// StoreHello starts a store's stream, in place of any earlier one.
func (d *Coordinator) StoreHello(pod types.UID, hello *wire.StoreHello) error {
	storePod, known := d.storePods[pod]
	id := tracker.StoreID(hello.GetId())
	s := d.stores[id]
	switch {
	case hello.GetEpoch() > d.Epoch:
		return ErrStaleEpoch
	case !known || (s != nil && s.pod != "" && s.pod != pod):
		return ErrUnknownPod
	case s == nil:
		s = &store{}
		d.stores[id] = s
	}
	if !d.reached { // Until now, the Service may not have led here.
		d.reached = true
		d.Outage()
	}
	s.Store = &wire.Store{Id: hello.GetId(), Address: hello.GetAddress(), Node: storePod.Node}
	s.pod, s.connected, s.inventory = pod, true, nil
	delete(d.vacated, storePod.Node)
	s.bareHellos++
	s.hear(d.now)
	for _, earlier := range inOrder(d.stores) {
		if earlier.pod == pod && earlier != s {
			d.loseStore(earlier, "it restarted without them")
		}
	}
	return nil
}

// StoreReport takes any later message of a store's present stream.
func (d *Coordinator) StoreReport(id tracker.StoreID, report *wire.StoreReport) {
	s := d.stores[id]
	if s == nil {
		return
	}
	if report.GetHeartbeat() != nil {
		s.bareHellos = 0
	}
	s.hear(d.now)
	switch {
	case report.GetInventory() != nil:
		s.inventory = append(s.inventory, report.GetInventory())
	case report.GetDropped() != nil:
		if dropped, err := indexes.Unmarshal(report.GetDropped().GetIndexes()); err == nil {
			d.loseBlocks(s, tracker.FromWire(report.GetDropped().GetDataset()), dropped, d.blocks.Version(), "the store on node "+s.GetNode()+" dropped it, as damaged or to make room")
		}
	case report.GetHeartbeat() != nil:
		s.use = report.GetHeartbeat()
		delete(d.suspects, s.GetNode())
		if !s.ready || len(s.inventory) > 0 {
			d.takeInventory(s)
		}
	}
}

// StoreGone says that a store's present stream has ended.
func (d *Coordinator) StoreGone(id tracker.StoreID) {
	if s := d.stores[id]; s != nil {
		s.connected = false
		d.reconsider()
	}
}

// Settled is false while a block that is not known of may yet turn up.
func (d *Coordinator) Settled() bool {
	for _, s := range d.stores {
		if !s.ready && !s.stuck() {
			return false
		}
	}
	return d.called && len(d.vacated) == 0
}

// StoreUses lists the stores that are connected.
func (d *Coordinator) StoreUses() (uses []StoreUse) {
	for _, s := range inOrder(d.stores) {
		if s.ready && s.connected {
			uses = append(uses, StoreUse{s.Store, s.use})
		}
	}
	return uses
}

// expectStore reports whether blocks on this store can be counted on. Just after a change of
// leader, a runner may name a store that has yet to call.
func (d *Coordinator) expectStore(id tracker.StoreID) bool {
	if d.stores[id] == nil && !d.called && id != "" {
		d.stores[id] = &store{Store: &wire.Store{Id: string(id)}, heard: d.now}
	}
	return d.stores[id] != nil
}

func (d *Coordinator) watchStores() {
	d.callRoll()
	for _, s := range inOrder(d.stores) {
		silence := d.silence(s.heard)
		if silence >= suspectAfter && s.ready {
			d.suspects[s.GetNode()] = d.now
		}
		switch {
		case s.pod == "" && d.called, s.pod != "" && !s.ready && silence >= inventoryPatience:
			d.loseStore(s, "it never reported to this leader")
		case silence > d.HeartbeatTimeout && s.ready:
			d.loseStore(s, fmt.Sprintf("it was silent for %s", d.HeartbeatTimeout))
		case silence >= suspectAfter && d.down(s.GetNode()):
			d.loseStore(s, "it is silent, and its node is not ready")
		case silence >= speculateAfter && s.ready && d.speculatesOn(s):
			d.loseStore(s, fmt.Sprintf("it was silent for %s, which a job with speculation does not wait out", speculateAfter))
		}
	}
	maps.DeleteFunc(d.suspects, func(_ string, seen time.Time) bool { return d.now.Sub(seen) > suspectFor })
	maps.DeleteFunc(d.vacated, func(_ string, since time.Time) bool { return d.now.Sub(since) > successorPatience })
	d.findUsable()
	if settled := d.Settled(); settled != d.settled {
		d.settled = settled
		d.wakeStages()
	}
}

func (d *Coordinator) callRoll() {
	if d.called || d.storePods == nil {
		return
	}
	absent := maps.Clone(d.storePods)
	for _, s := range d.stores {
		if s.ready {
			delete(absent, s.pod)
		}
	}
	maps.DeleteFunc(absent, func(_ types.UID, pod StorePod) bool { return !pod.Running })
	if d.called = len(absent) == 0 || (d.reached && d.now.Sub(d.listeningSince) >= rollCall); d.called {
		for _, pod := range absent {
			d.suspects[pod.Node] = d.now
		}
	}
}

// down does not trust the API at first: after an outage of its own, it calls every node not ready.
func (d *Coordinator) down(node string) bool {
	return d.unready[node] && d.called && d.now.Sub(d.listeningSince) >= rollCall
}

func (d *Coordinator) speculatesOn(s *store) bool {
	return slices.ContainsFunc(d.blocks.On(s.id()), func(dataset tracker.Dataset) bool {
		j := d.jobs[types.UID(dataset.Scope)]
		return j != nil && j.Spec.Speculation != nil
	})
}

func (d *Coordinator) findUsable() {
	d.usable = map[string]*store{}
	for _, s := range inOrder(d.stores) {
		if s.ready && s.connected && d.silence(s.heard) < quietAfter {
			d.usable[s.GetNode()] = s
		}
	}
}

func (d *Coordinator) anyStore() bool { return len(d.usable) > 0 }

// storeFor picks a task's own node's store, or else the one with the most room.
func (d *Coordinator) storeFor(j *job, node string) *wire.Store {
	if own := d.usable[node]; own != nil && d.lastFailure(j, own) == 0 {
		return own.Store
	}
	if !d.anyStore() {
		return nil
	}
	room := func(s *store) int64 { return s.use.GetQuotaBytes() - s.use.GetUsedBytes() }
	return slices.MinFunc(inOrder(d.usable), func(a, b *store) int {
		return cmp.Or(cmp.Compare(d.lastFailure(j, a), d.lastFailure(j, b)), cmp.Compare(room(b), room(a)))
	}).Store
}

func (d *Coordinator) order(id tracker.StoreID, order *wire.StoreOrder) {
	if s := d.stores[id]; s != nil && s.connected {
		order.Epoch = d.Epoch
		d.out.ToStores = append(d.out.ToStores, StoreOrder{Store: id, Order: order})
	}
}
