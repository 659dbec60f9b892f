package bucket

import (
	"bytes"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// partsPerSize is how many parts are sent before they grow, so that only huge objects need much memory.
const partsPerSize = 1000

// Writer streams an object of unknown size. It holds two parts: one being filled and one being sent.
// The object appears at Commit.
type Writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	bucket Bucket
	key    string

	filling, sending []byte
	// upload is nil while the object fits in one part.
	upload *multipart
	// etags belongs to the sender while there is one.
	sender errgroup.Group
	etags  []*string
	parts  int
}

// Create starts an object. The Writer ends with Commit, or else with Abort.
func (b Bucket) Create(ctx context.Context, key string) *Writer {
	ctx, cancel := context.WithCancel(ctx)
	return &Writer{ctx: ctx, cancel: cancel, bucket: b, key: key}
}

func (l Limits) partSize(sent int) int { return int(l.UploadPart) * (1 + sent/partsPerSize) }

// Write adds to the object.
func (w *Writer) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if len(w.filling) == w.bucket.Limits.partSize(w.parts) {
			if err := w.send(); err != nil {
				return n, err
			}
		}
		room := w.bucket.Limits.partSize(w.parts) - len(w.filling)
		if w.upload != nil {
			w.filling = slices.Grow(w.filling, room)
		}
		taken := min(len(p)-n, room)
		w.filling = append(w.filling, p[n:n+taken]...)
		n += taken
	}
	return n, nil
}

func (w *Writer) send() (err error) {
	if err := w.sender.Wait(); err != nil {
		return err
	}
	if w.parts == maxParts {
		return wire.Fatalf(wire.ReasonLimitExceeded, "a task's file for s3://%s outgrew the %d parts of an upload; use more tasks", w.bucket.name, maxParts)
	}
	if w.upload == nil {
		if w.upload, err = w.bucket.startMultipart(w.ctx, w.key); err != nil {
			return err
		}
	}
	w.parts++
	w.filling, w.sending = w.sending[:0], w.filling
	part := &s3.UploadPartInput{
		Bucket: &w.bucket.name, Key: &w.key, UploadId: w.upload.id, PartNumber: aws.Int32(int32(w.parts)), Body: bytes.NewReader(w.sending),
	}
	w.sender.Go(func() error {
		// S3 refuses a part with a kind of checksum that its upload did not declare.
		sent, err := w.bucket.api.UploadPart(w.ctx, part, func(o *s3.Options) {
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		})
		if err == nil {
			w.etags = append(w.etags, sent.ETag)
		}
		return w.bucket.explain("write", w.key, err)
	})
	return nil
}

// Commit makes the object appear.
func (w *Writer) Commit() error {
	defer w.cancel()
	if w.upload == nil {
		return w.bucket.Put(w.ctx, w.key, w.filling)
	}
	if err := w.send(); err != nil {
		return err
	}
	if err := w.sender.Wait(); err != nil {
		return err
	}
	return w.upload.complete(w.ctx, w.etags)
}

// Abort drops the parts that were sent. AbortUploads finds any that it cannot.
func (w *Writer) Abort() {
	w.cancel()
	_ = w.sender.Wait()
	if w.upload != nil {
		_ = w.upload.abort(w.ctx)
	}
}
