//go:build s3

package data_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/s3test"
)

var (
	// launched waits until the server that all tests share is ready.
	launched = sync.OnceValues(s3test.Launch)
	// sharedBucket holds most sites, since the server is slow to make a bucket writable.
	sharedBucket     string
	makeSharedBucket sync.Once
	prefixes         atomic.Int32
	// environment guards the AWS_* variables, which a client reads once, when it is made.
	environment sync.Mutex
)

func TestMain(m *testing.M) {
	go func() { _, _ = launched() }()
	bucketKinds["s3"] = newPrefix
	m.Run()
	if s, err := launched(); err == nil {
		s.Stop()
	}
}

func server(t *testing.T) *s3test.Server {
	s, err := launched()
	must(t, err)
	return s
}

// newPrefix is a site in the shared bucket.
func newPrefix(t *testing.T) *site {
	s := server(t)
	makeSharedBucket.Do(func() { sharedBucket = s.Bucket(t) })
	return newS3Site(t, sharedBucket, fmt.Sprintf("site%d/", prefixes.Add(1)))
}

func newS3Site(t *testing.T, bucketName, prefix string) *site {
	s := &site{Storage: connect(t), root: "s3://" + bucketName + "/" + prefix}
	s.put = func(files tree) {
		for name, content := range files {
			server(t).Put(t, bucketName, prefix+name, []byte(content))
		}
	}
	direct, err := s.Bucket(location.Location{Scheme: location.S3, Root: bucketName})
	must(t, err)
	s.remove = func(name string) { must(t, direct.Delete(t.Context(), prefix+name)) }
	s.tree = func() tree {
		files := tree{}
		for _, key := range server(t).Keys(t, bucketName, prefix) {
			files[strings.TrimPrefix(key, prefix)] = string(server(t).Get(t, bucketName, key))
		}
		return files
	}
	s.interruptible = func(before func() error) (*storage.Storage, context.Context) {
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

// connect returns a Storage with the smallest parts that S3 allows. Its only AWS_* variables are the server's,
// and then these, as NAME=value.
func connect(t *testing.T, overrides ...string) *storage.Storage {
	variables := append(server(t).Env(), overrides...)
	environment.Lock()
	defer environment.Unlock()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			must(t, os.Unsetenv(name))
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		must(t, os.Setenv(name, value))
	}
	s := storage.New("")
	s.PartSizes = storage.PartSizes{Upload: 5 << 20, Copy: 5 << 20}
	_, err := s.Bucket(location.Location{Scheme: location.S3})
	must(t, err)
	return s
}

// through returns a Storage whose requests reach the server by way of a handler.
func through(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) *storage.Storage {
	target, err := url.Parse(server(t).URL)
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
	return connect(t, "AWS_ENDPOINT_URL="+proxy.URL)
}

func noise(size int) string {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}

func TestLargeObjectIsUploadedAndCopiedInParts(t *testing.T) {
	t.Parallel()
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
	must(t, d.Seal(t.Context(), commit.Gaps{}))
	copied.Store(0)
	must(t, d.Publish(t.Context()))
	equal(t, "parts uploaded and copied", []int32{uploaded.Load(), copied.Load()}, []int32{3, 3})
	if out := s.tree(); len(out) != 2 || out["a b+c%/é/part-00000"] != content {
		t.Error("the published object differs")
	}
}

func TestUnfinishedUploadsAreAborted(t *testing.T) {
	t.Parallel()
	bucket := server(t).Bucket(t)
	s, content := newS3Site(t, bucket, "site/"), noise(5<<20+1)
	d := s.checked(t, s.work("out", 1))
	aborted, orphan := startPart(t, d, 0, 1, content), startPart(t, d, 0, 2, content)
	defer orphan.Abort()
	equal(t, "uploads", server(t).Uploads(t, bucket), 2)
	aborted.Abort()
	equal(t, "uploads after Abort", server(t).Uploads(t, bucket), 1)
	must(t, d.Clean(t.Context()))
	equal(t, "uploads after Clean", server(t).Uploads(t, bucket), 0)
}

func TestListingIsPaged(t *testing.T) {
	t.Parallel()
	s, files := newPrefix(t), tree{}
	for i := range 1001 {
		files[fmt.Sprint(i)] = ""
	}
	s.put(files)
	entries, _, err := formats.Survey(t.Context(), s.Storage, &wire.Read{Paths: []string{s.root}, Format: wire.Read_FORMAT_BYTES}, 1, nil)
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
	t.Parallel()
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
	t.Parallel()
	s := newPrefix(t)
	s.put(tree{"f.gz": gzipped(t, "text\n")})
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Range") != "" {
			w = &brokenWriter{w, 0}
		}
		next.ServeHTTP(w, r)
	})
	if _, err := s.tasks(t, &wire.Read{}, "f.gz"); err == nil || wire.IsFatal(err) {
		t.Errorf("got %v, want an error that is worth a retry", err)
	}
}

