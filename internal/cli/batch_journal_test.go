package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

// The clock is synctest's, so the pace does not depend on the machine.
func TestAFarReaderKeepsUpWithFifteenBatchesASecond(t *testing.T) {
	const batches, pace, logsAfter, readTakes = 300, time.Second / 15, 200 * time.Millisecond, 300 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		g, ctx := NewWithT(t), t.Context()
		owner := &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Namespace: "mine", Name: "s", UID: "s"}}
		c := clusterWith(owner).(client.WithWatch)
		in := &inspector{app: runIn("mine").app, client: c}
		var want, got []string
		journal := batchJournal[string]{
			inspector: in, feed: in.feedOf(owner, true), out: bufio.NewWriter(io.Discard),
			open: func(_ context.Context, job *v1alpha1.Job) (inspect.Reader[string], error) {
				return func(ctx context.Context, emit func(string) error) error {
					arrived := time.Since(job.Spec.Batch.Started.Time) >= logsAfter
					time.Sleep(readTakes)
					if !arrived || c.Get(ctx, client.ObjectKeyFromObject(job), &v1alpha1.Job{}) != nil {
						return nil
					}
					return emit(job.Name)
				}, nil
			},
			write: func(_ *v1alpha1.Job, name string) error {
				got = append(got, name)
				return nil
			},
		}
		printed := make(chan error)
		go func() { printed <- journal.print(ctx) }()

		for n := range int64(batches) {
			time.Sleep(pace)
			job := failedJob(fmt.Sprint("s-", n), inPhase(v1alpha1.PhaseSucceeded))
			job.Labels = map[string]string{v1alpha1.StreamUIDLabel: "s"}
			job.Spec.Batch = &v1alpha1.Batch{Serial: n + 1, Started: metav1.NowMicro()}
			g.Expect(c.Create(ctx, job)).To(Succeed())
			time.AfterFunc(stream.KeepJobsFor, func() { _ = c.Delete(ctx, job) })
			want = append(want, job.Name)
		}
		g.Expect(c.Delete(ctx, owner)).To(Succeed())
		g.Expect(<-printed).To(Succeed())
		g.Expect(got).To(Equal(want))
	})
}
