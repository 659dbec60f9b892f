//go:build !e2e

package behaviour

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestWhatOnlyTheAPIServerRefusesHasItsLine(t *testing.T) {
	m := newMachine(t)
	manifest := harness.Manifest("j", "steps: [{name: a, count: 1}]")
	var stderr strings.Builder
	cmd := m.millrace("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: My_Account\n---\n"+manifest, "run", "--local", "-")
	cmd.Stderr = &stderr
	m.Expect(cmd.Run()).NotTo(Succeed())
	m.Expect(cmd.ProcessState.ExitCode()).To(Equal(cli.ExitInvalid))
	m.Expect(stderr.String()).To(And(ContainSubstring("stdin:4: metadata.name: "), ContainSubstring("lower case letters"), Not(ContainSubstring("regex"))))
}
