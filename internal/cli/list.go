package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// listed is a Job or a Stream, as `millrace list` shows it.
type listed struct {
	Kind      string         `json:"kind"`
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Phase     v1alpha1.Phase `json:"phase"`
	Reason    string         `json:"reason,omitempty"`
	Message   string         `json:"message,omitempty"`
	// Tasks is a Job's, as "10/14", and Batches is how many a Stream has published.
	Tasks   string `json:"tasks,omitempty"`
	Batches *int64 `json:"batches,omitempty"`
	// Time is the one that a Stream's Job runs for.
	Time     string       `json:"time,omitempty"`
	Created  metav1.Time  `json:"created"`
	Finished *metav1.Time `json:"finished,omitempty"`
}

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [mstream/NAME]",
		Aliases: []string{"ls"},
		Short:   "List jobs and streams",
		Long: `Lists the namespace's Jobs and Streams, with the newest last. A Stream has one line, however many Jobs it
has made. Name a Stream to list those Jobs.`,
		Example: `  millrace list
  millrace list mstream/nightly`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	format := addOutputFlag(cmd, formatYAML)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "List those of all namespaces")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *everywhere && len(args) == 1 {
			return invalid(fmt.Errorf("--all-namespaces takes no name; to find %s in another namespace, use --namespace", args[0]))
		}
		c, namespace, err := a.connect()
		if err != nil {
			return err
		}
		var entries []listed
		none := "There are no jobs or streams in namespace " + namespace
		switch {
		case len(args) == 1:
			entries, err = listTarget(cmd.Context(), c, namespace, args[0])
			none = args[0] + " has no jobs; " + historyHint
		case *everywhere:
			entries, err = listNamespace(cmd.Context(), c, metav1.NamespaceAll)
			none = "There are no jobs or streams"
		default:
			entries, err = listNamespace(cmd.Context(), c, namespace)
		}
		if err != nil {
			return err
		} else if len(entries) == 0 {
			a.notef("%s.", none)
		}
		return writeResult(a.Out, format, append([]listed{}, entries...), listText(entries, *everywhere, time.Now()))
	}
	return cmd
}

func listNamespace(ctx context.Context, c client.Reader, namespace string) (entries []listed, err error) {
	jobs, err := listStandaloneJobs(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	var streams v1alpha1.StreamList
	// Someone who may list Jobs may have no right to Streams.
	if err := c.List(ctx, &streams, client.InNamespace(namespace)); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	entries = listedJobs(jobs...)
	for _, stream := range streams.Items {
		status := stream.Status
		entries = append(entries, listed{
			Kind: "Stream", Namespace: stream.Namespace, Name: stream.Name, Created: stream.CreationTimestamp,
			Phase: cmp.Or(status.Phase, v1alpha1.PhasePending), Reason: status.Reason, Message: status.Message, Batches: &status.Batches,
		})
	}
	slices.SortStableFunc(entries, func(a, b listed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.Created.Compare(b.Created.Time))
	})
	return entries, nil
}

// listTarget returns the Jobs of a Stream, or the one Job that is named.
func listTarget(ctx context.Context, c client.Reader, namespace, target string) ([]listed, error) {
	job, stream, err := findTarget(ctx, c, namespace, target)
	if err != nil {
		return nil, err
	} else if job != nil {
		return listedJobs(*job), nil
	}
	batches, err := listBatches(ctx, c, stream)
	return listedJobs(batches.Items...), err
}

func listedJobs(jobs ...v1alpha1.Job) (entries []listed) {
	for _, job := range jobs {
		status := job.Status
		entries = append(entries, listed{
			Kind: "Job", Namespace: job.Namespace, Name: job.Name, Created: job.CreationTimestamp, Finished: status.CompletionTime,
			Phase: cmp.Or(status.Phase, v1alpha1.PhasePending), Reason: status.Reason, Message: status.Message, Tasks: status.Tasks,
		})
		if batch := job.Spec.Batch; batch != nil {
			entries[len(entries)-1].Time = batch.Time
		}
	}
	return entries
}

func listText(entries []listed, withNamespace bool, now time.Time) string {
	if len(entries) == 0 {
		return ""
	}
	row := func(namespace, batchTime string, cells ...string) string {
		if entries[0].Time != "" {
			cells = slices.Insert(cells, 1, batchTime)
		}
		if withNamespace {
			cells = slices.Insert(cells, 0, namespace)
		}
		return strings.TrimRight(strings.Join(cells, "\t"), "\t")
	}
	rows := []string{row("NAMESPACE", "TIME", "NAME", "PHASE", "DONE", "TOOK", "AGE", "REASON")}
	for _, e := range entries {
		name, done, took := e.Name, "-", "-"
		if e.Batches != nil {
			name, done = streamPrefix+name, count(int(*e.Batches), "batch")
		} else if e.Tasks != "" {
			done = e.Tasks + " tasks"
		}
		if e.Finished != nil {
			took = duration.HumanDuration(e.Finished.Sub(e.Created.Time))
		}
		rows = append(rows, row(e.Namespace, e.Time, name, string(e.Phase), done, took, duration.HumanDuration(now.Sub(e.Created.Time)), cmp.Or(oneLine(e.Reason), "-")))
	}
	return alignColumns(rows)
}
