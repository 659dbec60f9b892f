package storage

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// maxDeletes is S3's limit on the keys of one request.
	maxDeletes           = 1000
	deleteRequestsAtOnce = 4
)

func (b s3Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if err = b.explain("delete", key, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// DeleteAll falls back on a request for each key, since some servers and policies refuse batches. That also explains any error.
func (b s3Bucket) DeleteAll(ctx context.Context, keys []string) error {
	batches := slices.Collect(slices.Chunk(keys, maxDeletes))
	return InParallel(ctx, deleteRequestsAtOnce, len(batches), func(ctx context.Context, i int) error {
		batch := batches[i]
		if len(batch) > RequestsAtOnce && b.deletedTogether(ctx, batch) {
			return nil
		}
		return InParallel(ctx, RequestsAtOnce, len(batch), func(ctx context.Context, i int) error { return b.Delete(ctx, batch[i]) })
	})
}

// deletedTogether reports whether the server has confirmed the deletion of every key.
func (b s3Bucket) deletedTogether(ctx context.Context, keys []string) bool {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i, key := range keys {
		if !survivesXML(key) {
			return false
		}
		objects[i].Key = &key
	}
	answer, err := b.api.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: objects}}, func(o *s3.Options) {
		// Servers that do not know AWS's newer checksums insist on this one.
		o.APIOptions, o.Retryer = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware), aws.NopRetryer{}
	})
	return err == nil && len(answer.Errors) == 0 && len(answer.Deleted) == len(keys)
}

// survivesXML is false for a key that a server might read as another.
func survivesXML(key string) bool {
	return utf8.ValidString(key) && strings.TrimSpace(key) == key && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) })
}
