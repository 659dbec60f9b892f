//go:build s3

package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/files/bucket"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/s3test"
)

var server *s3test.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = s3test.Launch(); err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	siteKinds["s3"] = newPrefix
	m.Run()
}

var (
	sharedBucket string
	prefixes     int
)

// newPrefix is a site in a shared bucket, since the server is slow to make a bucket writable.
func newPrefix(t *testing.T) *site {
	if sharedBucket == "" {
		sharedBucket = server.Bucket(t)
	}
	prefixes++
	return newS3Site(t, sharedBucket, fmt.Sprintf("site%d/", prefixes))
}

func newS3Site(t *testing.T, bucketName, prefix string) *site {
	server.Setenv(t)
	s := &site{Storage: connect(t), root: "s3://" + bucketName + "/" + prefix}
	s.put = func(files tree) {
		for name, content := range files {
			server.Put(t, bucketName, prefix+name, []byte(content))
		}
	}
	direct, err := s.buckets.client()
	must(t, err)
	s.remove = func(name string) { must(t, direct.Bucket(bucketName).Delete(t.Context(), prefix+name)) }
	s.tree = func() tree {
		files := tree{}
		for _, key := range server.Keys(t, bucketName, prefix) {
			files[strings.TrimPrefix(key, prefix)] = string(server.Get(t, bucketName, key))
		}
		return files
	}
	s.interruptible = func(before func() error) (*Storage, context.Context) {
		// Requests pass one at a time, so that none is still under way when a refusal is seen.
		var turn sync.Mutex
		return through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			turn.Lock()
			defer turn.Unlock()
			if before() != nil {
				w.WriteHeader(http.StatusGone)
				return
			}
			next.ServeHTTP(w, r)
		}), t.Context()
	}
	return s
}

// connect returns a Storage with the settings of this moment, and the smallest parts that S3 allows.
func connect(t *testing.T) *Storage {
	s := New("")
	client, err := s.buckets.client()
	must(t, err)
	client.Limits = bucket.Limits{UploadPart: 5 << 20, CopyPart: 5 << 20}
	return s
}

// through returns a Storage whose requests reach the server by way of a handler.
func through(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) *Storage {
	target, err := url.Parse(server.URL)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	next.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The server may answer before the proxy has seen the end of a streamed body.
		body, err := io.ReadAll(r.Body)
		if err == nil {
			r.Body = io.NopCloser(bytes.NewReader(body))
			handle(w, r, next)
		}
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	return connect(t)
}

func noise(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func TestLargeObjectIsUploadedAndCopiedInParts(t *testing.T) {
	s := newPrefix(t)
	var uploaded, copied atomic.Int32
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Copy-Source-Range") != "" {
			copied.Add(1)
		} else if r.URL.Query().Has("partNumber") {
			uploaded.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	content := noise(10<<20 + 1)
	d := s.checked(t, s.work("a b+c%/é", 1))
	must(t, startPart(t, d, 0, 1, content).Commit())
	must(t, d.Seal(t.Context()))
	copied.Store(0)
	must(t, d.Publish(t.Context()))
	equal(t, "parts uploaded and copied", []int32{uploaded.Load(), copied.Load()}, []int32{3, 3})
	if out := s.tree(); len(out) != 2 || out["a b+c%/é/part-00000"] != content {
		t.Error("the published object differs")
	}
}

func TestUnfinishedUploadsAreAborted(t *testing.T) {
	s, content := newPrefix(t), noise(5<<20+1)
	d := s.checked(t, s.work("out", 1))
	aborted, orphan := startPart(t, d, 0, 1, content), startPart(t, d, 0, 2, content)
	defer orphan.Abort()
	equal(t, "uploads", server.Uploads(t, sharedBucket), 2)
	aborted.Abort()
	equal(t, "uploads after Abort", server.Uploads(t, sharedBucket), 1)
	must(t, d.Clean(t.Context()))
	equal(t, "uploads after Clean", server.Uploads(t, sharedBucket), 0)
}

func TestListingIsPaged(t *testing.T) {
	s, files := newPrefix(t), tree{}
	for i := range 1001 {
		files[fmt.Sprint(i)] = ""
	}
	s.put(files)
	entries, _, err := s.List(t.Context(), &wire.Read{Paths: []string{s.root}, Format: wire.Read_FORMAT_BYTES}, 1)
	must(t, err)
	equal(t, "tasks", len(entries), len(files))
}

// brokenWriter drops the connection after some of the body.
type brokenWriter struct {
	http.ResponseWriter
	left int
}

func (b *brokenWriter) Write(p []byte) (int, error) {
	n, err := b.ResponseWriter.Write(p[:min(len(p), b.left)])
	if b.left -= n; n < len(p) {
		_ = http.NewResponseController(b.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestReadSurvivesThrottlingAndBrokenDownloads(t *testing.T) {
	s := newPrefix(t)
	content := "short\n" + strings.Repeat("x", 500_000) + "\nlast\n"
	s.put(tree{"f": content})
	var requests atomic.Int32
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) == 2 {
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(&brokenWriter{w, 50_000}, r)
	})
	got, err := s.tasks(t, &wire.Read{SplitSize: 200_000}, "f")
	must(t, err)
	if len(got) != 3 || strings.Join(got, "") != content {
		t.Errorf("%d tasks did not get the object's lines", len(got))
	}
}

func TestDownloadThatKeepsBreakingIsNotBadInput(t *testing.T) {
	s := newPrefix(t)
	s.put(tree{"f.gz": gzipped(t, "text\n")})
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Range") != "" {
			w = &brokenWriter{w, 0}
		}
		next.ServeHTTP(w, r)
	})
	if _, err := s.tasks(t, &wire.Read{}, "f.gz"); err == nil || isFatal(err) {
		t.Errorf("got %v, want an error that is worth a retry", err)
	}
}

func TestWrongSettingsNameTheCause(t *testing.T) {
	for mention, c := range map[string]struct {
		env    map[string]string
		bucket string
		reason string
	}{
		"SignatureDoesNotMatch": {env: map[string]string{"AWS_SECRET_ACCESS_KEY": "wrong"}, reason: wire.ReasonAccessDenied},
		"InvalidAccessKeyId":    {env: map[string]string{"AWS_ACCESS_KEY_ID": "wrong"}, reason: wire.ReasonAccessDenied},
		"no AWS credentials":    {env: map[string]string{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, reason: wire.ReasonAccessDenied},
		`"absent" does not`:     {bucket: "absent", reason: wire.ReasonNoInput},
	} {
		t.Run(mention, func(t *testing.T) {
			s := newPrefix(t)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			s.Storage = connect(t)
			writeReason := c.reason
			if c.bucket != "" {
				s.root, writeReason = "s3://"+c.bucket+"/", wire.ReasonOutputNotWritable
			}
			_, err := s.tasks(t, &wire.Read{AllowEmpty: true}, "in")
			wantFatal(t, err, c.reason, mention)
			wantFatal(t, check(t, destination(t, s.Storage, s.work("out", 1))), writeReason, mention)
		})
	}
}
