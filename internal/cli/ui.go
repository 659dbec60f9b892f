package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web"
)

const (
	readHeaderTimeout = 10 * time.Second
	// usualPort is the same in every run, so that an old bookmark reaches the page which says how to get back in.
	usualPort = 4747
)

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a web view of the jobs and streams until Ctrl-C",
		Long: `Prints the address of a web view on this machine's loopback: why a job has failed or is slow, its results,
tasks and logs, and the streams' rate, lag and batch times. It uses your credentials, and its
address holds a secret that keeps others out.`,
		Example:           "  millrace ui --all-namespaces",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format := a.newInspector(cmd), addOutputFlag(cmd)
	port := cmd.Flags().Uint16("port", usualPort, "The port on 127.0.0.1. If the default is taken, or with 0, any that is free")
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "List the jobs and streams of every namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := in.open(briefOperatorWait); err != nil {
			return err
		}
		source := clusterSource{Client: in.operator, reader: in.client, namespace: in.namespace, adviser: a.adviser()}
		if *everywhere {
			source.namespace = ""
		}
		// Report a cluster's refusal now, on the terminal, and not later in the browser.
		if _, err := source.Jobs(ctx); err != nil {
			return err
		}
		listener, err := listenOnLoopback(*port, !cmd.Flags().Changed("port"))
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		view := web.New(listener.Addr().String(), source)
		if err := writeResult(a.Out, format, map[string]string{"url": view.URL()}, view.URL()+"\n"); err != nil {
			return err
		}
		server := &http.Server{Handler: view, ReadHeaderTimeout: readHeaderTimeout}
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

func listenOnLoopback(port uint16, orAnother bool) (net.Listener, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if orAnother && errors.Is(err, syscall.EADDRINUSE) {
		return listenOnLoopback(0, false)
	}
	return listener, err
}

// clusterSource is the web.Source that reads a cluster with the user's credentials.
type clusterSource struct {
	*inspect.Client
	reader    client.Reader
	namespace string
	adviser   *run
}

func (s clusterSource) Jobs(ctx context.Context) ([]v1alpha1.Job, error) {
	return listStandaloneJobs(ctx, s.reader, s.namespace)
}

func (s clusterSource) Streams(ctx context.Context) ([]v1alpha1.Stream, error) {
	var streams v1alpha1.StreamList
	err := s.reader.List(ctx, &streams, client.InNamespace(s.namespace))
	if meta.IsNoMatchError(err) { // The cluster has a release from before Streams.
		return nil, nil
	}
	return streams.Items, err
}

func (s clusterSource) Stream(ctx context.Context, namespace, name string) (*v1alpha1.Stream, []v1alpha1.Job, error) {
	stream := &v1alpha1.Stream{}
	if err := s.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, stream); err != nil {
		return nil, nil, err
	}
	jobs, err := listBatches(ctx, s.reader, stream)
	return stream, jobs.Items, err
}

func (s clusterSource) Job(ctx context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	job := &v1alpha1.Job{}
	if err := s.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, job); err != nil {
		return nil, nil, err
	}
	stages, err := allStages(ctx, s.reader, job)
	return job, stages, err
}

// adviser words the commands that the page suggests. Each names its Job's namespace, since the view may show several.
func (a *app) adviser() *run {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	a.kubeFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "namespace" {
			flags.AddFlag(flag)
		}
	})
	return &run{app: &app{program: a.program, kubeFlags: flags}}
}

func (s clusterSource) Advice(ctx context.Context, job *v1alpha1.Job, failures []diagnosis.Failure) string {
	switch {
	case len(failures) == 0:
		return s.adviser.whereFailedTasksAre(job)
	case job.Status.ResumedBy != nil:
		return fmt.Sprintf("Job %s has resumed it.", job.Status.ResumedBy.Name)
	}
	advice := ""
	if a := failures[0].Attempt; a != nil && a.Step != "" {
		advice = "To open a shell with the task's input:\n  " + s.adviser.commandFor("debug", job, shellWord(a.Step), fmt.Sprint(a.Index))
	}
	if diagnosis.HasFailed(job) {
		advice += s.adviser.afterFailure(ctx, s.reader, job)
	}
	return strings.TrimSpace(advice)
}

func (s clusterSource) ResultsCommand(job *v1alpha1.Job, step v1alpha1.StepName) string {
	return s.adviser.commandFor("results", job, string(step))
}
