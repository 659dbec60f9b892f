package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestThePlannersErrorsHaveTheirLine(t *testing.T) {
	const (
		job    = "apiVersion: millrace.dev/v1alpha1\nkind: Job\nmetadata: {name: j}\nspec:\n  steps:\n  - {name: words, count: 1}\n"
		stream = "apiVersion: millrace.dev/v1alpha1\nkind: Stream\nmetadata: {name: s}\nspec:\n  every: 1s\n  job:\n    steps:\n    - {name: a, count: 1}\n"
	)
	for text, want := range map[string]string{
		job + "  - name: b\n    from:\n    - words\n    - wrods\n":                      "10: step b: from names the unknown step wrods; did you mean words?",
		job + "  - name: b\n    count: 1\n    after: [x]\n":                             "9: step b: after names the unknown step x; add a step of that name, or choose from these: words",
		job + "  - name: b\n    count: 1\n    script: date\n":                           "7: step b: has no image",
		job + "  - name: b\n    read:\n      paths:\n      - /in\n      - s3://B_/in\n": `11: step b: read: path "s3://B_/in"`,
		job + "  - name: b\n    read:\n      paths: [/in]\n      delimiter: ';'\n":      "10: step b: read.delimiter needs format CSV",
		job + "  retry:\n    maxMemory: 1Gi\n":                                          "8: retry.maxMemory has nothing to double",
		job + "---\n" + stream + "    - name: b\n      from: [c]\n":                     "17: step b: from names the unknown step c",
		stream + "  timeZone: Mars\n":                                                   `9: timeZone "Mars"`,
		stream + "    suspend: true\n":                                                  "9: job.suspend",
		stream + "    retry: {maxMemory: 1Gi}\n":                                        "9: retry.maxMemory",
	} {
		code, _, stderr := execute(t, text, "millrace plan -")
		NewWithT(t).Expect(code).To(Equal(ExitInvalid), text)
		NewWithT(t).Expect(stderr).To(HavePrefix("error: stdin:"+want), text)
	}
}

func TestEveryVerbNamesTheFileAndLine(t *testing.T) {
	g := NewWithT(t)
	path := filepath.Join(t.TempDir(), "job.yaml")
	text := jobHeader + "  - {name: a, count: 1, timeout: 7d}\n"
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	for _, verb := range []string{"plan", "run", "run --local", "resume j -f"} {
		code, _, stderr := execute(t, "", "millrace "+verb+" "+path)
		g.Expect(code).To(Equal(ExitInvalid), verb)
		g.Expect(stderr).To(Equal("error: "+path+`:7: spec.steps[0].timeout: "7d" is not a duration; write 168h`+"\n"), verb)
	}
}

func TestAGeneratedManifestHasNoLines(t *testing.T) {
	_, _, err := loadFrom(t.Context(), strings.NewReader(jobHeader+"  - {name: a, count: 1, timeout: 7d}\n"), "")
	NewWithT(t).Expect(err).To(MatchError(HavePrefix("spec.steps[0].timeout: ")))
}

func TestSchemaPrintsJSON(t *testing.T) {
	g := NewWithT(t)
	code, stdout, _ := execute(t, "", "millrace schema")
	g.Expect(code).To(BeZero())
	var schema struct{ Definitions map[string]json.RawMessage }
	g.Expect(json.NewDecoder(strings.NewReader(stdout)).Decode(&schema)).To(Succeed())
	g.Expect(schema.Definitions).To(And(HaveKey("Job"), HaveKey("Stream")))
}
