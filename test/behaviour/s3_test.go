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

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/s3test"
)

// The tests share a server, which is slow to start.
func TestOnS3(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	t.Run("the example", func(t *testing.T) { testExampleOnS3(t, server) })
	t.Run("resume", func(t *testing.T) { testResumeOnS3(t, server) })
	t.Run("a stream", func(t *testing.T) { testStreamOnS3(t, server) })
}

// withBucket returns a namespace whose Secret "s3" opens a new bucket.
func withBucket(t *testing.T, server *s3test.Server) (*harness.Namespace, string) {
	ns := harness.New(t)
	bucket := server.Bucket(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s3"}, StringData: map[string]string{}}
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		secret.StringData[name] = value
	}
	ns.Create(secret)
	return ns, bucket
}

func testResumeOnS3(t *testing.T, server *s3test.Server) {
	ns, bucket := withBucket(t, server)
	for i, content := range []string{"a\n", "bad\n", "bad\n"} {
		server.Put(t, bucket, fmt.Sprint("in/", i), []byte(content))
	}
	spec := "podTemplate: {spec: {containers: [{name: task, envFrom: [{secretRef: {name: s3}}]}]}}" + strings.ReplaceAll(stopsAtBad, "pvc://data", "s3://"+bucket)
	failed := ns.Start(spec)
	failed.Fails(wire.ReasonCommandFailed, "/in/1")

	server.Put(t, bucket, "in/1", []byte("good\n"))
	next := resume(ns, failed, "", strings.Replace(spec, "name: parse,", "name: parse, maxFailedTasks: 1,", 1)).Succeeds()
	failed.Delete()
	ns.Expect(next.Stage("parse")).To(And(HaveField("Reused", BeEquivalentTo(1)), HaveField("Launched", BeEquivalentTo(2))))
	ns.Expect(server.Keys(t, bucket, "out/")).To(ConsistOf("out/_FAILED", "out/_SUCCESS", "out/part-00000", "out/part-00001"))
	ns.Same(string(server.Get(t, bucket, "out/part-00000"))+string(server.Get(t, bucket, "out/part-00001")), "2\n5\n")
	ns.Expect(string(server.Get(t, bucket, "out/_FAILED"))).To(ContainSubstring(`"input":"s3://%s/in/2"`, bucket))
}

func testStreamOnS3(t *testing.T, server *s3test.Server) {
	ns, bucket := withBucket(t, server)
	inBucket := strings.NewReplacer("pvc://data", "s3://"+bucket, "fatalExitCodes: [3]}", `write: {path: "s3://`+bucket+`/rows", append: true}}`)
	spec, job := inBucket.Replace(quickly), "podTemplate: {spec: {containers: [{name: task, envFrom: [{secretRef: {name: s3}}]}]}}\n"+inBucket.Replace(totals)
	parts := func(folder string) (text string) {
		for _, key := range server.Keys(t, bucket, folder+"/part-") {
			text += string(server.Get(t, bucket, key))
		}
		return text
	}
	server.Put(t, bucket, "in/b", []byte("x\ny\n"))
	stream := ns.StartStream(spec, job)
	stream.Publishes(1)
	stream.Delete()
	server.Put(t, bucket, "in/a", []byte("x\n"))
	ns.StartStream(spec, job).Publishes(2)
	ns.SameLines(parts("out"), "x\t2\ny\t1\n")
	ns.Same(parts("rows"), "x\t1\ny\t1\nx\t1\n")
	ns.Eventually(func() []string { return server.Keys(t, bucket, "checkpoint/state/") }).Should(HaveEach(ContainSubstring("state/00000001-")))
}

func testExampleOnS3(t *testing.T, server *s3test.Server) {
	ns, bucket := withBucket(t, server)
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
