package cli

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func scheduled(schedule, zone string) *v1alpha1.Stream {
	return &v1alpha1.Stream{
		ObjectMeta: metav1.ObjectMeta{Namespace: "mine", Name: "s"},
		Spec: v1alpha1.StreamSpec{Schedule: schedule, TimeZone: zone, SkipMissed: true, Job: v1alpha1.JobSpec{
			Parallelism: 1, Steps: []v1alpha1.Step{{Name: "a", Count: new(int32(1))}},
		}},
	}
}

func TestTimesAreInTheStreamsZone(t *testing.T) {
	g := NewWithT(t)
	const paris = "Europe/Paris"
	for _, c := range []struct{ schedule, zone, text, want string }{
		{"0 2 * * *", paris, "2026-03-14T05:00:00Z", "2026-03-14T06:00:00+01:00"},
		{"0 2 * * *", paris, "2026-07-14 05:30", "2026-07-14T05:30:00+02:00"},
		{"0 2 * * *", "", "2026-07-14T05:30:09", "2026-07-14T05:30:09Z"},
		{"0 2 * * *", paris, "2026-03-14", "2026-03-14T02:00:00+01:00"},
		{"0 0,12 * * *", paris, "2026-03-14", "2026-03-14T00:00:00+01:00"},
		{"0 2 * * MON", paris, "2026-03-14", "2026-03-14T00:00:00+01:00"},
		{"", paris, "2026-03-14", "2026-03-14T00:00:00+01:00"},
		{"", "America/Santiago", "2026-09-06", "2026-09-06T01:00:00-03:00"},
	} {
		when, err := parseTime(c.text, scheduled(c.schedule, c.zone))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(when.Format(time.RFC3339)).To(Equal(c.want), "%v", c)
	}
	_, err := parseTime("yesterday", scheduled("", ""))
	g.Expect(err).To(MatchError(ContainSubstring("is not a time such as")))
}

func TestARequestNeverReplacesOneThatCameInBetween(t *testing.T) {
	g := NewWithT(t)
	stored := scheduled("0 2 * * *", "")
	c, r := clusterWith(stored), runIn("mine")
	q := &request{run: &r, client: c.(client.WithWatch), stream: stored.DeepCopy()}
	stored.Annotations = map[string]string{v1alpha1.RequestAnnotation: "run 2026-03-14T02:00:00Z other"}
	g.Expect(c.Update(t.Context(), stored)).To(Succeed())

	takesATime, waits := r.takesATime(), 0
	g.Expect(q.send(t.Context(), "run 2026-03-15T02:00:00Z", func(s *v1alpha1.Stream) (bool, error) {
		ready, err := takesATime(s)
		if !ready {
			waits++
			stored.Status.HandledRequest = stored.Annotations[v1alpha1.RequestAnnotation]
			err = c.Update(t.Context(), stored)
		}
		return ready, err
	})).To(Succeed())
	g.Expect(waits).To(Equal(1))
	g.Expect(pendingRequest(q.stream)).To(HavePrefix("run 2026-03-15T02:00:00Z "))
}
