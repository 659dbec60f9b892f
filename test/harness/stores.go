package harness

import (
	"slices"
	"strings"

	"github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// WipeStores restarts a local cluster's stores with empty disks. It starts none until all are wiped,
// or a rebuilt block could land on a store that is about to be wiped.
func (ns *Namespace) WipeStores(nodes ...string) {
	ns.t.Helper()
	for _, node := range nodes {
		ns.Must(ns.Local.WipeStore(node))
	}
	for _, node := range nodes {
		ns.Local.StartStore(node)
	}
}

// RenewStores wipes stores and waits until the operator knows the new stores. Without it, the operator
// might still be avoiding a store that an earlier test broke.
func (ns *Namespace) RenewStores(nodes ...string) {
	ns.t.Helper()
	ns.WipeStores(nodes...)
	for _, node := range nodes {
		ns.Eventually(func() (*wire.Store, error) { return ns.Local.Store(ns.t.Context(), node) }).ShouldNot(gomega.BeNil())
	}
}

// Holders returns the nodes of a local cluster whose stores have files of a scope.
func (ns *Namespace) Holders(scope string) []string {
	return slices.DeleteFunc(ns.Local.Nodes(), func(node string) bool {
		return !slices.ContainsFunc(Tree(ns.Local.StoreDir(node)), func(path string) bool { return strings.Contains(path, scope) })
	})
}
