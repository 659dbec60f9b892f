package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// startKeeper keeps 64 MB, which is more than connections buffer, yet takes little room in the stores.
func (f fixture) startKeeper() (job *harness.Job, want string) {
	f.t.Helper()
	f.RenewStores(f.Local.Nodes()...)
	const script = `for i in $(seq 8); do echo $MILLRACE_INDEX $i; head -c 1000000 /dev/zero; done`
	job = f.start("job", "parallelism: 3\nsteps: [{name: a, count: 8, keepOutput: true, script: '"+script+"'}]").Succeeds()
	return job, f.Shell("for MILLRACE_INDEX in $(seq 0 7); do " + script + "; done")
}

// interrupted is a buffer whose first write sets off a fault.
type interrupted struct {
	bytes.Buffer
	fault func()
	once  sync.Once
}

func (i *interrupted) Write(data []byte) (int, error) {
	i.once.Do(i.fault)
	return i.Buffer.Write(data)
}

func (f fixture) replaceLeader() {
	f.Local.KillOperator()
	f.Local.StartOperator()
}

func TestKeptOutputOutlivesTheLeaderAndRestartsOfStores(t *testing.T) {
	f := exclusive(t)
	job, want := f.startKeeper()
	got := &interrupted{fault: f.replaceLeader}
	f.Must(f.Operator().CopyOutput(t.Context(), got, job.Get(), "a"))
	f.Expect(got.String() == want).To(BeTrue(), "after a change of leader")

	for _, node := range f.Local.Nodes() {
		f.Local.KillStore(node)
		f.Local.StartStore(node)
	}
	f.Expect(job.KeptOutput("a") == want).To(BeTrue(), "after the stores' restart")
}

var isLostOutput = MatchError(HavePrefix("the output of step a is no longer in the stores"))

func TestKeptOutputThatIsLostDuringACopyIsAnError(t *testing.T) {
	f := exclusive(t)
	job, want := f.startKeeper()
	got := &interrupted{fault: func() {
		f.WipeStores(f.Local.Nodes()...)
		f.replaceLeader() // The old one may have fetched it all already.
	}}
	f.Expect(f.Operator().CopyOutput(t.Context(), got, job.Get(), "a")).To(isLostOutput)
	f.Expect(strings.HasPrefix(want, got.String())).To(BeTrue())
}

func TestDamagedKeptOutputIsAnError(t *testing.T) {
	f := exclusive(t)
	job, want := f.startKeeper()
	packs, err := filepath.Glob(filepath.Join(f.Local.StoreDir(f.Holders("blocks/" + string(job.UID))[0]), "blocks", string(job.UID), "*", "pack"))
	f.Must(err)
	content, err := os.ReadFile(packs[0])
	f.Must(err)
	content[100] ^= 1
	f.Must(os.WriteFile(packs[0], content, 0o600))

	var got bytes.Buffer
	f.Expect(f.Operator().CopyOutput(t.Context(), &got, job.Get(), "a")).To(isLostOutput)
	f.Expect(strings.HasPrefix(want, got.String())).To(BeTrue())
}

func TestKeptOutputThatIsLostBeforeTheJobEndsIsMadeAgain(t *testing.T) {
	f := exclusive(t)
	job := f.start("job", `
steps:
- {name: a, count: 3, script: echo $MILLRACE_INDEX, keepOutput: true}
- {name: pause, count: 1, after: [a], script: $GATE}`, "pause")
	f.awaitRun("pause", 1)
	f.WipeStores(f.Local.Nodes()...)
	job.AwaitLaunches("a", 4)
	f.open("pause")
	f.Same(job.Succeeds().KeptOutput("a"), "0\n1\n2\n")
}
