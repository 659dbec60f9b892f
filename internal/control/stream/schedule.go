package stream

import (
	"errors"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// clock is a Stream's time zone, and its schedule if it has one.
type clock struct {
	zone     *time.Location
	schedule cron.Schedule
}

func newClock(spec *v1alpha1.StreamSpec) (c clock, err error) {
	if c.zone, err = time.LoadLocation(spec.TimeZone); err != nil || spec.TimeZone == "Local" {
		return c, fmt.Errorf("timeZone %q is not the name of a time zone, such as Europe/Paris", spec.TimeZone)
	}
	switch {
	case spec.Schedule == "":
		return c, nil
	case strings.Contains(spec.Schedule, "TZ"):
		return c, errors.New("schedule has a time zone in it; use timeZone")
	}
	if c.schedule, err = cron.ParseStandard(spec.Schedule); err != nil {
		return c, fmt.Errorf(`schedule %q is not one such as "0 2 * * *": %w`, spec.Schedule, err)
	}
	if c.after(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return c, fmt.Errorf("schedule %q names no time that ever comes", spec.Schedule)
	}
	return c, nil
}

// after returns the schedule's first time after a moment, or the zero time.
func (c clock) after(moment time.Time) time.Time {
	const everyHour = 1<<24 - 1
	next := c.schedule.Next(moment.In(c.zone))
	// A nightly job must not run twice when the clocks go back, and an hourly one must not pause.
	if spec, ok := c.schedule.(*cron.SpecSchedule); ok && spec.Hour&everyHour != everyHour {
		for isRepeated(next) {
			next = c.schedule.Next(next)
		}
	}
	return next
}

// isRepeated reports whether the clocks have shown this time before, and gone back since.
func isRepeated(t time.Time) bool {
	changed, _ := t.ZoneBounds()
	_, before := changed.Add(-time.Second).Zone()
	_, after := t.Zone()
	return t.Before(changed.Add(time.Duration(before-after) * time.Second))
}

// latest returns the schedule's last time up to now, given one that has passed. It looks back from now in ever longer
// steps, since years of minutes may have been missed.
func (c clock) latest(missed, now time.Time) time.Time {
	for span := time.Minute; span < now.Sub(missed); span *= 2 {
		if found := c.after(now.Add(-span)); !found.IsZero() && !found.After(now) {
			missed = found
			break
		}
	}
	for next := c.after(missed); !next.IsZero() && !next.After(now); next = c.after(missed) {
		missed = next
	}
	return missed
}

// scheduledTime returns the schedule's time whose turn it is.
func (d *decider) scheduledTime() time.Time {
	from := d.Stream.CreationTimestamp.Time
	if start := d.spec.StartTime; start != nil {
		from = start.Add(-time.Second) // The start itself may be a time of the schedule.
	}
	if last := d.Status.LastTime; last != nil && (d.spec.StartTime == nil || last.After(from)) {
		from = last.Time
	}
	next := d.clock.after(from)
	if d.spec.SkipMissed && !next.After(d.Now) {
		return d.clock.latest(next, d.Now)
	}
	return next
}

// dueAt returns when the next batch may start.
func (d *decider) dueAt() time.Time {
	switch latest := d.Status.Latest; {
	case d.clock.schedule != nil:
		return d.scheduledTime()
	case latest == nil:
		return d.Now
	default:
		return latest.Batch.Started.Add(d.spec.Every.Duration)
	}
}

// nextTime returns the time of the next batch, notes it in the status, and says whether pods are worth keeping for it.
func (d *decider) nextTime() time.Time {
	if d.clock.schedule == nil {
		d.Status.NextTime, d.KeepPods = nil, !d.spec.Suspend && d.spec.Every.Duration <= keepPodsFor
		return d.Now
	}
	next := d.scheduledTime()
	d.Status.NextTime, d.KeepPods = new(metav1.NewTime(next)), !d.spec.Suspend && next.Sub(d.Now) <= keepPodsFor
	return next
}
