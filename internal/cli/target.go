package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// What a verb's argument names: a Job or a Stream, as NAME or as kubectl's KIND/NAME.

const (
	kindJob    = "job"
	kindStream = "stream"
	// streamPrefix is how messages and completions name a Stream.
	streamPrefix = "mstream/"
)

// parseTarget returns the kind "" for a bare name. known is false for any kind but the two.
func parseTarget(text string) (kind, name string, known bool) {
	written, name, hasKind := strings.Cut(text, "/")
	if !hasKind {
		return "", text, true
	}
	resource, group, _ := strings.Cut(strings.ToLower(written), ".")
	ours := slices.Contains([]string{"", v1alpha1.GroupVersion.Group, v1alpha1.GroupVersion.Version + "." + v1alpha1.GroupVersion.Group}, group)
	for _, kind := range []string{kindJob, kindStream} {
		if ours && slices.Contains([]string{kind, kind + "s", "m" + kind}, resource) {
			return kind, name, name != "" && !strings.Contains(name, "/")
		}
	}
	return "", name, false
}

// findTarget returns either a Job or a Stream. A bare name is a Job's, unless only a Stream has it.
func findTarget(ctx context.Context, c client.Reader, namespace, text string) (*v1alpha1.Job, *v1alpha1.Stream, error) {
	kind, name, known := parseTarget(text)
	if !known {
		return nil, nil, invalid(fmt.Errorf("%s is neither a job's name nor %sNAME", text, streamPrefix))
	}
	key, job, stream := client.ObjectKey{Namespace: namespace, Name: name}, &v1alpha1.Job{}, &v1alpha1.Stream{}
	if kind != kindStream {
		if err := c.Get(ctx, key, job); !apierrors.IsNotFound(err) {
			return job, nil, err
		}
	}
	if kind != kindJob {
		// Someone who asks for a job may have no right to Streams.
		if err := c.Get(ctx, key, stream); err == nil || (kind == kindStream && !apierrors.IsNotFound(err)) {
			return nil, stream, err
		}
	}
	return nil, nil, invalid(fmt.Errorf("there is no %s %s in namespace %s", cmp.Or(kind, kindJob), name, namespace))
}

// listStandaloneJobs returns the Jobs that no Stream has made.
func listStandaloneJobs(ctx context.Context, c client.Reader, namespace string) ([]v1alpha1.Job, error) {
	var jobs v1alpha1.JobList
	notBatches, err := labels.Parse("!" + v1alpha1.StreamUIDLabel)
	if err == nil {
		err = c.List(ctx, &jobs, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: notBatches})
	}
	return jobs.Items, err
}

// listBatches returns a Stream's Jobs, oldest first.
func listBatches(ctx context.Context, c client.Reader, stream *v1alpha1.Stream) (v1alpha1.JobList, error) {
	var jobs v1alpha1.JobList
	err := c.List(ctx, &jobs, batchesOf(stream)...)
	jobs.Items = slices.DeleteFunc(jobs.Items, func(job v1alpha1.Job) bool { return job.Spec.Batch == nil })
	slices.SortFunc(jobs.Items, func(a, b v1alpha1.Job) int { return cmp.Compare(a.Spec.Batch.Serial, b.Spec.Batch.Serial) })
	return jobs, err
}

func batchesOf(stream *v1alpha1.Stream) []client.ListOption {
	return []client.ListOption{client.InNamespace(stream.Namespace), client.MatchingLabels{v1alpha1.StreamUIDLabel: string(stream.UID)}}
}

func latestJob(ctx context.Context, c client.Reader, stream *v1alpha1.Stream) (*v1alpha1.Job, error) {
	switch jobs, err := listBatches(ctx, c, stream); {
	case err != nil:
		return nil, err
	case len(jobs.Items) > 0:
		return &jobs.Items[len(jobs.Items)-1], nil
	case stream.Status.Latest != nil:
		return nil, invalid(fmt.Errorf("job %s, the latest of stream %s, has been deleted; %s", stream.Status.Latest.Name, stream.Name, historyHint))
	}
	return nil, invalid(fmt.Errorf("stream %s has had no batch yet", stream.Name))
}

const historyHint = "the Stream's history says how many finished Jobs are kept"
