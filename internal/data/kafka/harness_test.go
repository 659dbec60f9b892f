package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

const patience = 30 * time.Second

// A reader is a Topic under test, and what it has reported.
type reader struct {
	*WithT
	*Topic
	t     testing.TB
	ctx   context.Context
	stats Stats

	mu        sync.Mutex
	obstacles []string
}

func newReader(t testing.TB, brokers []string, topic string) *reader {
	// Gomega takes context.DeadlineExceeded, an empty struct, for no error where it comes as a second result.
	ctx, cancel := context.WithTimeoutCause(t.Context(), 2*patience, errors.New("the test has waited too long"))
	t.Cleanup(cancel)
	r := &reader{WithT: NewWithT(t), t: t, ctx: ctx}
	r.SetDefaultEventuallyTimeout(patience)
	r.Topic = NewClients(t.TempDir()).Topic(&wire.Kafka{Brokers: brokers, Topic: topic}, false, func(f *wire.Failure) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if f == nil {
			r.obstacles = append(r.obstacles, "over")
		} else {
			r.obstacles = append(r.obstacles, f.GetReason()+": "+f.GetMessage())
		}
	})
	r.clients.silenceGrace = patience
	return r
}

// start returns a new cluster and topic, and a reader of that.
func start(t testing.TB, options kafkatest.Options, partitions int, settings ...string) (*kafkatest.Cluster, string, *reader) {
	cluster := kafkatest.Start(t, options)
	topic := cluster.CreateTopic(t, partitions, settings...)
	r := newReader(t, cluster.Brokers(), topic)
	if secret := cluster.Secret(); len(secret) > 0 {
		r.mount(secret)
	}
	return cluster, topic, r
}

// mount writes a version of the Secret as the kubelet does.
func (r *reader) mount(data map[string][]byte) {
	if r.source.Secret == "" {
		r.source.Secret = "login"
	}
	dir, version := filepath.Join(r.clients.secretsDir, r.source.Secret), ".."+rand.Text()
	r.Expect(os.MkdirAll(filepath.Join(dir, version), 0o700)).To(Succeed())
	for key, value := range data {
		r.Expect(os.WriteFile(filepath.Join(dir, version, key), value, 0o600)).To(Succeed())
		r.Expect(os.Symlink("..data/"+key, filepath.Join(dir, key))).To(Or(Succeed(), MatchError(os.ErrExist)))
	}
	r.Expect(os.Symlink(version, filepath.Join(dir, "..next"))).To(Succeed())
	r.Expect(os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data"))).To(Succeed())
}

func (r *reader) reported() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.obstacles)
}

func (r *reader) extent() Extent {
	r.t.Helper()
	e, err := r.Extent(r.ctx)
	r.Expect(err).NotTo(HaveOccurred())
	return e
}

func span(start, end int64) Extent { return Extent{Ranges: []Range{{0, start, end}}} }

// copyTo reads all of e as one task.
func (r *reader) copyTo(w io.Writer, e Extent) error {
	entry, err := json.Marshal(taskInput{r.source.Topic, e})
	if err != nil {
		return err
	}
	return r.Copy(r.ctx, w, entry, &r.stats, nil)
}

func (r *reader) read(e Extent) (string, error) {
	var out bytes.Buffer
	err := r.copyTo(&out, e)
	return out.String(), err
}

// readLater sends what it has read, or else its error.
func (r *reader) readLater(e Extent) chan string {
	result := make(chan string, 1)
	go func() {
		text, err := r.read(e)
		if err != nil {
			text = "error: " + err.Error()
		}
		result <- text
	}()
	return result
}

// writerFunc lets a test act in the middle of a Copy.
type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func beFatal(reason string, words ...string) types.GomegaMatcher {
	all := []types.GomegaMatcher{HaveField("Class", wire.Failure_CLASS_FATAL), HaveField("Reason", reason)}
	for _, word := range words {
		all = append(all, HaveField("Message", ContainSubstring(word)))
	}
	return WithTransform(wire.FailureOf, And(all...))
}

// numbered returns values of 100 bytes that all differ.
func numbered(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%09d %s", i, strings.Repeat("some text ", 9))
	}
	return values
}

func lines(values ...string) string { return strings.Join(values, "\n") + "\n" }

// beText does not print megabytes when it fails.
func beText(want string) types.GomegaMatcher {
	return WithTransform(func(got string) string {
		if got == want {
			return "the same"
		}
		return fmt.Sprintf("%d bytes in place of %d, starting %.100q", len(got), len(want), got)
	}, Equal("the same"))
}
