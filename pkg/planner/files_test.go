package planner

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestFilesThatCannotBeWrittenAreRefused(t *testing.T) {
	g := NewWithT(t)
	for _, name := range []string{"", ".", "..", "../a", "/etc/a", "a/../b", "./a", "a//b", "a/"} {
		g.Expect(checkFiles(map[string]string{name: ""})).To(MatchError(ContainSubstring("must be a relative path")), name)
	}
	for want, files := range map[string]map[string]string{
		"cannot be printed":            {"a\nb": ""},
		"longer than 255 bytes":        {strings.Repeat("a", 256): ""},
		"a is not UTF-8":               {"a": "\xff"},
		"cannot also be the folder of": {"a": "", "a/b/c": ""},
		"files hold 513 KiB":           {"a": strings.Repeat("é", v1alpha1.MaxFilesBytes/2), "b": "b"},
	} {
		g.Expect(checkFiles(files)).To(MatchError(ContainSubstring(want)))
	}
	g.Expect(checkFiles(map[string]string{".env": "", "lib/é ..py": strings.Repeat("a", v1alpha1.MaxFilesBytes)})).To(Succeed())
}

func TestACachedStepGetsTheVariablesThatAFileNames(t *testing.T) {
	job := &v1alpha1.JobSpec{
		Batch: &v1alpha1.Batch{Time: "2027-01-02T00:00:00Z"}, Files: map[string]string{"lib.py": `os.environ["MILLRACE_DATE"]`},
		Steps: []v1alpha1.Step{{Name: "a", Command: []string{"python3", "main.py"}, Cache: &v1alpha1.CachePolicy{}}},
	}
	NewWithT(t).Expect(VariablesOf(job, &job.Steps[0])).To(Equal(map[string]string{"MILLRACE_DATE": "2027-01-02"}))
}
