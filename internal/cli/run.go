package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/cli/local"
)

// run is one use of `millrace run`, or of another verb that starts or follows Jobs.
type run struct {
	*app
	// path is the job file's, and namespace is for the objects in it that name none.
	path, namespace        string
	local, replace, detach bool
	localFlags             *localFlags
	additions              additionFlags
	format                 *outputFormat
	// inspector reads logs and kept output. headed is true if results come from several Jobs or Streams.
	inspector *inspector
	headed    bool
	// withLogs shows what the tasks print while they run, as map does. withoutResults leaves standard output empty, as wait does.
	withLogs, withoutResults bool
	// hint, if it is set, adds advice of the verb's own to a failure.
	hint func(*v1alpha1.JobStatus) string
}

func (a *app) runCommand() *cobra.Command {
	r := &run{app: a}
	cmd := &cobra.Command{
		Use:   "run (FILE | mstream/NAME --time TIME)",
		Short: "Apply a job file, follow it and print its results",
		Long: `Applies everything in FILE ("-" for standard input) and follows its Jobs to their end. Progress goes
to standard error and collected results to standard output.

A Job that is still running is followed, not run again. One that has already succeeded or failed is an
error, unless --replace is given; to keep what a failed one has finished, use resume.

A Stream is followed until it stalls, with a line for each batch and its tasks' logs on standard error.
--time runs one time of a Stream that has no checkpoint, and follows that Job.

--env and --file add to every Job and Stream in FILE, and replace what it has under the same name.

Ctrl-C and --timeout leave a cluster's Jobs and Streams running.`,
		Example: `  millrace run wordcount.yaml
  millrace run --local --claim data=./data wordcount.yaml
  millrace run --env RUN=2026-03 --file parse.py --detach weblogs.yaml
  millrace run mstream/nightly --time 2026-03-14`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeJobFile,
	}
	r.addStartFlags(cmd)
	cmd.Flags().BoolVar(&r.replace, "replace", false, "First delete any Job of the same name, with its finished work, or any Stream; see also resume")
	r.format = addOutputFlag(cmd)
	when := cmd.Flags().String("time", "", "Run this `TIME` of a Stream: RFC 3339, or a date or a time in the Stream's timeZone")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("time", cobra.NoFileCompletions))
	for _, other := range []string{"local", "replace", "env", "file"} {
		cmd.MarkFlagsMutuallyExclusive("time", other)
	}
	cmd.RunE = withTimeoutFlag(cmd, func(ctx context.Context, args []string) error {
		if cmd.Flags().Changed("time") {
			return r.oneTime(ctx, args[0], *when)
		}
		return r.file(ctx, args[0])
	})
	cmd.MarkFlagsMutuallyExclusive("detach", "timeout")
	return cmd
}

// addStartFlags adds the flags that run and map share.
func (r *run) addStartFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.local, "local", false, "Run on a cluster that lasts for this command; see 'millrace local --help'")
	r.addDetachFlag(cmd)
	r.additions.addTo(cmd)
	r.localFlags, r.inspector = addLocalFlags(cmd), r.newInspector(cmd)
}

func (r *run) addDetachFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.detach, "detach", false, "Print the job's name and return, without following it")
}

// checkLocalFlags refuses flags that need a local cluster without one, and the other way round.
func (r *run) checkLocalFlags() error {
	if name := r.localFlags.given(); name != "" && !r.local {
		return invalid(fmt.Errorf("--%s needs --local", name))
	} else if r.local && r.detach {
		return invalid(fmt.Errorf("--detach needs a cluster that outlasts this command; leave out --local, and start one with:\n  %s", r.localCommandLine()))
	}
	return nil
}

func (r *run) file(ctx context.Context, path string) error {
	if err := r.checkLocalFlags(); err != nil {
		return err
	}
	r.path = path
	documents, plans, err := r.loadForNamespace(ctx)
	if kind, _, _ := parseTarget(path); kind == kindStream && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nTo run one time of a Stream, add --time; to follow it, use logs -f", err)
	} else if err != nil {
		return err
	}
	return r.start(ctx, documents, plans)
}

// start runs documents that have been checked, on the user's cluster or on a local one.
func (r *run) start(ctx context.Context, documents []jobfile.Document, plans []plan) error {
	if !r.local {
		if err := r.inspector.open(briefOperatorWait); err != nil {
			return err
		}
		return r.on(ctx, r.inspector.client, r.inspector.namespace, documents)
	}

	options, err := r.localOptions(r.localFlags)
	if err != nil {
		return err
	}
	if err := checkClaims(plans, options.Claims); err != nil {
		return err
	}
	return withLocalCluster(ctx, options, func(ctx context.Context, cluster *local.Cluster) error {
		namespace := cmp.Or(*r.kube.Namespace, metav1.NamespaceDefault)
		for _, document := range documents {
			if err := cluster.CreateNamespace(ctx, cmp.Or(document.Object.GetNamespace(), namespace)); err != nil {
				return err
			}
		}
		if err := r.inspector.openLocal(cluster, briefOperatorWait); err != nil {
			return err
		}
		return r.on(ctx, cluster.Client, namespace, documents)
	})
}

// loadForNamespace loads the file, which must not contradict --namespace.
func (r *run) loadForNamespace(ctx context.Context) ([]jobfile.Document, []plan, error) {
	additions, err := r.additions.read()
	if err != nil {
		return nil, nil, err
	}
	documents, plans, err := r.load(ctx, r.path, additions.Edit)
	for _, document := range documents {
		if own, flag := document.Object.GetNamespace(), *r.kube.Namespace; own != "" && flag != "" && own != flag {
			return nil, nil, invalidFile(r.path, document.At("metadata.namespace",
				"%s is in namespace %s, but --namespace says %s; remove one of the two", document.Object.GetName(), own, flag))
		}
	}
	return documents, plans, err
}

// checkClaims refuses a job that needs a claim that no --claim gives. On a temporary cluster it would wait for ever.
func checkClaims(plans []plan, mapped map[string]string) error {
	for _, p := range plans {
		for _, stage := range p.Stages {
			for _, claim := range stage.Claims {
				if _, ok := mapped[claim]; !ok {
					return invalid(fmt.Errorf("%s uses the claim %q, which is missing: add --claim %[2]s=DIR", p.subject(), claim))
				}
			}
		}
	}
	return nil
}

// on applies the documents to a cluster and follows the Jobs and Streams among them.
func (r *run) on(ctx context.Context, c client.WithWatch, namespace string, documents []jobfile.Document) error {
	r.namespace = namespace
	jobs, streams, err := r.apply(ctx, c, documents)
	if err != nil {
		return err
	}
	return r.await(ctx, c, jobs, streams)
}
