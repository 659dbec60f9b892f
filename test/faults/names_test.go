package faults

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAnAttemptThatIsLostWithItsPodNamesItsInput(t *testing.T) {
	f := shared(t)
	const input = "pvc://data/in/huge.txt"
	f.Put("in/huge.txt", "text\n")
	job := f.start("job", `
retry: {maxAttempts: 1}
steps: [{name: work, read: {paths: ["pvc://data/in/*"]}, script: $GATE}]`, "work")
	f.Must(f.Local.EndPod(f.Key(f.awaitRun("work", 1).Name), local.OOMKilled))
	job.Fails(wire.ReasonOutOfMemory, "task 0, input "+input)
	f.Eventually(f.Events).Should(ContainElement(ContainSubstring("ran out of memory; it was running step work, task 0, input " + input)))

	streams, _, stdout, _ := genericiooptions.NewTestIOStreams()
	f.Expect(cli.Run(t.Context(), []string{"millrace", "logs", "job", "--failed", "--kubeconfig", f.Kubeconfig, "-n", f.Name}, streams)).To(BeZero())
	f.Expect(stdout.String()).To(MatchRegexp(`^\[work/0\] millrace: attempt 1: pod \S+ ran out of memory; its input is ` + input + "\n$"))
}
