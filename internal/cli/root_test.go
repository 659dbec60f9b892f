package cli

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// execute runs a command line that needs no cluster.
func execute(t *testing.T, stdin, line string) (code int, stdout, stderr string) {
	t.Helper()
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(stdin)
	code = Run(t.Context(), strings.Fields(line), streams)
	return code, out.String(), errOut.String()
}

const jobHeader = "apiVersion: millrace.dev/v1alpha1\nkind: Job\nmetadata: {name: j, namespace: mine}\nspec:\n  image: i\n  steps:\n"

func streamWith(fields string) string {
	return "{apiVersion: millrace.dev/v1alpha1, kind: Stream, metadata: {name: s}, spec: {" + fields +
		`, job: {steps: [{name: a, read: {paths: ["pvc://data/in"], onlyNew: true}}]}}}` + "\n"
}

func TestMistakesExitWithTheirCause(t *testing.T) {
	const reader = jobHeader + `  - {name: a, read: {paths: ["pvc://data/x"]}}`
	for _, c := range []struct {
		line, stdin string
		code        int
		want        string
	}{
		{"millrace rnu", "", ExitInvalid, "Did you mean this?\n\trun"},
		{"millrace plan", "", ExitInvalid, "See 'millrace plan --help'"},
		{"/bin/kubectl-millrace plan", "", ExitInvalid, "See 'kubectl millrace plan --help'"},
		{"millrace plan -o yaml -", reader, ExitInvalid, "must be one of text, json, mermaid"},
		{"millrace plan absent.yaml", "", ExitInvalid, "absent.yaml: no such file"},
		{"millrace plan -", jobHeader + "  - {name: a, cuont: 1}", ExitInvalid, "stdin:7: spec.steps[0].cuont: unknown field; did you mean count?"},
		{"millrace plan -", jobHeader + "  - {name: a, from: [b]}\n  - {name: b, from: [a]}", ExitInvalid, "cycle"},
		{"millrace run --claim data=. -", reader, ExitInvalid, "--claim needs --local"},
		{"millrace run --local -", reader, ExitInvalid, `claim "data", which is missing: add --claim data=DIR`},
		{"millrace run --local --claim data -", reader, ExitInvalid, "must be NAME=DIR"},
		{"millrace run --local --claim data=absent -", reader, ExitInvalid, "no such folder"},
		{"millrace run -n other -", reader, ExitInvalid, "j is in namespace mine, but --namespace says other"},
		{"millrace run --kubeconfig absent -", reader, ExitError, "absent: no such file"},
		{"millrace resume", "", ExitInvalid, "See 'millrace resume --help'"},
		{"millrace resume j -n other -f -", reader, ExitInvalid, "j is in namespace mine, but --namespace says other"},
		{"millrace plan -", streamWith("schedule: nightly"), ExitInvalid, `stdin:1: schedule "nightly" is not one such as`},
		{"millrace plan -", streamWith("every: 1s"), ExitInvalid, "checkpoint"},
		{"millrace plan -", streamWith("suspend: true"), ExitInvalid, "set exactly one of every and schedule"},
		{"millrace plan -", streamWith("every: 1s, checkpoint: null"), ExitInvalid, "spec.checkpoint: has no value"},
		{"millrace plan -", streamWith("every: 1s") + "---\n" + streamWith("every: 2s"), ExitInvalid, `the Stream on line 1 is named "s" too`},
		{"millrace run --local --claim data=. -", streamWith(`every: 1s, checkpoint: "pvc://state/s"`), ExitInvalid, `stream s uses the claim "state"`},
		{"millrace run mstream/s", "", ExitInvalid, "add --time"},
		{"millrace run mjob/j --time 2026-03-14", "", ExitInvalid, "--time takes mstream/NAME"},
		{"millrace run mstream/s --local --time 2026-03-14", "", ExitInvalid, "[local time] were all set"},
		{"millrace local --nodes 0", "", ExitInvalid, "--nodes must be from 1"},
	} {
		code, stdout, stderr := execute(t, c.stdin, c.line)
		if code != c.code || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: exit code %d, output %q and error %q; want %d and an error with %q", c.line, code, stdout, stderr, c.code, c.want)
		}
	}
}

func TestVersion(t *testing.T) {
	g := NewWithT(t)
	_, stdout, _ := execute(t, "", "millrace version -o json")
	var info versionInfo
	g.Expect(json.Unmarshal([]byte(stdout), &info)).To(Succeed())
	g.Expect(info.API).To(Equal("millrace.dev/v1alpha1"))
	_, stdout, _ = execute(t, "", "millrace version")
	g.Expect(stdout).To(HavePrefix("millrace " + info.Version + " (" + info.API))
}

func TestCompletion(t *testing.T) {
	_, stdout, _ := execute(t, "", "millrace __complete plan -o m")
	NewWithT(t).Expect(stdout).To(ContainSubstring("mermaid\n"))
}
