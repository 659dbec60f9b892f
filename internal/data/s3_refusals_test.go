//go:build s3

package data_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// refusing puts a server in front of the site's that answers some requests with this status.
func (s *site) refusing(t *testing.T, status int, refuses func(*http.Request) bool) {
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if refuses(r) {
			http.Error(w, "<Error><Code>Refused</Code></Error>", status)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func isCopy(r *http.Request) bool { return r.Header.Get("X-Amz-Copy-Source") != "" }

func TestCheckTriesWhatPublishingNeeds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status  int
		refuses func(*http.Request) bool
	}{
		"copies forbidden":           {http.StatusForbidden, isCopy},
		"copies not implemented":     {http.StatusNotImplemented, isCopy},
		"conditions not implemented": {http.StatusNotImplemented, func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }},
		"deleting forbidden":         {http.StatusForbidden, func(r *http.Request) bool { return r.Method == http.MethodDelete }},
		"reading forbidden":          {http.StatusForbidden, func(r *http.Request) bool { return r.URL.Query().Get("x-id") == "GetObject" }},
		"uploads not understood":     {http.StatusBadRequest, func(r *http.Request) bool { return r.URL.Query().Has("uploads") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPrefix(t)
			s.refusing(t, c.status, c.refuses)
			wantFatal(t, check(t, destination(t, s.Storage, s.work("out", 1))), wire.ReasonOutputNotWritable, "Refused")
			equal(t, "what is left", s.tree(), nil)
		})
	}
}

func TestSealTriesCopyingInPartsIfAFileNeedsIt(t *testing.T) {
	t.Parallel()
	s := newPrefix(t)
	s.refusing(t, http.StatusNotImplemented, func(r *http.Request) bool { return isCopy(r) && r.URL.Query().Has("partNumber") })
	s.publish(t, s.work("small", 1), tree{"a": "1"})
	d := s.checked(t, s.work("large", 1))
	stageFiles(t, d, 0, tree{"a": noise(5<<20 + 1)})
	wantFatal(t, d.Seal(t.Context(), commit.Gaps{}), wire.ReasonOutputNotWritable, "copy a part")
}

func TestRefusedPublishKeepsBothVersions(t *testing.T) {
	t.Parallel()
	c := newSealedOutput(t, newPrefix(t), overwrite)
	var mended atomic.Bool
	c.refusing(t, http.StatusForbidden, func(r *http.Request) bool { return isCopy(r) && !mended.Load() })
	d := destination(t, c.Storage, c.work)
	wantFatal(t, d.Publish(t.Context()), wire.ReasonAccessDenied)
	wantFatal(t, d.Clean(t.Context()), wire.ReasonAccessDenied)
	delete(c.before, "p/out/_SUCCESS")
	equal(t, "old output", c.visible(), c.before)

	mended.Store(true)
	must(t, d.Publish(t.Context()))
	equal(t, "output", c.tree(), c.after)
}

func TestOldOutputStaysWholeIfAStagedFileIsLost(t *testing.T) {
	t.Parallel()
	c := newSealedOutput(t, newPrefix(t), overwrite)
	for name, content := range c.tree() {
		if strings.Contains(name, wire.StagingPrefix) && content == "3" {
			c.remove(name)
		}
	}
	wantFatal(t, destination(t, c.Storage, c.work).Publish(t.Context()), wire.ReasonBadOutput, "d/c")
	equal(t, "output", c.visible(), c.before)
}

func TestRootOfABucketIsReplacedOnlyIfItHoldsNothingElse(t *testing.T) {
	t.Parallel()
	testRoot(t, newS3Site(t, server(t).Bucket(t), ""), "")
}
