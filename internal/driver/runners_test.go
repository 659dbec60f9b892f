package driver

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/wire"
)

func TestARunnerNamesItsNodeUntilTheAPIDoes(t *testing.T) {
	g := NewWithT(t)
	d := New(Config{Epoch: 1, Grant: func([]string, time.Time) string { return "" }}, time.Unix(0, 0))
	g.Expect(d.Sync(View{Job: &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job"}}})).To(Succeed())
	hello := func() { g.Expect(d.RunnerHello("pod", &wire.RunnerHello{Node: "said"})).To(Succeed()) }

	d.PutPod("job", Pod{UID: "pod"})
	hello()
	d.PutPod("job", Pod{UID: "pod"})
	g.Expect(d.runners["pod"].Node).To(Equal("said"))

	d.PutPod("job", Pod{UID: "pod", Node: "bound"})
	hello()
	g.Expect(d.runners["pod"].Node).To(Equal("bound"))
}
