package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// What run and resume tell the user to do next.

// afterFailure says what to do about a Job that has failed, in lines that follow its error.
func (r *run) afterFailure(ctx context.Context, c client.Reader, job *v1alpha1.Job) string {
	return howToFindTheFile(&job.Status) + r.howToResume(ctx, c, job)
}

// howToFindTheFile is for a command that has failed on several files, since only the command knows which was bad.
func howToFindTheFile(status *v1alpha1.JobStatus) string {
	if (status.Reason != wire.ReasonCommandFailed && status.Reason != wire.ReasonFatalExitCode) || !wire.NamesPackedFiles(status.Message) {
		return ""
	}
	return "\nThat task read several files. If one of them is the cause, read.filesPerTask: 1 (in map, --files-per-task 1) will show which."
}

func (r *run) howToResume(ctx context.Context, c client.Reader, job *v1alpha1.Job) string {
	if r.hint != nil {
		if hint := r.hint(&job.Status); hint != "" { // These failures need another command line, which resume cannot take.
			return "\n" + hint
		}
	}
	if job.Spec.Batch != nil {
		return r.afterFailedBatch(job)
	} else if r.local {
		return "\nIts finished work goes with the local cluster. To be able to resume a job, run it without --local, on a cluster that stays:\n  " + r.localCommandLine()
	}
	advice := ""
	if job.Status.FailedTasks > 0 {
		advice = "\n" + r.whereFailedTasksAre(job)
	}
	if job.Spec.Resume != nil && !job.Status.Resumed {
		all, _ := listJobs(ctx, c, job.Namespace) // Without them the advice names this Job, and resume corrects it.
		job = all.holder(job)
	}
	within := ""
	if ttl := job.Spec.TTLSecondsAfterFinished; job.DeletionTimestamp != nil || (ttl != nil && *ttl == 0) {
		return advice + "\nIt cannot be resumed, since it is deleted as it ends. A ttlSecondsAfterFinished above 0 leaves time for that."
	} else if ttl != nil {
		within = fmt.Sprintf(", within %s of its end", time.Duration(*ttl)*time.Second)
	}
	ifChanged := "add -f FILE if you change the spec"
	if len(job.Spec.Files) > 0 {
		ifChanged += ", or --file PATH for a script"
	}
	return fmt.Sprintf("%s\nTo run only what is missing%s (%s):\n  %s", advice, within, ifChanged, r.commandFor("resume", job))
}

func (r *run) localCommandLine() string {
	return strings.Join(append([]string{r.program, "local"}, givenFlags(r.localFlags.set)...), " ")
}

// afterFailedBatch is afterFailure for a Stream's Job, which only its Stream can try again.
func (r *run) afterFailedBatch(job *v1alpha1.Job) string {
	switch batch := job.Spec.Batch; {
	case r.local:
		return ""
	case batch.Skip:
		return "\n--skip gives up only tasks that read new input, or that follow those with no state in between.\n" +
			"Edit the Stream's job, or mend the cause and try the batch again:\n  " + r.commandForStream("resume", job.Namespace, batch.Stream)
	case job.Spec.HasCheckpoint():
		return "\nIf that has stalled its stream, this tries the batch again (--skip gives up what cannot be read):\n  " + r.commandForStream("resume", job.Namespace, batch.Stream)
	default:
		return "\nTo run its time again:\n  " + r.commandForStream("run", job.Namespace, batch.Stream, "--time", batch.Time)
	}
}

// stalled is the error that ends the following of a Stream.
func (r *run) stalled(stream *v1alpha1.Stream) error {
	advice := ""
	if r.local && stream.Spec.Checkpoint != "" {
		advice = "\nThe local cluster ends here. Running the file again tries again from the checkpoint. resume, and its --skip, need a cluster that stays:\n  " + r.localCommandLine()
	}
	return exitError{errors.New(describeStall(stream) + advice), ExitJobFailed}
}

