//go:build s3

package data_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAppendToTheRootOfABucketListsOnlyWhatJobsPublished(t *testing.T) {
	t.Parallel()
	testAppendingToRoot(t, newS3Site(t, server(t).Bucket(t), ""))
}

func TestAppendDoesNotListABucket(t *testing.T) {
	t.Parallel()
	s := newPrefix(t)
	cycle(t, s.Storage, s.appending("out", 0, 1))
	_, earlier, _ := strings.Cut(strings.TrimPrefix(s.root, "s3://")+"out/part-"+stampOf(0)+"-00000", "/")
	s.Storage = through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if query := r.URL.Query(); query.Has("list-type") && strings.HasPrefix(earlier, query.Get("prefix")) {
			t.Errorf("the append listed %q", query.Get("prefix"))
		}
		next.ServeHTTP(w, r)
	})
	cycle(t, s.Storage, s.appending("out", 1, 1))
}

// A delayed publisher of an earlier append can write or delete _SUCCESS at any step of this one.
func TestAppendOutlastsALateRequestForSuccess(t *testing.T) {
	t.Parallel()
	const success = "p/out/_SUCCESS"
	original := newSealedOutput(t, newPrefix(t), appendTo)
	for name, late := range map[string]func(sealedOutput){
		"write": func(c sealedOutput) { c.put(tree{success: ""}) },
		"delete": func(c sealedOutput) {
			// Without this file, that publisher would put _SUCCESS back itself.
			if _, unfinished := c.tree()["p/out/.millrace-unfinished"]; unfinished {
				c.remove(success)
			}
		},
	} {
		for step, more := int64(1), true; more; step++ {
			c := original.copyTo(newPrefix(t))
			before, reached := atStep(step, func() { late(c) }, nil)
			interrupted, ctx := c.interruptible(before)
			must(t, destination(t, interrupted, c.work).Publish(ctx))
			equal(t, "output after a late "+name, c.tree(), c.after)
			more = reached()
		}
	}
}

func TestAppendWhoseStagingAreaIsDeletedMidwayDoesNotSucceed(t *testing.T) {
	t.Parallel()
	c := newSealedOutput(t, newPrefix(t), appendTo)
	var deleted atomic.Bool
	deleting := through(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete && !deleted.Swap(true) {
			for name := range c.sealed {
				if strings.Contains(name, wire.StagingPrefix) {
					c.remove(name)
				}
			}
		}
		next.ServeHTTP(w, r)
	})
	wantFatal(t, destination(t, deleting, c.work).Publish(t.Context()), wire.ReasonBadOutput)
	delete(c.before, "p/out/_SUCCESS")
	equal(t, "output", c.visible(), c.before)
}
