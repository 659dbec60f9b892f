package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAGroupComesFirstInTheNameOfItsInput(t *testing.T) {
	g := NewWithT(t)
	work := &wire.Work{Read: &wire.Read{GroupBy: `([^/]+)_R[12]$`}}
	name := identifySplit(work, 0, formats.Entry{Names: []string{"pvc://d/liver_R1", "pvc://d/liver_R2"}}).Name
	g.Expect(name).To(Equal("liver\npvc://d/liver_R1\npvc://d/liver_R2"))
	g.Expect(wire.ShortInput(name)).To(Equal("liver (pvc://d/liver_R1 and 1 more file)"))
}

func TestTheListOfFailedTasksQuotesOnlyWhatALineOfJSONTextCannotHold(t *testing.T) {
	for item, want := range map[string]string{"a\tb": "a\tb", `"a\tb"`: `"a\tb"`, "a\nb": `"a\nb"`, "a\xff": `"a\xff"`, "": ""} {
		NewWithT(t).Expect(wire.NameInput(item).PlainName()).To(Equal(want))
	}
}

func TestNoFusedStepIsSingledOutForWantOfMemory(t *testing.T) {
	g := NewWithT(t)
	steps := []*wire.Step{{Name: "a", Script: "x"}, {Name: "b", Script: "y"}}
	message := func(class wire.Failure_Class, steps []*wire.Step) string {
		return nameSuspects(&wire.Failure{Class: class, Message: "killed"}, steps).GetMessage()
	}
	g.Expect(message(wire.Failure_CLASS_OUT_OF_MEMORY, steps)).To(Equal("killed; any of the steps a,b may have taken the memory"))
	g.Expect(message(wire.Failure_CLASS_OUT_OF_MEMORY, steps[:1])).To(Equal("killed"))
	g.Expect(message(wire.Failure_CLASS_FAILED, steps)).To(Equal("killed"))
}