// interrupted says what goes on after Ctrl-C or --timeout has ended the context, and how to stop it.
func (r *run) interrupted(ctx context.Context, jobs []*v1alpha1.Job, streams []*v1alpha1.Stream) error {
	cause, text := errors.New("interrupted"), ""
	if timedOut, is := errors.AsType[timeoutError](context.Cause(ctx)); is {
		cause = timedOut
	}
	if r.local {
		return cause
	}
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job *v1alpha1.Job) bool { return job.Status.Phase.Finished() })
	// A Stream would make such a Job again.
	if len(jobs) > 0 && jobs[0].Spec.HasCheckpoint() {
		text += "; the stream goes on until: " + suspendCommand(jobs[0].Namespace, jobs[0].Spec.Batch.Stream, true)
	} else if len(jobs) > 0 {
		text += fmt.Sprintf("; the job goes on until: kubectl delete mjob -n %s %s", jobs[0].Namespace, jobNames(jobs))
	}
	for _, stream := range streams {
		text += fmt.Sprintf("; the stream goes on until: kubectl delete mstream -n %s %s", stream.Namespace, stream.Name)
	}
	for _, job := range jobs {
		text += "\nTo follow it again: " + r.commandFor("wait", job)
	}
	return fmt.Errorf("%w%s", cause, text)
}

func suspendCommand(namespace, stream string, suspend bool) string {
	return fmt.Sprintf(`kubectl patch mstream -n %s %s --type merge -p '{"spec": {"suspend": %t}}'`, namespace, stream, suspend)
}

// describeGaps says what a Job that has succeeded is missing.
func (r *run) describeGaps(ctx context.Context, c client.Reader, job *v1alpha1.Job) string {
	text := fmt.Sprintf("job %s succeeded, but %s\n", job.Name, job.Status.Message)
	// The message names only the first, and a local cluster is gone before anyone can ask it for the rest.
	if r.local && job.Status.FailedTasks > 1 {
		stages, _ := listStages(ctx, c, job) // The warning holds without them.
		var gaps []string
		for _, stage := range diagnosis.Diagnose(job, stages, &diagnosis.History{}, time.Now()).Stages {
			gaps = append(gaps, gapRows(stage, "  "+stage.Pipeline)...)
		}
		text += alignColumns(gaps)
	}
	return strings.TrimSpace(text + r.whereFailedTasksAre(job))
}

func (r *run) whereFailedTasksAre(job *v1alpha1.Job) string {
	if job.Status.FailedTasks == 0 {
		return "The tasks' logs name the first bad records, and the file _FAILED, in each output that is written, lists them all."
	}
	if r.local && !slices.ContainsFunc(job.Spec.Steps, func(step v1alpha1.Step) bool { return step.Write != nil }) {
		return ""
	} else if r.local {
		return "The file _FAILED, in each output that lacks them, lists the failed tasks."
	}
	return "To list the failed tasks:\n  " + r.commandFor("tasks", job, "--failed")
}

// discardable describes the finished work that would be lost with a Job, or returns "" if there is none.
func discardable(job *v1alpha1.Job) string {
	finished, _, _ := strings.Cut(job.Status.Tasks, "/")
	tasks, _ := strconv.Atoi(finished) // It is empty until the Job is planned.
	if phase := job.Status.Phase; tasks == 0 || job.Status.ResumedBy != nil || phase == v1alpha1.PhaseSucceeded || phase == v1alpha1.PhaseCommitting {
		return ""
	}
	return count(tasks, "finished task")
}

// insteadOfReplacing says what --replace would discard of a Job and how to keep it, in lines that follow an error.
func (r *run) insteadOfReplacing(job *v1alpha1.Job) string {
	work, first := discardable(job), ""
	switch {
	case job.Status.ResumedBy != nil:
		return fmt.Sprintf("\nJob %s has resumed it.", job.Status.ResumedBy.Name)
	case work == "":
		return ""
	case !job.Ending():
		first = "make the job fail by setting its activeDeadlineSeconds to 1, and then "
	}
	unchanged := ""
	if r.path == "" { // map has no file to give to resume.
		unchanged = ", with the command and input that it had"
	}
	return fmt.Sprintf("\nThat would discard %s. To keep that work, %sresume it%s:\n  %s", work, first, unchanged, r.resumeWithFile(job))
}

// resumeWithFile is the command line that resumes a Job with the spec that this command was given.
func (r *run) resumeWithFile(job *v1alpha1.Job) string {
	further := r.additions.repeated()
	if r.path != "" {
		further = slices.Insert(further, 0, "-f", shellWord(r.path))
	}
	return r.commandFor("resume", job, further...)
}
