package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	// firstOverrun is how far past the expected end the first request goes. It doubles with each further one.
	firstOverrun = 64 << 10
	// maxResumes bounds the broken downloads in a row that bring no byte.
	maxResumes = 5
)

// Open reads exactly this version of an object, from start to its size, resuming if a download breaks.
// It asks for little more than [start, end) until the caller reads further.
func (b Bucket) Open(ctx context.Context, o Object, start, end int64) io.ReadCloser {
	return &reader{ctx: ctx, bucket: b, object: o, offset: start, end: end, overrun: firstOverrun}
}

type reader struct {
	ctx    context.Context
	bucket Bucket
	object Object
	// end is where the current request ends.
	offset, end, overrun int64

	body   io.ReadCloser
	hangUp context.CancelFunc
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset >= r.object.Size {
		return 0, io.EOF
	}
	for failures := 0; len(p) > 0; failures++ {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, err
			}
		}
		// The clock runs only while the caller waits, so a slow command is no stall.
		watchdog := time.AfterFunc(stallTimeout, r.hangUp)
		n, err := io.ReadAtLeast(r.body, p[:min(int64(len(p)), r.end-r.offset)], 1)
		watchdog.Stop()
		if r.offset += int64(n); err != nil || r.offset == r.end {
			r.drop()
		}
		if n > 0 {
			return n, nil
		}
		if failures == maxResumes {
			// The cause may be io.EOF, which must not be taken for the object's end.
			return 0, fmt.Errorf("the download keeps breaking at byte %d: %s", r.offset, err.Error())
		}
	}
	return 0, nil
}

func (r *reader) request() error {
	r.end = min(max(r.end, r.offset)+r.overrun, r.object.Size)
	r.overrun = min(2*r.overrun, r.object.Size)
	ctx, hangUp := context.WithCancel(r.ctx)
	got, err := r.bucket.api.GetObject(ctx, &s3.GetObjectInput{
		Bucket:  &r.bucket.name,
		Key:     &r.object.Key,
		IfMatch: aws.String(`"` + r.object.ETag + `"`),
		Range:   aws.String(fmt.Sprintf("bytes=%d-%d", r.offset, r.end-1)),
	})
	if err != nil {
		hangUp()
		if err = r.bucket.explain("read", r.object.Key, err); errors.Is(err, io.EOF) {
			err = errors.New(err.Error()) // A dropped connection is not the object's end.
		}
		return err
	}
	r.body, r.hangUp = got.Body, hangUp
	if got.ContentRange == nil && r.offset > 0 {
		r.drop()
		return errors.New("the server ignored the range that was asked for")
	}
	return nil
}

func (r *reader) drop() {
	if r.body != nil {
		_ = r.body.Close() // Nothing was written.
		r.hangUp()
		r.body = nil
	}
}

func (r *reader) Close() error {
	r.drop()
	return nil
}
