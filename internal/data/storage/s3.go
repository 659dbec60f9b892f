package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// maxKeyBytes is S3's limit on a key.
const maxKeyBytes = 1024

// s3Bucket is a Multipart Bucket at AWS or on a compatible server.
type s3Bucket struct {
	api   *s3.Client
	name  string
	parts PartSizes
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (b s3Bucket) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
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
				o := Object{Key: aws.ToString(listed.Key), Size: aws.ToInt64(listed.Size), Version: unquote(listed.ETag)}
				o.Modified = aws.ToTime(listed.LastModified).UnixNano()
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

func (b s3Bucket) Stat(ctx context.Context, key string) (Object, error) {
	head, err := b.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return Object{}, b.explain("read", key, err)
	}
	return Object{Key: key, Size: aws.ToInt64(head.ContentLength), Version: unquote(head.ETag)}, nil
}

func (b s3Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	got, err := b.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return nil, b.explain("read", key, err)
	}
	content, err := io.ReadAll(got.Body)
	return content, b.explain("read", key, errors.Join(err, got.Body.Close()))
}

func (b s3Bucket) GetRange(ctx context.Context, o Object, start, end int64) (io.ReadCloser, error) {
	got, err := b.api.GetObject(ctx, &s3.GetObjectInput{
		Bucket: &b.name, Key: &o.Key, IfMatch: aws.String(`"` + o.Version + `"`), Range: byteRange(start, end),
	})
	if err != nil {
		return nil, b.explain("read", o.Key, err)
	}
	if got.ETag != nil && unquote(got.ETag) != o.Version { // Some servers ignore If-Match.
		_ = got.Body.Close()
		return nil, ErrChanged
	}
	if got.ContentRange == nil && start > 0 {
		_ = got.Body.Close()
		return nil, errors.New("the server ignored the range that was asked for")
	}
	return got.Body, nil
}

func byteRange(start, end int64) *string { return aws.String(fmt.Sprintf("bytes=%d-%d", start, end-1)) }

func (s3Bucket) CheckKey(key string) error {
	if !utf8.ValidString(key) || len(key) > maxKeyBytes {
		return fmt.Errorf("an S3 key must be UTF-8 and at most %d bytes long", maxKeyBytes)
	}
	return nil
}

func (b s3Bucket) Put(ctx context.Context, key string, content []byte) error {
	_, err := b.api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content)})
	return b.explain("write", key, err)
}

func (b s3Bucket) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	// Some servers ignore If-None-Match. Looking first means that even they overwrite only in a true race.
	if _, err := b.Stat(ctx, key); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := b.api.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content), IfNoneMatch: aws.String("*")})
	if err = b.explain("write", key, err); errors.Is(err, ErrChanged) {
		return nil
	}
	return err
}
