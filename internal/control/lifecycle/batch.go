package lifecycle

import (
	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// recorded has a batch committed to its checkpoint, and reports whether it is. For such a Job that is the commit point:
// it fails, with nothing published, if the checkpoint turns out to have moved on.
func (d *decider) recorded() bool {
	if !d.Job.Spec.HasCheckpoint() {
		return true
	} else if len(d.Stages) == 0 {
		return false
	}
	spec := d.builtin(v1alpha1.KindRecord, planner.Keeper(&d.Job.Spec, v1alpha1.Specs(d.Stages)))
	spec.Gaps = lineage.GapsInNewFiles(d.Job, d.Stages, d.TaskSets)
	record := d.ensureTaskSet(spec)
	if record.Result != "" {
		d.Status.Commit, d.Status.Batch = nil, nil
		d.fail(v1alpha1.Cause{Reason: wire.ReasonCheckpointTaken, Message: record.Result})
	}
	return record.Phase == v1alpha1.PhaseSucceeded && record.Result == ""
}

// reportRun says in the status what a batch has read, and where its time has gone up to its commit.
func (d *decider) reportRun() {
	batch := d.Job.Spec.Batch
	if batch == nil {
		return
	}
	report := d.Effort
	report.Batch, report.Job, report.Started, report.FailedTasks = batch.Number, d.Job.Name, batch.Started, d.Status.FailedTasks
	report.BadRecords = d.Status.BadRecords
	report.ListingMillis, report.WaitingMillis = batch.ListingMillis, batch.WaitingMillis+report.WaitingMillis
	report.RunningMillis = max(0, d.Now.Sub(batch.Started.Time).Milliseconds()-report.ListingMillis-report.WaitingMillis)
	report.Millis = report.ListingMillis + report.WaitingMillis + report.RunningMillis
	for _, stage := range d.Stages {
		// Beside new input, a file that every batch reads is not what the batch is about.
		if read := stage.Status.Read; read != nil && (d.Job.Spec.Step(stage.Spec.Steps[0]).ReadsNew() || !d.Job.Spec.ReadsNew()) {
			report.Records, report.Bytes = report.Records+read.Records, report.Bytes+read.Bytes
		}
	}
	d.Status.Batch = &report
}

func (d *decider) reportPublishing() {
	if report := d.Status.Batch; report != nil {
		report.PublishingMillis = max(0, d.Now.Sub(report.Started.Time).Milliseconds()-report.Millis)
		report.Millis += report.PublishingMillis
	}
}

// OnlyProgress reports whether a Job's next status says no more than that tasks have begun or ended.
func OnlyProgress(before, after *v1alpha1.JobStatus) bool {
	goesOn := func(status *v1alpha1.JobStatus) bool {
		return status.StartTime != nil && status.Reason == "" && status.OutputTurn == nil &&
			(status.Phase == v1alpha1.PhasePending || status.Phase == v1alpha1.PhaseRunning)
	}
	return goesOn(before) && goesOn(after) && before.HoldsOutput == after.HoldsOutput && before.ObservedGeneration == after.ObservedGeneration
}