func TestWrongSettingsNameTheCause(t *testing.T) {
	t.Parallel()
	for mention, c := range map[string]struct {
		env    []string
		bucket string
		reason string
	}{
		"SignatureDoesNotMatch": {env: []string{"AWS_SECRET_ACCESS_KEY=wrong"}, reason: wire.ReasonAccessDenied},
		"InvalidAccessKeyId":    {env: []string{"AWS_ACCESS_KEY_ID=wrong"}, reason: wire.ReasonAccessDenied},
		"no AWS credentials":    {env: []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}, reason: wire.ReasonAccessDenied},
		`"absent" does not`:     {bucket: "absent", reason: wire.ReasonNoInput},
	} {
		t.Run(mention, func(t *testing.T) {
			s := newPrefix(t)
			s.Storage = connect(t, c.env...)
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

// SeaweedFS cannot hold an object and a folder of one name, so the listing is written out.
func TestEmptyObjectWithKeysBelowItIsAFolder(t *testing.T) {
	t.Parallel()
	s := newPrefix(t)
	s.Storage = through(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		listing := ""
		for _, key := range []string{"in", "in/done", "in/done.txt", "in/done/_SUCCESS", "in/empty"} {
			listing += fmt.Sprintf(`<Contents><Key>%s</Key><Size>0</Size><ETag>"e"</ETag></Contents>`, key)
		}
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", listing)
	})
	listed, err := s.List(t.Context(), &wire.Read{Paths: []string{"s3://bucket/in"}}, false)
	must(t, err)
	equal(t, "files", fmt.Sprint(listed), "[s3://bucket/in/done.txt s3://bucket/in/empty]")
}

func TestSmallObjectsAreFetchedAheadWithOneRequestEach(t *testing.T) {
	t.Parallel()
	s, files, want := newPrefix(t), tree{}, ""
	for i := range 40 {
		files[fmt.Sprintf("in/%02d", i)] = fmt.Sprintln(i)
		want += fmt.Sprintln(i)
	}
	s.put(files)
	var requests atomic.Int32
	thirdIsAskedFor := make(chan struct{})
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		if strings.HasSuffix(r.URL.Path, "/in/01") {
			<-thirdIsAskedFor
		} else if strings.HasSuffix(r.URL.Path, "/in/02") {
			close(thirdIsAskedFor)
		}
		next.ServeHTTP(w, r)
	})
	in := s.first(t, &wire.Read{Paths: []string{s.root + "in"}, FilesPerTask: 40})
	requests.Store(0)
	got, err := io.ReadAll(in)
	must(t, errors.Join(err, in.Close()))
	equal(t, "input", string(got), want)
	equal(t, "requests, of which one verifies the first object", requests.Load(), 41)
}

func TestOnlyTheNamedColumnsOfParquetAreFetched(t *testing.T) {
	t.Parallel()
	const rows, wideBytes = 2000, 4000
	s, wide := newPrefix(t), noise(rows*wideBytes)
	var lines, want strings.Builder
	for i := range rows {
		fmt.Fprintf(&lines, "%d\t%x\n", i, wide[i*wideBytes:][:wideBytes])
		fmt.Fprintln(&want, i)
	}
	must(t, s.writeRows(t, "table", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("n Int", "wide")}, lines.String(), commit.Gaps{}))

	var fetched atomic.Int64
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(countingResponse{w, writers.Counting(w, &fetched)}, r)
	})
	s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, Columns: []string{"n"}}, "table", want.String())
	if narrow := fetched.Load(); narrow > int64(len(wide))/10 {
		t.Errorf("the narrow column cost %d bytes, beside a wide one of %d", narrow, len(wide))
	}
	s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET}, "table", lines.String())
	if all := fetched.Load(); all < int64(len(wide)) {
		t.Errorf("only %d bytes were counted, though the wide column has %d", all, len(wide))
	}
}

// A countingResponse sends its body through a writer that counts it.
type countingResponse struct {
	http.ResponseWriter
	body io.Writer
}

func (r countingResponse) Write(p []byte) (int, error) { return r.body.Write(p) }

func TestChangeToAnObjectFetchedAheadFailsTheTask(t *testing.T) {
	t.Parallel()
	s := newPrefix(t)
	s.put(tree{"in/a": "old\n", "in/b": "old\n"})
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/in/b") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("ETag", `"another"`) // As from a server that ignores If-Match.
		_, _ = io.WriteString(w, "new\n")
	})
	_, err := s.tasks(t, &wire.Read{FilesPerTask: 2}, "in")
	wantFatal(t, err, wire.ReasonInputChanged, s.root+"in/b")
}

func TestManyObjectsAreDeletedTogetherOrElseOneByOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer, lastKey string
		wantSingle      int32
	}{
		"together":      {lastKey: "a&<b>"},
		"refused":       {answer: "<Error><Code>NotImplemented</Code></Error>", lastKey: "last", wantSingle: 21},
		"partly failed": {answer: "<DeleteResult><Error><Key>0</Key><Code>InternalError</Code></Error></DeleteResult>", lastKey: "last", wantSingle: 21},
		"unfit for XML": {lastKey: "ke\rpt", wantSingle: 21},
	} {
		t.Run(name, func(t *testing.T) {
			s, doomed := newPrefix(t), tree{c.lastKey: ""}
			for i := range 20 {
				doomed[fmt.Sprint(i)] = ""
			}
			s.put(union(doomed, tree{"kept": ""}))
			var single atomic.Int32
			at, err := location.Parse(s.root)
			must(t, err)
			bucket, err := through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodDelete {
					single.Add(1)
				} else if c.answer != "" {
					if strings.HasPrefix(c.answer, "<Error>") {
						w.WriteHeader(http.StatusNotImplemented)
					}
					_, _ = io.WriteString(w, c.answer)
					return
				}
				next.ServeHTTP(w, r)
			}).Bucket(at)
			must(t, err)
			var keys []string
			for name := range doomed {
				keys = append(keys, at.Path+"/"+name)
			}
			must(t, bucket.DeleteAll(t.Context(), keys))
			equal(t, "what is left", s.tree(), tree{"kept": ""})
			equal(t, "single requests", single.Load(), c.wantSingle)
		})
	}
}
