//go:build ui

package ui

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// busyList has jobs in every phase, with the longest names. Each listing finds one more task done.
type busyList struct {
	madeUpJob
	listings atomic.Int64
}

var listedPhases = []v1alpha1.Phase{
	v1alpha1.PhaseRunning, v1alpha1.PhasePending, v1alpha1.PhaseSuspended, v1alpha1.PhaseCommitting, v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed,
}

func listedName(i int) string {
	return fmt.Sprint("reconcile-the-ledgers-of-every-region-overnight-", i)
}

func (l *busyList) Jobs(context.Context) (jobs []v1alpha1.Job, _ error) {
	done := l.listings.Add(1)
	for i, phase := range listedPhases {
		job := v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{
			Namespace: "finance-and-accounting-production", Name: listedName(i), UID: types.UID(listedName(i)),
			CreationTimestamp: metav1.NewTime(madeUpStart.Add(-time.Duration(i) * time.Hour)),
		}}
		job.Status.Phase, job.Status.Tasks = phase, fmt.Sprint(done, "/100000")
		switch phase {
		case v1alpha1.PhasePending:
			job.Status.Reason, job.Status.Message = "Queued", "waiting for a slot in pool small"
		case v1alpha1.PhaseFailed:
			job.Status.Message = "step parse, task 3, input s3://ledgers/" + strings.Repeat("long/", 40)
		default:
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (*busyList) Streams(context.Context) ([]v1alpha1.Stream, error) {
	stream := v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Namespace: "finance-and-accounting-production", Name: "load-the-ledgers-of-every-region", UID: "stream"}}
	stream.Status.Phase, stream.Status.Batches, stream.Status.Message = v1alpha1.PhaseStalled, 1_234_567, strings.Repeat("long/", 40)
	return []v1alpha1.Stream{stream}, nil
}

func TestTheListStaysPut(t *testing.T) {
	source := &busyList{}
	b := openBrowser(t, serveSource(t, source))
	awaitRedraw := func() {
		const row = "#jobs tbody tr:first-child td:nth-child(4)"
		b.shows(row, Not(Equal(b.evaluate(`document.querySelector("`+row+`").textContent`))))
	}
	b.shows("#jobs a", ContainSubstring(listedName(0)))
	b.looksRight("list")
	b.resize(900, 700)
	b.looksRight("list-narrow")

	b.click("#jobs input")
	b.pressTab()
	b.pressTab()
	awaitRedraw()
	b.shows(":focus", Equal(listedName(1)))

	b.fill("#jobs input", "failed")
	b.shows("#jobs a", Equal(listedName(5)))
	x, y := b.middleOf("#jobs a")
	b.mouse("Pressed", x, y, 1)
	awaitRedraw()
	b.mouse("Released", x, y, 1)
	b.shows("h1", Equal(listedName(5)))
}
