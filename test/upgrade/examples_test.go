//go:build e2e

package upgrade

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// runExamples runs a version's examples on the same input each time, and returns their results and
// output files by name.
func (i installer) runExamples(t *testing.T, of version) map[string]string {
	ns := harness.Alone(t)
	putExampleInput(ns)
	input := ns.Files()
	paths, err := filepath.Glob(filepath.Join(of.source, "examples", "*.yaml"))
	ns.Must(err)

	output := map[string]string{}
	// A few at a time, so that a small cluster has room for their pods.
	for batch := range slices.Chunk(paths, 4) {
		var jobs []*harness.Job
		for _, path := range batch {
			manifest, err := os.ReadFile(path)
			ns.Must(err)
			if bytes.Contains(manifest, []byte("s3://")) { // There is no S3 server, so only check that the Job is admitted.
				_, err := i.try(of.source, "kubectl", "-n", ns.Name, "apply", "--dry-run=server", "-f", path)
				ns.Must(err)
				continue
			}
			jobs = append(jobs, ns.Apply(string(manifest)))
		}
		for _, job := range jobs {
			for step, result := range job.Succeeds().Get().Status.Results {
				if job.Name == "report" { // This Job prints the time, so its result differs in every run.
					result = fmt.Sprintln(strings.Count(result, "\n"), "lines")
				}
				output[job.Name+"/"+step] = result
			}
			job.Delete()
		}
	}
	for _, path := range ns.Files() {
		if !slices.Contains(input, path) && !strings.HasSuffix(path, "/") && filepath.Base(path) != "_SUCCESS" {
			output[path] = ns.Get(path)
		}
	}
	for _, name := range []string{
		"longest-word/longest", "packed/disk.img.gz", "go-words/top", "hello/counts", "joined/part-00000", "report/work",
		"sorted/part-00000", "sweep/best", "sessions/part-00000", "weblogs/top", "counts/part-00000",
	} {
		ns.Expect(output[name]).NotTo(BeEmpty(), name)
	}
	return output
}

func putExampleInput(ns *harness.Namespace) {
	random := rand.New(rand.NewPCG(1, 1))
	put := func(path, header string, lines int, line func(n int) string) {
		text := bytes.NewBufferString(header)
		for n := range lines {
			fmt.Fprintln(text, line(n))
		}
		ns.Put(path, text.String())
	}
	word := func() string { return strings.Repeat(string(rune('a'+random.IntN(26))), 1+random.IntN(9)) }
	for file := range 3 {
		for _, kind := range []string{"txt", "go"} {
			put(fmt.Sprintf("books/%d.%s", file, kind), "", 500, func(int) string { return word() + " " + word() })
		}
		put(fmt.Sprintf("scores/%d.tsv", file), "", 1000, func(int) string { return fmt.Sprintf("player%d\t%d", random.Uint32(), random.IntN(3000)-1000) })
		put(fmt.Sprintf("logs/access.%d", file), "", 300, func(int) string {
			return fmt.Sprintf(`192.0.2.%d - - [31/Dec/2024:%02d:%02d:00 +0000] "GET /page/%d HTTP/1.1" 200 512 "-" "curl/8"`,
				random.IntN(40), random.IntN(24), random.IntN(60), random.IntN(20))
		})
	}
	ns.Shell("gzip logs/* && ls logs")
	put("customers.csv", "id,name\n", 200, func(id int) string { return fmt.Sprintf(`%d,"Müller, No. %[1]d"`, id) })
	put("orders.csv", "order,customer,amount\n", 1000, func(n int) string { return fmt.Sprintf("A-%d,%d,%d", n, 20+random.IntN(200), random.IntN(100)) })
	put("disk.img", "", 120_000, func(int) string { return fmt.Sprint(random.Uint64()) })
	ns.AddClaim("go")
}
