package cli

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Jobs that resume one another form a chain: a, a-r1, a-r2. Only its last Job has the finished work.

// link is a name in a chain. The first has the number 0.
type link struct {
	base   string
	number int
}

var numberedName = regexp.MustCompile(`^(.+)-r([1-9][0-9]{0,5})$`)

func parseLink(name string) link {
	parts := numberedName.FindStringSubmatch(name)
	if parts == nil {
		return link{base: name}
	}
	number, _ := strconv.Atoi(parts[2]) // The pattern admits only small numbers.
	return link{parts[1], number}
}

// linkOf reads a number only in the name of a Job that resumes another: a user may have called one sample-r1.
func linkOf(job *v1alpha1.Job) link {
	if job.Spec.Resume == nil {
		return link{base: job.Name}
	}
	return parseLink(job.Name)
}

func (l link) name() string {
	if l.number == 0 {
		return l.base
	}
	suffix := fmt.Sprint("-r", l.number)
	return strings.TrimRight(l.base[:min(len(l.base), v1alpha1.MaxJobNameLength-len(suffix))], "-.") + suffix
}

// leadsTo reports whether the other link is this one, or comes later in its chain.
func (l link) leadsTo(other link) bool {
	return l.number <= other.number && link{l.base, other.number}.name() == other.name()
}

// successorNames gives the names to try, without end. They carry on the failed Job's chain, unless next has a new name.
func successorNames(failed, next *v1alpha1.Job) iter.Seq[string] {
	candidate := linkOf(next)
	if last := linkOf(failed); next.Name == "" || next.Name == failed.Name || candidate.leadsTo(last) {
		candidate = link{last.base, last.number + 1}
	}
	return func(yield func(string) bool) {
		for yield(candidate.name()) {
			candidate.number++
		}
	}
}

// namespaceJobs are all the Jobs of a namespace.
type namespaceJobs []v1alpha1.Job

func listJobs(ctx context.Context, c client.Reader, namespace string) (namespaceJobs, error) {
	var list v1alpha1.JobList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	return list.Items, err
}

func (all namespaceJobs) find(fits func(*v1alpha1.Job) bool) *v1alpha1.Job {
	if at := slices.IndexFunc(all, func(job v1alpha1.Job) bool { return fits(&job) }); at >= 0 {
		return &all[at]
	}
	return nil
}

// successor returns the Job that has taken over a Job's work, or is about to. It is nil if there is none, or no more.
func (all namespaceJobs) successor(job *v1alpha1.Job) *v1alpha1.Job {
	return all.find(func(other *v1alpha1.Job) bool {
		if by := job.Status.ResumedBy; by != nil {
			return other.UID == by.UID
		}
		return other.Spec.Resume != nil && other.Spec.Resume.Job == job.Name && other.UID != job.UID && !other.Status.Resumed && !other.Ending()
	})
}

// holder returns the Job that has the finished work of a failed one: itself, unless it failed before it could take
// over its predecessor's.
func (all namespaceJobs) holder(job *v1alpha1.Job) *v1alpha1.Job {
	if job.Spec.Resume == nil || job.Status.Resumed {
		return job
	}
	if earlier := all.find(func(other *v1alpha1.Job) bool {
		return other.Name == job.Spec.Resume.Job && other.Status.Phase == v1alpha1.PhaseFailed && other.Status.ResumedBy == nil && other.DeletionTimestamp == nil
	}); earlier != nil {
		return earlier
	}
	return job
}

// findResumable returns a Job that can be resumed, or says why it cannot and which Job can.
func (r *resume) findResumable(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1alpha1.Job, error) {
	all, err := listJobs(ctx, c, key.Namespace)
	if err != nil {
		return nil, err
	}
	job := all.find(func(job *v1alpha1.Job) bool { return job.Name == key.Name })
	switch {
	case job == nil:
		err = fmt.Errorf("there is no job %s in namespace %s", key.Name, key.Namespace)
	case job.Spec.Batch != nil:
		err = fmt.Errorf("job %s is a batch of stream %s, and cannot be resumed by itself%s", job.Name, job.Spec.Batch.Stream, r.afterFailedBatch(job))
	case job.Status.Phase == v1alpha1.PhaseFailing:
		err = fmt.Errorf("job %s is failing, and can be resumed once its tasks have stopped and it is Failed", job.Name)
	case job.Status.Phase != v1alpha1.PhaseFailed:
		err = fmt.Errorf("job %s is %s, and only a failed job can be resumed", job.Name, describePhase(job))
	case job.Status.ResumedBy != nil || all.successor(job) != nil:
		err = r.resumedAlready(all, job)
	case job.DeletionTimestamp != nil:
		err = fmt.Errorf("job %s is being deleted, and its finished work with it", job.Name)
	case all.holder(job).UID != job.UID:
		err = fmt.Errorf("job %s failed before it took over any work; resume the job that still has it:\n  %s", job.Name, r.commandFor("resume", all.holder(job)))
	default:
		return job, nil
	}
	return nil, invalid(err)
}

// resumedAlready names the end of a Job's chain.
func (r *resume) resumedAlready(all namespaceJobs, job *v1alpha1.Job) error {
	last := job
	for range all { // No chain is longer, unless edited statuses make it a circle.
		if next := all.successor(last); next != nil {
			last = next
		}
	}
	const lead = "job %s has been resumed already, and its work is with job %s, which "
	switch {
	case last.Status.ResumedBy != nil:
		return fmt.Errorf(lead+"has been deleted", job.Name, last.Status.ResumedBy.Name)
	case last.Status.Phase == v1alpha1.PhaseFailed:
		return fmt.Errorf(lead+"has failed too; resume that one:\n  %s", job.Name, last.Name, r.commandFor("resume", last))
	}
	return fmt.Errorf(lead+"is %s", job.Name, last.Name, describePhase(last))
}
