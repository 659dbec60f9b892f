package harness

import (
	"github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// WipeStores restarts a local cluster's stores with empty disks. It starts none until all are wiped,
// or a rebuilt block could land on one that is next.
func (ns *Namespace) WipeStores(nodes ...string) {
	ns.t.Helper()
	for _, node := range nodes {
		ns.Must(ns.Local.WipeStore(node))
	}
	for _, node := range nodes {
		ns.Local.StartStore(node)
	}
}

// RenewStores wipes stores and waits until the operator knows the new ones. It holds nothing against
// those, where a store that an earlier test broke would be passed over.
func (ns *Namespace) RenewStores(nodes ...string) {
	ns.t.Helper()
	ns.WipeStores(nodes...)
	for _, node := range nodes {
		ns.Eventually(func() (*wire.Store, error) { return ns.Local.Store(ns.t.Context(), node) }).ShouldNot(gomega.BeNil())
	}
}
