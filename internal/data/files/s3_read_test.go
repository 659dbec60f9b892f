//go:build s3

package files

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// SeaweedFS cannot hold an object and a folder of one name, so the listing is written out.
func TestEmptyObjectWithKeysBelowItIsAFolder(t *testing.T) {
	s := newPrefix(t)
	s.Storage = through(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		listing := ""
		for _, key := range []string{"in", "in/done", "in/done.txt", "in/done/_SUCCESS", "in/empty"} {
			listing += fmt.Sprintf(`<Contents><Key>%s</Key><Size>0</Size><ETag>"e"</ETag></Contents>`, key)
		}
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", listing)
	})
	listed, err := s.list(t.Context(), &wire.Read{Paths: []string{"s3://bucket/in"}})
	must(t, err)
	equal(t, "files", fmt.Sprint(listed), "[s3://bucket/in/done.txt s3://bucket/in/empty]")
}
