package faults

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestEventsOutliveTheOperatorAndAStore(t *testing.T) {
	ns := harness.Exclusive(t)
	job := ns.Start(`steps: [{name: a, count: 5}]`).Succeeds().Get()
	operator := ns.Operator()
	history := func() (all []events.Event, err error) {
		err = operator.Events(job, func(string) {})(t.Context(), func(event events.Event) error {
			all = append(all, event)
			return nil
		})
		return all, err
	}
	ns.Eventually(history).Should(ContainElement(HaveField("Type", events.TaskSetEnded)))
	before, err := history()
	ns.Must(err)

	ns.Local.KillOperator()
	ns.Must(ns.Local.WipeStore("node1"))
	ns.Local.StartStore("node1")
	ns.Local.StartOperator()
	ns.Eventually(history).Should(Equal(before))
}
