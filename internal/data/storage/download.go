package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

const (
	// firstOverrun is how far past the expected end the first request goes. It doubles with each further one.
	firstOverrun = 64 << 10
	// maxResumes bounds how many responses in a row may break before they bring a byte.
	maxResumes = 5
	// stallTimeout bounds the wait for more of a response.
	stallTimeout = 30 * time.Second
)

// download reads the listed version of an object from offset to its size, and resumes if a response breaks.
// It requests little more than the bytes before end, until the caller reads further.
type download struct {
	ctx    context.Context
	bucket Bucket
	file   File
	// end is where the current request ends.
	offset, end, overrun int64

	body   io.ReadCloser
	cancel context.CancelFunc
}

func (r *download) Read(p []byte) (int, error) {
	if r.offset >= r.file.Size {
		return 0, io.EOF
	}
	for failures := 0; len(p) > 0; failures++ {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, err
			}
		}
		// The timer runs only while the caller waits, so that a slow command is not taken for a stall.
		watchdog := time.AfterFunc(stallTimeout, r.cancel)
		n, err := io.ReadAtLeast(r.body, p[:min(int64(len(p)), r.end-r.offset)], 1)
		watchdog.Stop()
		if r.offset += int64(n); err != nil || r.offset == r.end {
			_ = r.Close()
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

func (r *download) request() error {
	r.end = min(max(r.end, r.offset)+r.overrun, r.file.Size)
	r.overrun = min(2*r.overrun, r.file.Size)
	ctx, cancel := context.WithCancel(r.ctx)
	body, err := r.bucket.GetRange(ctx, r.file.object(), r.offset, r.end)
	if err == nil {
		r.body, r.cancel = body, cancel
		return nil
	}
	cancel()
	switch {
	case errors.Is(err, ErrChanged), errors.Is(err, fs.ErrNotExist):
		return r.file.errChanged()
	case errors.Is(err, io.EOF):
		return errors.New(err.Error()) // A dropped connection must not be taken for the object's end.
	}
	return err
}

// Close ends the current request. A further Read would make another.
func (r *download) Close() error {
	if r.body != nil {
		_ = r.body.Close() // Nothing was written.
		r.cancel()
		r.body = nil
	}
	return nil
}
