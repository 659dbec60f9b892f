package behaviour

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// checkSkewed also tries the remedy that the guide to slow jobs gives, which must not change the result.
func checkSkewed(_ *testing.T, ns *harness.Namespace, manifest string) {
	want := ns.Shell(`seq 0 9999 | awk '{ n[($1 % 10 < 6 ? "/home" : "/page" $1 % 1000) "\tvisitor" $1 % 499] += 4 }
		END { for (pair in n) print pair "\t" n[pair] }'`)
	skewed := ContainElement(And(HaveField("Type", v1alpha1.ConditionSkewed), HaveField("Message", ContainSubstring(`key "/home"`))))

	job := ns.Apply(manifest).Succeeds()
	ns.SameLines(ns.Output("visits"), want)
	ns.Expect(job.Stage("visits").Conditions).To(skewed)
	job.Delete()

	job = ns.Apply(strings.Replace(manifest, "key: [1],", "key: [1, 2],", 1)).Succeeds()
	ns.SameLines(ns.Output("visits"), want)
	ns.Expect(job.Stage("visits").Conditions).NotTo(skewed)
}

func checkQueued(t *testing.T, ns *harness.Namespace, manifest string) {
	ns.Apply(readExample(t, "busy")).AwaitLaunches("work", 1)
	job := ns.Apply(manifest)
	job.AwaitMessage("waiting for a slot in pool small")
	ns.Patch(&v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Name: "small"}}, `{"spec": {"maxSlots": 2}}`)
	ns.Same(job.Succeeds().Result("work"), "done\n")
}

func checkFlaky(_ *testing.T, ns *harness.Namespace, manifest string) {
	job := ns.Apply(manifest).Succeeds()
	ns.Same(job.Result("fetch"), "north\nsouth\neast\nwest\n")
	ns.Expect(job.Stage("fetch").Launched).To(BeEquivalentTo(6))
}
