package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/local"
)

const (
	// operatorWait is how long a request to the operator is retried. It is long enough for a failover.
	operatorWait = 30 * time.Second
	// briefOperatorWait replaces it for verbs that have something to show without the operator.
	briefOperatorWait = 3 * time.Second
	pollInterval      = 500 * time.Millisecond
	// lateLogWait is how long after a Job's end its pods may still be sending their logs.
	lateLogWait = 2 * time.Second
)

// inspector is what the verbs that look into Jobs share.
type inspector struct {
	*app
	systemNamespace string

	client    client.WithWatch
	namespace string
	config    *rest.Config
	operator  *inspect.Client
	// local is nil on a real cluster.
	local *local.Access
}

func (a *app) newInspector(cmd *cobra.Command) *inspector {
	in := &inspector{app: a}
	cmd.Flags().StringVar(&in.systemNamespace, "millrace-namespace", config.Namespace, "The namespace that Millrace is installed in")
	return in
}

func (in *inspector) open(patience time.Duration) (err error) {
	if in.client, in.namespace, err = in.connect(); err != nil {
		return err
	}
	if in.config, err = in.kube.ToRESTConfig(); err != nil {
		return err
	}
	kubeconfig, err := in.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return err
	}
	if in.local, err = local.FindAccess(kubeconfig, in.config.Host); err != nil {
		return err
	}
	return in.findOperator(patience)
}

// openLocal is open for a cluster that this process runs.
func (in *inspector) openLocal(cluster *local.Cluster, patience time.Duration) (err error) {
	in.client, in.config, in.local = cluster.Client, cluster.Config, new(cluster.Access())
	return in.findOperator(patience)
}

func (in *inspector) findOperator(patience time.Duration) (err error) {
	in.operator = &inspect.Client{User: in.client, Patience: patience}
	if in.local != nil {
		in.operator.Route, err = inspect.Direct(in.local.Operator, in.local.CA)
	} else {
		in.operator.Route, err = inspect.ThroughProxy(in.config, in.systemNamespace)
	}
	return err
}

// patientOperator is for what a verb cannot do without, whatever patience the inspector was opened with.
func (in *inspector) patientOperator() *inspect.Client {
	return &inspect.Client{Route: in.operator.Route, User: in.operator.User, Patience: operatorWait}
}

// openTarget connects, and returns the Job or the Stream that an argument names.
func (in *inspector) openTarget(ctx context.Context, target string, patience time.Duration) (*v1alpha1.Job, *v1alpha1.Stream, error) {
	if err := in.open(patience); err != nil {
		return nil, nil, err
	}
	return findTarget(ctx, in.client, in.namespace, target)
}

// openJob is openTarget for the verbs to which a Stream means its latest Job.
func (in *inspector) openJob(ctx context.Context, target string) (*v1alpha1.Job, error) {
	job, stream, err := in.openTarget(ctx, target, operatorWait)
	if err != nil || stream == nil {
		return job, err
	}
	if job, err = latestJob(ctx, in.client, stream); err == nil {
		in.notef("The latest job of stream %s is %s.", stream.Name, job.Name)
	}
	return job, err
}

func (in *inspector) warn(message string) { in.notef("warning: %s", message) }

// printJournal passes a Job's logs or events to write, and flushes out after each read. If there are
// no records, it tells the user so, calling them what.
func printJournal[T any](ctx context.Context, in *inspector, job *v1alpha1.Job, live bool, what string,
	read inspect.Reader[T], write func(T) error, out *bufio.Writer,
) error {
	seen := false
	emit := func(record T) error {
		seen = true
		return write(record)
	}
	err := in.readJob(ctx, job, live, func() error { return cmp.Or(read(ctx, emit), out.Flush()) })
	if err == nil && !seen {
		in.notef("The stores have no %s of job %s.", what, job.Name)
	}
	return err
}

// readJob calls read once, or if live is set, repeatedly until the Job has ended.
func (in *inspector) readJob(ctx context.Context, job *v1alpha1.Job, live bool, read func() error) error {
	current, first := job.DeepCopy(), true
	var endedAt time.Time
	return in.readRepeatedly(ctx, func() bool {
		if !first {
			pause(ctx, pollInterval)
			// An error can be ignored: the next read reports an outage or the Job's deletion.
			_ = in.client.Get(ctx, client.ObjectKeyFromObject(job), current)
		}
		if first = false; current.Status.CompletionTime != nil && endedAt.IsZero() {
			endedAt = latestEnd(current)
		}
		return !live || (!endedAt.IsZero() && time.Since(endedAt) > lateLogWait)
	}, read)
}

// latestEnd returns the latest moment at which a Job that has finished can have done so. CompletionTime is rounded down to
// seconds, and the cluster's clock may be ahead of this machine's.
func latestEnd(job *v1alpha1.Job) time.Time {
	if ended := job.Status.CompletionTime; ended != nil && time.Since(ended.Time) > time.Second {
		return ended.Add(time.Second)
	}
	return time.Now()
}

// readRepeatedly calls read each time that turn returns, until turn says that it is the last. Before then, it waits out
// an outage of the operator.
func (in *inspector) readRepeatedly(ctx context.Context, turn func() (last bool), read func() error) error {
	for warned := false; ; {
		last := turn()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := read()
		unavailable := errors.Is(err, inspect.ErrUnavailable) && ctx.Err() == nil
		if last || (err != nil && !unavailable) {
			return err
		}
		if unavailable && !warned {
			in.warn(err.Error())
		}
		warned = unavailable
	}
}

func stepNames(job *v1alpha1.JobSpec) (names []string) {
	for _, step := range job.Steps {
		names = append(names, string(step.Name))
	}
	return names
}

func checkStep(job *v1alpha1.Job, name string) error {
	return checkStepOf("job "+job.Name, &job.Spec, name)
}

func checkStepOf(owner string, job *v1alpha1.JobSpec, name string) error {
	if names := stepNames(job); !slices.Contains(names, name) {
		return invalid(fmt.Errorf("%s has no step %s; it has %s", owner, name, strings.Join(names, ", ")))
	}
	return nil
}

// completeJob completes the first argument with the names of the namespace's Jobs and Streams.
func (a *app) completeJob(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var jobs v1alpha1.JobList
	var streams v1alpha1.StreamList
	if c, namespace, err := a.connect(); len(args) == 0 && err == nil {
		// There is nowhere to report an error.
		_, _ = c.List(cmd.Context(), &jobs, client.InNamespace(namespace)), c.List(cmd.Context(), &streams, client.InNamespace(namespace))
	}
	for _, job := range jobs.Items {
		names = append(names, cobra.CompletionWithDesc(job.Name, string(job.Status.Phase)))
	}
	for _, stream := range streams.Items {
		names = append(names, cobra.CompletionWithDesc(streamPrefix+stream.Name, string(stream.Status.Phase)))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeStep completes a step of the Job or Stream that the first argument names.
func (a *app) completeStep(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if c, namespace, err := a.connect(); len(args) == 1 && err == nil {
		if job, stream, _ := findTarget(cmd.Context(), c, namespace, args[0]); job != nil {
			names = stepNames(&job.Spec)
		} else if stream != nil {
			names = stepNames(&stream.Spec.Job)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
