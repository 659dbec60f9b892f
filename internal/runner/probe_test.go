package runner

import (
	"os"
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// probe runs a Probe, and returns what the operator would tell the stage's other tasks.
func (p *pod) probe(read *wire.Read, where *wire.Configuration) *wire.Probe {
	found := p.succeed(p.define(&wire.Work{Kind: wire.Kind_KIND_PROBE, Read: read, Configuration: where}), &wire.Task{})
	return &wire.Probe{
		Image: "tools@sha256:1", Fingerprint: found.GetFingerprint(),
		Content: found.GetContent(), Touched: found.GetTouched(), Configuration: found.GetConfiguration(),
	}
}

func TestTaskStoresNothingUnlessItsPodIsAsProbed(t *testing.T) {
	p := newPod(t)
	p.write("rates/rate", "1")
	where := &wire.Configuration{Mounts: []*wire.Configuration_Mount{{Path: p.path("rates")}}}
	probed := p.probe(nil, where)
	work := func(text string) *wire.Work {
		return p.define(&wire.Work{
			Steps: script("kept", text), Configuration: where, Probed: probed,
			Layouts: []*wire.Shuffle{{}}, Output: &wire.Dataset{Scope: jobUID, Inputs: 1000},
		})
	}
	refused := func(text, image, why string) {
		failure := p.fail(work(text), &wire.Task{Image: image})
		p.Expect(failure.GetReason()).To(Equal(wire.ReasonNotAsProbed))
		p.Expect(failure.GetMessage()).To(ContainSubstring(why))
	}
	refused("echo wrong", "tools@sha256:2", "has the image tools@sha256:2")
	refused("echo wrong; printf 2 >$DIR/rates/rate", probed.GetImage(), "a ConfigMap or Secret")
	refused("echo wrong", probed.GetImage(), "a ConfigMap or Secret")

	// A store answers with the first block that it got for a task.
	p.write("rates/rate", "1")
	p.Expect(p.succeed(work("echo ok"), &wire.Task{Image: "mirror/tools@sha256:1"}).GetBlock().GetBytes()).To(BeEquivalentTo(3))
}

func TestInputIsHeldToWhatWasProbed(t *testing.T) {
	p := newPod(t)
	p.write("in/a", "old\n")
	read := &wire.Read{Paths: []string{"pvc://data/in"}}
	probed := p.probe(read, nil)
	reason := func(kind wire.Kind) string {
		p.launch(p.define(&wire.Work{Kind: kind, Read: read, Probed: probed}), &wire.Task{})
		return p.result().GetFailure().GetReason()
	}
	// Change times are coarse, so this repeats until the file's has changed.
	change := func(text string) {
		touched := p.probe(read, nil).GetTouched()
		p.Eventually(func() uint64 {
			command := exec.Command("sh", "-ec", text)
			command.Dir = p.dir
			p.Expect(command.Run()).To(Succeed())
			return p.probe(read, nil).GetTouched()
		}).ShouldNot(Equal(touched))
	}

	change("chmod g+w in/a")
	p.Expect(reason(wire.Kind_KIND_SURVEY)).To(BeEmpty())
	p.Expect(reason(wire.Kind_KIND_PROBE)).To(BeEmpty())

	change("echo new >b; touch -r in/a b; cp -p b in/a")
	p.Expect(p.probe(read, nil).GetFingerprint()).To(Equal(probed.GetFingerprint()))
	p.Expect(reason(wire.Kind_KIND_PROBE)).To(Equal(wire.ReasonNotAsProbed))

	p.write("in/c", "more\n")
	p.Expect(reason(wire.Kind_KIND_SURVEY)).To(Equal(wire.ReasonNotAsProbed))
	p.Expect(os.RemoveAll(p.path("in"))).To(Succeed())
	p.Expect(reason(wire.Kind_KIND_PROBE)).To(BeEmpty(), "input may go once it has been read")
}
