package jobfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/json"
)

const (
	header    = "apiVersion: millrace.dev/v1alpha1\nkind: Job\nmetadata:\n  name: j\nspec:\n  steps:\n  - name: a\n"
	counting  = header + "    count: 1\n"
	reading   = header + "    read:\n      paths:\n      - /in\n"
	streaming = "apiVersion: millrace.dev/v1alpha1\nkind: Stream\nmetadata: {name: s}\nspec:\n  job: {steps: [{name: a, count: 1}]}\n"
	// here marks the line at fault.
	here = " # HERE\n"
)

func edit(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func faultsIn(t *testing.T, text string) Faults {
	t.Helper()
	_, err := Read(t.Context(), strings.NewReader(text))
	faults, ok := errors.AsType[Faults](err)
	if !ok {
		t.Fatalf("got %v, want faults, for:\n%s", err, text)
	}
	return faults
}

func markedLine(text string) int {
	before, _, _ := strings.Cut(text, "# HERE")
	return 1 + strings.Count(before, "\n")
}

var mistakes = []struct{ text, want string }{
	// Values of the wrong form.
	{reading + "      splitSize: 64MB" + here, `spec.steps[0].read.splitSize: "64MB" is not a quantity; write 64Mi or 64M`},
	{reading + "      splitSize: 64 KiB" + here, `write 64Ki`},
	{counting + "    resources:\n      limits:\n        nvidia.com/gpu: one" + here, `limits.nvidia.com/gpu: "one" is not a quantity; write a size such as`},
	{counting + "    cache:\n      ttl: 7d" + here, `spec.steps[0].cache.ttl: "7d" is not a duration; write 168h`},
	{counting + "    timeout: 1 hour 30 minutes" + here, "write 1h30m"},
	{counting + "    timeout: 1M" + here, "write a number and a unit"},
	{counting + "    timeout: 99999999999h" + here, "is not a duration"},
	{counting + "    timeout: 0s" + here, "timeout must be a positive duration"},
	{streaming + "  every: 5" + here, `spec.every: "5" is not a duration; write 5s, 5m or 5h`},
	{streaming + "  schedule: '@daily'\n  startTime: 2027-01-01" + here, "write 2027-01-01T00:00:00Z"},
	{streaming + "  schedule: '@daily'\n  startTime: 2027-13-01T00:00:00Z" + here, "write one such as 2027-01-01T00:00:00Z"},
	{reading + "      - gcs://b/x" + here, `spec.steps[0].read.paths[1]: "gcs://b/x" is not a path that Millrace can reach; write gs://b/x`},
	{reading + "      - books/*" + here, "write pvc://CLAIM/PATH"},
	{reading + "      format: csv" + here, "did you mean CSV?"},
	{reading + "      format: XML" + here, "write Lines, CSV, JSON, Parquet, Bytes or Paths"},
	{counting + "  slotsPerPod: 0" + here, "spec.slotsPerPod: 0 is too small; write at least 1"},
	{counting + "  tasksPerPod: 3000000000" + here, "is too large; write at most"},
	{counting + "    image: ''" + here, "spec.steps[0].image: is empty"},
	{edit(counting, "name: j\n", "name: My_Job"+here), `metadata.name: "My_Job" is not allowed: a name must consist of lower case letters`},
	{edit(counting, "name: j\n", "name: "+strings.Repeat("j", 46)+here), "metadata.name is too long"},
	{edit(counting, "name: j\n", "name: j\n  labels:\n    a: b\n    c d: e"+here), `metadata.labels: "c d" is not allowed`},

	// Values of the wrong type.
	{edit(counting, "name: a\n", "name: n"+here), `spec.steps[0].name: YAML reads n as false; put it in quotes: "n"`},
	{edit(counting, "name: j\n", "name: n"+here), `metadata.name: YAML reads n as false`},
	{counting + "    env:\n    - name: A\n      value: 1" + here, "env[0].value: must be text, but YAML reads it as a whole number; put it in quotes"},
	{counting + "    env:" + here + "      A: b\n", `must be a list, not a set of fields; start each item with "- ", as in "- name: ..."`},
	{counting + "    command: echo hi" + here, "must be a list, not a single value"},
	{header + "    read: /in" + here, `write each as NAME: VALUE, as in "paths: ..."`},
	{counting + "  parallelism: '4'" + here, "write 4 with no quotes"},
	{counting + "    collect: maybe" + here, `must be true or false, not "maybe"`},

	// Fields that are unknown, missing or empty.
	{counting + "    comand: [date]" + here, "spec.steps[0].comand: unknown field; did you mean command?"},
	{edit(reading, "paths:\n", "pahts:"+here), "did you mean paths?"},
	{edit(counting, "name: j\n", "name: j\n  lables: {a: b}"+here), "metadata.lables: unknown field; did you mean labels?"},
	{counting + "  podTemplate: {spec: {nodeSelecter: {a: b}}}" + here, "did you mean nodeSelector?"},
	{counting + "    paths: [/in]" + here, "it belongs under read"},
	{counting + "    keepGoing: true" + here, "it belongs one level further out"},
	{counting + "    write: {}" + here, "spec.steps[0].write.path: is missing"},
	{edit(counting, "metadata:\n  name: j\n", "metadata: {}"+here), "metadata.name: is missing"},
	{counting + "    shuffle:" + here, "spec.steps[0].shuffle: has no value; write shuffle: {} for its defaults, or remove it"},
	{counting + "    command:\n    - cat\n    - ~" + here, "spec.steps[0].command[1]: has no value"},

	// Rules that span fields, and those of pods.
	{counting + "  - {name: a, count: 2}" + here, "spec.steps[1]: an earlier item has the name a too"},
	{counting + "  - name: b" + here, "step b needs exactly one source"},
	{streaming + "  every: 1s\n  skipMissed: true" + here, "startTime and skipMissed need schedule"},
	{counting + "  - {name: b, count: 1}\n  env:\n  - name: A\n  - name: A=B" + here, `spec.env: "A=B" is not allowed`},
	{counting + "    resources:\n      limits: {memory: 1Gi}\n      requests: {memory: 2Gi}" + here, "more than the limit of 1Gi"},

	// Kinds.
	{edit(counting, "v1alpha1\n", "v1"+here), "write millrace.dev/v1alpha1"},
	{edit(counting, "Job\n", "job"+here), "did you mean Job?"},
	{counting + "---\n{apiVersion: millrace.dev/v1alpha1, kind: Pool, metadata: {name: p}, spec: {mode: fair}}" + here, "spec.mode"},
	{counting + "---\n" + edit(counting, "name: j\n", "name: j"+here), `is named "j" too; rename one`},
	{counting + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata:\n  app.rate: 2" + here, "data.app.rate: must be text"},
	{counting + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: m}\ndata: {a: plain}" + here, "data.a: is not base64"},
	{counting + "---\napiVersion: v1\nkind: PersistentVolumeClaim\nspec: {resources: {requests: {storage: 10GB}}}" + here, "write 10Gi or 10G"},
	{"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}\n- {apiVersion: millrace.dev/v1alpha1, kind: Jbo}" + here, "no kind"},
	{"just words" + here, "not a manifest"},

	// YAML itself.
	{counting + "    count: 2" + here, "spec.steps[0].count: is already set on line"},
	{counting + "  files:\n    yes: a\n    on: b" + here, "is already set on line"},
	{anchored + "  - <<: *first\n    name: b\n    name: c" + here, "spec.steps[1].name: is already set on line"},
	{anchored + "  - name: b" + here + "    <<: *first\n", "would replace this value, as it does in kubectl; put the << first"},
	{anchored + "  - <<: *first\n    name: b\n    timeout: 1d" + here, "spec.steps[1].timeout"},
	{counting + "    <<:\n      timeout: 1d" + here, "spec.steps[0].timeout"},
	{counting + "\tscript: a" + here, "indent with spaces"},
	{counting + "   script: a" + here + "    collect: true\n", "line it up with its neighbours"},
	{counting + "    script: !!int secret" + here, "starts with !! for a type"},
	{counting + "    script: | echo a" + here, "the text starts on the next line"},
	{counting + "    script: echo a: b" + here, "put a value that holds one in quotes"},
	{counting + "    script: 'echo" + here + "    collect: true\n", "a quote is not closed"},
	{counting + "    script: |\n      a\n    b" + here + "    collect: true\n", "indent the line further"},
	{counting + `    script: "\d"` + here, "use single quotes"},
	{counting + "    script: {{ x }}" + here + "    collect: true\n", "fill in the template first"},
	{header + "    items:\n    - *.txt" + here, "put it in quotes"},
	{header + "    items:\n    - *txt" + here + "    - b\n", "put it in quotes"},
	{counting + "    command: [a, b\n    collect: true" + here, "lacks a comma or its ]"},
	{counting + "    script: a\x01" + here + "    collect: true\n", "control character"},
	{counting + "--- x" + here, "must stand alone"},
}

// jargonOfLibraries is what shows that a library's own error has come through.
const jargonOfLibraries = `\^|\[a-z|regex|RFC|self\.|evaluating rule|protobuf|unmarshal|Go struct|interface \{\}|map\[|in body|<nil>|%!|yaml:|json:`

func TestAFaultHasItsLineFieldAndRemedy(t *testing.T) {
	for _, mistake := range mistakes {
		faults := faultsIn(t, mistake.text)
		NewWithT(t).Expect(faults).To(HaveExactElements(HaveField("Line", markedLine(mistake.text))), mistake.text)
		NewWithT(t).Expect(faults.Error()).To(And(ContainSubstring(mistake.want), Not(MatchRegexp(jargonOfLibraries))))
	}
}

func TestLinesCountFromTheStartOfTheFile(t *testing.T) {
	g := NewWithT(t)
	const before = "---\n# Nothing.\n--- # Still nothing.\n---\n\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}\n\n---\n"
	for _, last := range []string{counting + "    timeout: 7d" + here, counting + "\tscript: a" + here, counting + "    count: 2" + here} {
		text := before + last
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		g.Expect(err).NotTo(HaveOccurred())
		for _, saved := range []string{text, "\ufeff" + crlf, utf16, before + "\ufeff" + last} {
			g.Expect(faultsIn(t, saved)).To(HaveExactElements(HaveField("Line", markedLine(text))), "%q", saved)
		}
	}
}

func TestAllFaultsAreReportedInOrder(t *testing.T) {
	g := NewWithT(t)
	faults := faultsIn(t, counting+"    timeout: 1d\n    comand: [x]\n---\n"+streaming+"  every: 5\n")
	g.Expect(strings.Split(InFile("a.yaml", faults).Error(), "\n")).To(HaveExactElements(
		HavePrefix("a.yaml:9: spec.steps[0].timeout: "), HavePrefix("a.yaml:10: spec.steps[0].comand: "), HavePrefix("a.yaml:17: spec.every: ")))
	g.Expect(InFile("a.yaml", faults).Unplaced()).To(MatchError(HavePrefix("spec.steps[0].timeout: ")))

	many := faultsIn(t, header+"    items: ["+strings.Join(slices.Repeat([]string{"1"}, maxReported+5), ", ")+"]\n")
	g.Expect(many).To(MatchError(HaveSuffix("quotes\nand 5 more")))
}

func TestFaultsOfTheWholeFile(t *testing.T) {
	for text, want := range map[string]string{
		"": "f: no Job or Stream",
		edit(counting, "millrace.dev/v1alpha1", "batch/v1"): "f:1: apiVersion: the file has no Job or Stream of apiVersion millrace.dev/v1alpha1",
		strings.Repeat("#\n", maxBytes):                     "f: larger than 16 MiB",
	} {
		NewWithT(t).Expect(InFile("f", faultsIn(t, text))).To(MatchError(HavePrefix(want)))
	}
}

// eachField visits a schema and all below it.
func eachField(path string, schema *props, visit func(path string, schema *props)) {
	visit(path, schema)
	for name, field := range schema.Properties {
		eachField(join(path, name), &field, visit)
	}
	if schema.Items != nil {
		eachField(path+"[0]", schema.Items.Schema, visit)
	}
	if schema.AdditionalProperties != nil {
		eachField(path+".key", schema.AdditionalProperties.Schema, visit)
	}
}

func TestEveryPatternAndRuleHasPlainWords(t *testing.T) {
	g := NewWithT(t)
	crds, err := definitions()
	g.Expect(err).NotTo(HaveOccurred())
	used := map[string]bool{}
	for _, crd := range crds {
		eachField(crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema, func(path string, schema *props) {
			if schema.Pattern != "" {
				used[schema.Pattern] = true
				g.Expect(forms[schema.Pattern].remedy).NotTo(BeEmpty(), "forms has no words for %s, the pattern of %s", schema.Pattern, path)
			}
			for _, rule := range schema.XValidations {
				g.Expect(rule.Message+rule.MessageExpression).NotTo(BeEmpty(), "%s would show its rule", path)
				// With no pattern before it, duration() fails in protobuf's words.
				if strings.Contains(rule.Rule, "duration(self)") && !strings.Contains(rule.Rule, "oldSelf") {
					g.Expect(rule.Rule).To(ContainSubstring("self.matches("), path)
				}
			}
		})
	}
	for pattern := range forms {
		g.Expect(used).To(HaveKey(pattern), "no CRD has this pattern any more")
	}
}

// nest returns the JSON that has a value at a path.
func nest(path, value string) string {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		name, lists := strings.TrimSuffix(name, "[0]"), strings.Count(name, "[0]")
		value = fmt.Sprintf(`{%q: %s%s%s}`, name, strings.Repeat("[", lists), value, strings.Repeat("]", lists))
	}
	return value
}

func TestEveryFieldExplainsAValueOfTheWrongType(t *testing.T) {
	g := NewWithT(t)
	stream, err := schemaOf("Stream")
	g.Expect(err).NotTo(HaveOccurred())
	eachField("spec", new(stream.Properties["spec"]), func(path string, schema *props) {
		if strings.Contains(path, "podTemplate.") {
			return
		}
		for kind, value := range map[string]string{"object": `{"a": 1}`, "array": "[1]", "string": `"?"`, "boolean": "true", "number": "0.5"} {
			if slices.Contains(typesOf(schema), kind) {
				continue
			}
			text := []byte(nest(path, value))
			var object map[string]any
			g.Expect(json.Unmarshal(text, &object)).To(Succeed())
			g.Expect(newSource(text, 0).misfits("", object, stream, nil)).To(
				ContainElement(And(HaveField("Field", path), HaveField("Message", Not(MatchRegexp(jargonOfLibraries))))), "%s", text)
		}
	})
}
