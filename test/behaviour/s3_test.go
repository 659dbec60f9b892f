//go:build s3 && !e2e

package behaviour

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/s3test"
)

func TestExampleOnS3(t *testing.T) {
	ns := harness.New(t)
	server := s3test.Start(t)
	bucket := server.Bucket(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s3"}, StringData: map[string]string{}}
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		secret.StringData[name] = value
	}
	ns.Create(secret)

	random := rand.New(rand.NewPCG(4, 4))
	seen := map[int]bool{}
	var want strings.Builder
	for file := range 4 {
		var lines []byte
		for number := range 500 {
			id := random.IntN(700)
			line := fmt.Sprintf(`{"file": %d, "id": "%d", "line": %d}`+"\n", file, id, number)
			lines = append(lines, line...)
			if !seen[id] {
				seen[id] = true
				want.WriteString(line)
			}
		}
		server.Put(t, bucket, fmt.Sprintf("raw/%d.jsonl", file), lines)
	}

	ns.Apply(strings.ReplaceAll(readExample(t, "dedupe-s3"), "s3://events/", "s3://"+bucket+"/")).Succeeds()
	ns.Expect(server.Keys(t, bucket, "unique/_")).To(Equal([]string{"unique/_SUCCESS"}))
	var got strings.Builder
	for _, key := range server.Keys(t, bucket, "unique/part-") {
		got.WriteString(gunzip(ns, string(server.Get(t, bucket, key))))
	}
	ns.SameLines(got.String(), want.String())
}
