// Package planetest gives a test an API server with Millrace's CRDs, but no nodes and no operator. Call [Start].
// A control plane costs seconds of CPU time, so a package should start only one and share it between subtests.
package planetest

import (
	"testing"

	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
)

// Start runs a control plane until the test ends.
func Start(t testing.TB) *controlplane.Plane {
	t.Helper()
	plane, err := controlplane.Start(t.Context(), func(message string) { t.Log(message) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := plane.Stop(); err != nil {
			t.Error(err)
		}
	})
	return plane
}
