package s3test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bucketName(n int32) string { return fmt.Sprintf("bucket-%d", n) }

// Bucket returns the name of a new, empty bucket. The first is the one that proved the server ready:
// a young server can take many seconds to make another writable.
func (s *Server) Bucket(t testing.TB) string {
	t.Helper()
	n := s.buckets.Add(1)
	name := bucketName(n)
	if n > 1 {
		_, err := s.api.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
		must(t, err)
	}
	return name
}

// Put writes an object.
func (s *Server) Put(t testing.TB, bucket, key string, content []byte) {
	t.Helper()
	_, err := s.api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(content)})
	must(t, err)
}

// Get reads an object.
func (s *Server) Get(t testing.TB, bucket, key string) []byte {
	t.Helper()
	got, err := s.api.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	must(t, err)
	content, err := io.ReadAll(got.Body)
	must(t, errors.Join(err, got.Body.Close()))
	return content
}

// Keys lists the keys that start with prefix.
func (s *Server) Keys(t testing.TB, bucket, prefix string) []string {
	t.Helper()
	var keys []string
	for pages := s3.NewListObjectsV2Paginator(s.api, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		must(t, err)
		for _, o := range page.Contents {
			keys = append(keys, *o.Key)
		}
	}
	return keys
}

// Uploads counts a bucket's unfinished multipart uploads, up to a page of them.
func (s *Server) Uploads(t testing.TB, bucket string) int {
	t.Helper()
	page, err := s.api.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket})
	must(t, err)
	return len(page.Uploads)
}
