package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Stream is a Stream that a test has created.
type Stream struct {
	Name string
	ns   *Namespace
}

// StreamManifest makes a Stream's manifest from its name, its own fields and its job, in YAML. The image is Debian unless the job says otherwise.
func StreamManifest(name, spec, job string) string {
	indent := func(text, by string) string { return by + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+by) }
	if needsImage(job) {
		job = "image: " + Debian + "\n" + strings.TrimSpace(job)
	}
	return fmt.Sprintf("apiVersion: %s\nkind: Stream\nmetadata: {name: %s}\nspec:\n%s\n  job:\n%s\n", v1alpha1.GroupVersion, name, indent(spec, "  "), indent(job, "    "))
}

// StartStream creates a Stream named "stream" from its own fields and its job, in YAML.
func (ns *Namespace) StartStream(spec, job string) *Stream {
	ns.t.Helper()
	ns.Apply(StreamManifest("stream", spec, job))
	return ns.Stream("stream")
}

// Stream returns the handle of a Stream that the test has created.
func (ns *Namespace) Stream(name string) *Stream { return &Stream{Name: name, ns: ns} }

// Get returns the Stream as it is now.
func (s *Stream) Get() *v1alpha1.Stream {
	s.ns.t.Helper()
	stream := &v1alpha1.Stream{}
	s.ns.Must(s.ns.Client.Get(s.ns.t.Context(), s.ns.Key(s.Name), stream))
	return stream
}

// Patch applies a JSON merge patch, which is formatted as by fmt.Sprintf.
func (s *Stream) Patch(format string, args ...any) {
	s.ns.t.Helper()
	s.ns.Patch(s.Get(), format, args...)
}

// Request asks for something through the annotation, as the CLI does.
func (s *Stream) Request(words string) {
	s.ns.t.Helper()
	s.Patch(`{"metadata": {"annotations": {%q: "%s %d"}}}`, v1alpha1.RequestAnnotation, words, time.Now().UnixNano())
}

// Await waits until the status is as wanted, and returns it.
func (s *Stream) Await(what string, wanted func(v1alpha1.StreamStatus) bool) (status v1alpha1.StreamStatus) {
	s.ns.t.Helper()
	s.ns.Eventually(func() (bool, error) {
		var stream v1alpha1.Stream
		err := s.ns.Client.Get(s.ns.t.Context(), s.ns.Key(s.Name), &stream) // A test may have stopped the API server.
		status = stream.Status
		return err == nil && status.ObservedGeneration == stream.Generation && wanted(status), err
	}).Should(gomega.BeTrue(), func() string {
		return fmt.Sprintf("stream %s never %s; it is %s with %d batches: %s %s", s.Name, what, status.Phase, status.Batches, status.Reason, status.Message)
	})
	return status
}

// Publishes waits until exactly so many batches are published, and the Stream has no Job running.
func (s *Stream) Publishes(batches int64) v1alpha1.StreamStatus {
	s.ns.t.Helper()
	for next := s.Get().Status.Batches + 1; next < batches; next++ { // Each batch gets the whole timeout, since the disk may be busy.
		s.Await(fmt.Sprintf("had %d batches", next), func(status v1alpha1.StreamStatus) bool { return status.Batches >= next })
	}
	status := s.Await(fmt.Sprintf("had %d batches", batches), func(status v1alpha1.StreamStatus) bool {
		return status.Batches >= batches && (status.Phase == v1alpha1.PhaseIdle || status.Phase == v1alpha1.PhaseSuspended)
	})
	s.ns.Expect(status.Batches).To(gomega.Equal(batches))
	return status
}

// Stalls waits for the Stream to stall for this reason, with a message that has each of the phrases.
func (s *Stream) Stalls(reason string, phrases ...string) v1alpha1.StreamStatus {
	s.ns.t.Helper()
	status := s.Await("stalled with "+reason, func(status v1alpha1.StreamStatus) bool {
		return status.Phase == v1alpha1.PhaseStalled && status.Reason == reason
	})
	for _, phrase := range phrases {
		s.ns.Expect(status.Message).To(gomega.ContainSubstring(phrase))
	}
	return status
}

// Jobs returns the Stream's Jobs.
func (s *Stream) Jobs() []v1alpha1.Job {
	s.ns.t.Helper()
	var jobs v1alpha1.JobList
	s.list(&jobs)
	return jobs.Items
}

// Pods returns the Stream's task pods.
func (s *Stream) Pods() []corev1.Pod {
	s.ns.t.Helper()
	var pods corev1.PodList
	s.list(&pods)
	return pods.Items
}

func (s *Stream) list(list client.ObjectList) {
	s.ns.t.Helper()
	s.ns.Must(s.ns.Client.List(s.ns.t.Context(), list, client.InNamespace(s.ns.Name), client.MatchingLabels{v1alpha1.StreamLabel: s.Name}))
}

// Delete deletes the Stream and waits until it is gone.
func (s *Stream) Delete() {
	s.ns.t.Helper()
	stream := &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns.Name, Name: s.Name}}
	s.ns.Must(s.ns.Client.Delete(s.ns.t.Context(), stream))
	s.ns.AwaitGone(stream)
}

// Drop makes a file appear whole on the claim, as a careful producer does. The file is dated a second ago. Otherwise a
// Stream would wait for it to settle, and files that are dropped before the Stream starts could fall into different batches.
func (ns *Namespace) Drop(path, content string) {
	ns.t.Helper()
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	ns.Put(hidden, content)
	ns.Must(os.Chtimes(filepath.Join(ns.Dir, hidden), time.Time{}, time.Now().Add(-time.Second)))
	ns.Must(os.Rename(filepath.Join(ns.Dir, hidden), filepath.Join(ns.Dir, path)))
}

// Parts returns the parts that a folder has now, concatenated. Unlike Output, it may be called while a Stream writes there.
func (ns *Namespace) Parts(folder string) string {
	var text strings.Builder
	parts, _ := filepath.Glob(filepath.Join(ns.Dir, folder, "part-*")) // The pattern is valid.
	for _, part := range parts {
		content, _ := os.ReadFile(part) // It may have just been replaced.
		text.Write(content)
	}
	return text.String()
}

// Edit changes the Stream's spec, whatever becomes of its status meanwhile.
func (s *Stream) Edit(change func(*v1alpha1.StreamSpec)) error {
	before := s.Get()
	after := before.DeepCopy()
	change(&after.Spec)
	return s.ns.Client.Patch(s.ns.t.Context(), after, client.MergeFrom(before))
}
