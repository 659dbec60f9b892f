package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// `resume` and `run --time` ask a Stream for one Job through an annotation, and follow that Job.

const (
	requestPollInterval = 200 * time.Millisecond
	// stallPatience is how long a stalled Stream may take to show that it has seen a request. If it stalls again at once,
	// its status may never change.
	stallPatience = 15 * time.Second
)

// request is one such use of the annotation.
type request struct {
	*run
	client client.WithWatch
	// stream is the Stream as it was last read.
	stream *v1alpha1.Stream
	value  string
}

// pendingRequest returns the annotation's value, unless the Stream has acted on it.
func pendingRequest(stream *v1alpha1.Stream) string {
	if value := stream.Annotations[v1alpha1.RequestAnnotation]; value != stream.Status.HandledRequest {
		return value
	}
	return ""
}

// send sets the annotation once ready holds. The version check makes sure that it holds of the very Stream that is changed.
func (q *request) send(ctx context.Context, words string, ready func(*v1alpha1.Stream) (bool, error)) error {
	q.value = words + " " + rand.Text()[:8]
	return q.poll(ctx, func() (bool, error) {
		if ok, err := ready(q.stream); !ok || err != nil {
			return false, err
		}
		changed := q.stream.DeepCopy()
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, v1alpha1.RequestAnnotation, q.value)
		err := q.client.Patch(ctx, changed, client.MergeFromWithOptions(q.stream, client.MergeFromWithOptimisticLock{}), fieldOwner)
		if apierrors.IsConflict(err) {
			return false, nil
		}
		q.stream = changed
		return true, err
	})
}

// poll reads the Stream again and again until done holds.
func (q *request) poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		pause(ctx, requestPollInterval)
		var current *v1alpha1.Stream
		err := outlastOutages(ctx, func() (_ bool, err error) {
			current, err = currentStream(ctx, q.client, q.stream)
			return err == nil, err
		}, func(error) {})
		if err != nil {
			return err
		} else if current == nil {
			return exitError{fmt.Errorf("stream %s was deleted", q.stream.Name), ExitJobFailed}
		}
		q.stream = current
	}
}

// awaitJob returns the Job that the request has got. It is nil if the Stream has acted on the request and has no such Job.
func (q *request) awaitJob(ctx context.Context) (*v1alpha1.Job, error) {
	sent, sentAt, said := q.stream.ResourceVersion, time.Now(), q.stream.Status.Message
	err := q.poll(ctx, func() (bool, error) {
		switch status := &q.stream.Status; {
		case pendingRequest(q.stream) != q.value:
			return true, nil
		case status.Phase == v1alpha1.PhaseStalled && (q.stream.ResourceVersion != sent || time.Since(sentAt) > stallPatience):
			return false, q.stalled(q.stream)
		case status.Message != said && status.Message != "":
			said = status.Message
			q.notef("stream %s: %s", q.stream.Name, oneLine(said))
		}
		return false, nil
	})
	if ctx.Err() != nil {
		return nil, errors.New("interrupted; the request stands, and the stream will act on it")
	} else if err != nil {
		return nil, err
	}
	jobs, err := listBatches(ctx, q.client, q.stream)
	if at := slices.IndexFunc(jobs.Items, func(job v1alpha1.Job) bool { return job.Spec.Batch.Request == q.value }); at >= 0 {
		return &jobs.Items[at], nil
	}
	if err == nil && q.stream.Status.HandledRequest != q.value {
		err = fmt.Errorf("another request to stream %s has taken the place of this one", q.stream.Name)
	}
	return nil, err
}
