package coordinator

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAnIdlePodStaysUntilItsImageIsNamed(t *testing.T) {
	g := NewWithT(t)
	c := newLeader(1)
	g.Expect(c.SyncJob(JobView{Job: &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job"}}})).To(Succeed())
	c.SyncPods("job", nil)
	for _, uid := range []types.UID{"unused", "named", "never named"} {
		c.PutPod("job", Pod{UID: uid, Node: "node"})
	}
	s := &set{id: "set", job: c.jobs["job"], TaskSet: &v1alpha1.TaskSet{Spec: v1alpha1.TaskSetSpec{Kind: v1alpha1.KindRun}}}
	c.notePod(s, c.pods["named"], &wire.Result{})
	c.notePod(s, c.pods["never named"], &wire.Result{})
	g.Expect(c.Allocate("job").Delete).To(ConsistOf(types.UID("unused")))
	g.Expect(c.JobState("job").AwaitsImages).To(BeTrue())

	c.PutPod("job", Pod{UID: "named", Node: "node", ImageID: "sha256:1"})
	g.Expect(c.Allocate("job").Delete).To(ConsistOf(types.UID("unused"), types.UID("named")))
	g.Expect(c.RanIn("job", 0).Image).To(Equal("sha256:1"))
	g.Expect(c.JobState("job").AwaitsImages).To(BeFalse())

	g.Expect(c.At(c.now.Add(imagePatience)).Allocate("job").Delete).To(HaveLen(3))
}
