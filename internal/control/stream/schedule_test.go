package stream

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func at(text string) time.Time { return (&v1alpha1.Batch{Time: text}).When() }

func streamOf(spec v1alpha1.StreamSpec, created string) *v1alpha1.Stream {
	spec.Job = v1alpha1.JobSpec{Parallelism: 1, SlotsPerPod: 1, Steps: []v1alpha1.Step{{Name: "only", Count: new(int32(1))}}}
	return &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Name: "nightly", UID: "uid", CreationTimestamp: metav1.NewTime(at(created))}, Spec: spec}
}

// runDue lets every Job succeed until none is due, and returns their batches.
func runDue(stream *v1alpha1.Stream, now time.Time) (batches []*v1alpha1.Batch) {
	var jobs []v1alpha1.Job
	for {
		decision := Decide(Facts{Stream: stream, Jobs: jobs, Now: now})
		job := decision.Create
		if job == nil {
			stream.Status = decision.Status
			return batches
		}
		job.UID = types.UID(job.Name)
		job.Status = v1alpha1.JobStatus{Phase: v1alpha1.PhaseSucceeded, CompletionTime: new(metav1.NewTime(now))}
		jobs, batches = append(jobs, *job), append(batches, job.Spec.Batch)
	}
}

func TestWhichTimesRun(t *testing.T) {
	const created = "2027-03-26T12:00:00Z"
	past := new(metav1.NewTime(at("2027-03-24T02:00:00Z")))
	for name, c := range map[string]struct {
		spec v1alpha1.StreamSpec
		now  string
		want []string
	}{
		"none before the first": {v1alpha1.StreamSpec{Schedule: "0 2 * * *"}, "2027-03-27T01:59:59Z", nil},
		"those that were missed, in order": {
			v1alpha1.StreamSpec{Schedule: "0 2 * * *"}, "2027-03-28T02:00:00Z", []string{"2027-03-27T02:00:00Z", "2027-03-28T02:00:00Z"},
		},
		"a backfill, its start included": {
			v1alpha1.StreamSpec{Schedule: "0 2 * * *", StartTime: past}, created,
			[]string{"2027-03-24T02:00:00Z", "2027-03-25T02:00:00Z", "2027-03-26T02:00:00Z"},
		},
		"only the latest of years of minutes": {
			v1alpha1.StreamSpec{Schedule: "* * * * *", SkipMissed: true}, "2047-01-01T10:20:30Z", []string{"2047-01-01T10:20:00Z"},
		},
		"a night on which the clocks skip the hour": {
			v1alpha1.StreamSpec{Schedule: "30 2 * * *", TimeZone: "Europe/Paris"}, "2027-03-29T12:00:00Z",
			[]string{"2027-03-27T02:30:00+01:00", "2027-03-28T03:30:00+02:00", "2027-03-29T02:30:00+02:00"},
		},
		"a night on which they repeat it": {
			v1alpha1.StreamSpec{Schedule: "30 2 * * *", TimeZone: "Europe/Paris", StartTime: new(metav1.NewTime(at("2027-10-30T12:00:00Z")))},
			"2027-11-01T12:00:00Z", []string{"2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"},
		},
		"every hour of such a night": {
			v1alpha1.StreamSpec{Schedule: "30 * * * *", TimeZone: "Europe/Paris", StartTime: new(metav1.NewTime(at("2027-10-31T00:00:00Z")))},
			"2027-10-31T02:00:00Z", []string{"2027-10-31T02:30:00+02:00", "2027-10-31T02:30:00+01:00"},
		},
		"none while suspended": {v1alpha1.StreamSpec{Schedule: "0 2 * * *", Suspend: true}, "2027-04-01T00:00:00Z", nil},
		"one for every, however long ago": {
			v1alpha1.StreamSpec{Every: &metav1.Duration{Duration: time.Hour}}, "2027-04-01T00:00:00Z", []string{"2027-04-01T00:00:00Z"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			stream := streamOf(c.spec, created)
			var got []string
			for number, batch := range runDue(stream, at(c.now)) {
				g.Expect(batch.Number).To(BeEquivalentTo(number))
				got = append(got, batch.Time)
			}
			g.Expect(got).To(Equal(c.want))
			g.Expect(runDue(stream, at(c.now))).To(BeEmpty(), "the status is enough once the Jobs are gone")
		})
	}
}

func TestDatesAreThoseOfTheTimeZone(t *testing.T) {
	stream := streamOf(v1alpha1.StreamSpec{Schedule: "@daily", TimeZone: "Pacific/Auckland"}, "2028-02-29T00:00:00Z")
	NewWithT(t).Expect(runDue(stream, at("2028-02-29T12:00:00Z"))[0].Variables()).To(Equal(map[string]string{
		"MILLRACE_BATCH": "00000000", "MILLRACE_TIME": "2028-03-01T00:00:00+13:00", "MILLRACE_DATE": "2028-03-01", "MILLRACE_YESTERDAY": "2028-02-29",
	}))
}

func TestABadScheduleIsNamed(t *testing.T) {
	for phrase, spec := range map[string]v1alpha1.StreamSpec{
		`schedule "2am" is not one`:    {Schedule: "2am"},
		"use timeZone":                 {Schedule: "CRON_TZ=Asia/Tokyo 0 2 * * *"},
		"no time that ever comes":      {Schedule: "0 0 30 2 *"},
		`timeZone "Paris" is not the`:  {Schedule: "@daily", TimeZone: "Paris"},
		`timeZone "Local" is not the `: {Schedule: "@daily", TimeZone: "Local"},
	} {
		_, _, err := FirstJob(streamOf(spec, "2027-01-01T00:00:00Z"), at("2027-01-01T00:00:00Z"))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(phrase)))
	}
}
