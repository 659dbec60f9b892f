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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	in.operator = &inspect.Client{User: in.client, Patience: patience}
	if in.local != nil {
		in.operator.Route, err = inspect.Direct(in.local.Operator, in.local.CA)
	} else {
		in.operator.Route, err = inspect.ThroughProxy(in.config, in.systemNamespace)
	}
	return err
}

// openJob connects, and returns the Job of this name.
func (in *inspector) openJob(ctx context.Context, name string, patience time.Duration) (*v1alpha1.Job, error) {
	if err := in.open(patience); err != nil {
		return nil, err
	}
	job := &v1alpha1.Job{}
	err := in.client.Get(ctx, client.ObjectKey{Namespace: in.namespace, Name: name}, job)
	if apierrors.IsNotFound(err) {
		err = invalid(fmt.Errorf("there is no job %s in namespace %s", name, in.namespace))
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
	current, warned := job.DeepCopy(), false
	var endedAt time.Time
	for {
		if ended := current.Status.CompletionTime; ended != nil && endedAt.IsZero() {
			// CompletionTime is rounded down to seconds, and the cluster's clock may be ahead of this machine's.
			endedAt = slices.MinFunc([]time.Time{time.Now(), ended.Add(time.Second)}, time.Time.Compare)
		}
		last := !live || (!endedAt.IsZero() && time.Since(endedAt) > lateLogWait)
		err := read()
		unavailable := errors.Is(err, inspect.ErrUnavailable) && ctx.Err() == nil
		if last || (err != nil && !unavailable) {
			return err
		}
		if unavailable && !warned {
			in.warn(err.Error())
		}
		warned = unavailable
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
		// An error can be ignored: the next read reports an outage or the Job's deletion.
		_ = in.client.Get(ctx, client.ObjectKeyFromObject(job), current)
	}
}

func stepNames(job *v1alpha1.Job) (names []string) {
	for _, step := range job.Spec.Steps {
		names = append(names, string(step.Name))
	}
	return names
}

func checkStep(job *v1alpha1.Job, name string) error {
	if names := stepNames(job); !slices.Contains(names, name) {
		return invalid(fmt.Errorf("job %s has no step %s; it has %s", job.Name, name, strings.Join(names, ", ")))
	}
	return nil
}

// completeJob completes the first argument with the names of the namespace's Jobs.
func (a *app) completeJob(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var jobs v1alpha1.JobList
	if c, namespace, err := a.connect(); len(args) == 0 && err == nil && c.List(cmd.Context(), &jobs, client.InNamespace(namespace)) == nil {
		for _, job := range jobs.Items {
			names = append(names, cobra.CompletionWithDesc(job.Name, string(job.Status.Phase)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeStep completes a step of the Job that the first argument names.
func (a *app) completeStep(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	var job v1alpha1.Job
	if c, namespace, err := a.connect(); len(args) == 1 && err == nil && c.Get(cmd.Context(), client.ObjectKey{Namespace: namespace, Name: args[0]}, &job) == nil {
		names = stepNames(&job)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
