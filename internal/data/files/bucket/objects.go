package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Object is one version of a key.
type Object struct {
	Key  string
	Size int64
	// ETag has no quotes.
	ETag string
}

// IsFolderMarker reports whether the object only stands for a folder, as consoles make them.
func (o Object) IsFolderMarker() bool { return strings.HasSuffix(o.Key, "/") }

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// List yields the objects whose keys start with prefix, a page at a time. It ends after an error.
func (b Bucket) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		// XML cannot carry every key, so the server is asked to escape them.
		pages := s3.NewListObjectsV2Paginator(b.api, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(Object{}, b.explain("list", prefix, err))
				return
			}
			for _, listed := range page.Contents {
				o := Object{Key: aws.ToString(listed.Key), Size: aws.ToInt64(listed.Size), ETag: unquote(listed.ETag)}
				if page.EncodingType == types.EncodingTypeUrl {
					o.Key, err = url.QueryUnescape(o.Key)
				}
				if !yield(o, err) || err != nil {
					return
				}
			}
		}
	}
}

// Stat describes the current version of a key.
func (b Bucket) Stat(ctx context.Context, key string) (Object, error) {
	head, err := b.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return Object{}, b.explain("read", key, err)
	}
	return Object{Key: key, Size: aws.ToInt64(head.ContentLength), ETag: unquote(head.ETag)}, nil
}

// Exists reports whether there is an object at key.
func (b Bucket) Exists(ctx context.Context, key string) (bool, error) {
	_, err := b.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Get returns the whole of a small object.
func (b Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	got, err := b.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return nil, b.explain("read", key, err)
	}
	content, err := io.ReadAll(got.Body)
	return content, b.explain("read", key, errors.Join(err, got.Body.Close()))
}

// Put writes a small object.
func (b Bucket) Put(ctx context.Context, key string, content []byte) error {
	_, err := b.api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content)})
	return b.explain("write", key, err)
}

// PutIfAbsent writes a small object, or leaves the one that is there.
func (b Bucket) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	// Some servers ignore the condition. Looking first leaves them only a true race to lose.
	if found, err := b.Exists(ctx, key); found || err != nil {
		return err
	}
	_, err := b.api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content), IfNoneMatch: aws.String("*")})
	if err = b.explain("write", key, err); errors.Is(err, ErrPrecondition) {
		return nil
	}
	return err
}

// Delete removes an object, if there is one.
func (b Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if err = b.explain("delete", key, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
