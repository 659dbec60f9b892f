package jobfile

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validator compiles the schema as it is printed. That also checks it against the schema of draft 7.
func validator(g *WithT) *jsonschema.Schema {
	schema, err := Schema()
	g.Expect(err).NotTo(HaveOccurred())
	printed, err := json.Marshal(schema)
	g.Expect(err).NotTo(HaveOccurred())
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(printed))
	g.Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	g.Expect(compiler.AddResource("millrace.schema.json", decoded)).To(Succeed())
	compiled, err := compiler.Compile("millrace.schema.json")
	g.Expect(err).NotTo(HaveOccurred())
	return compiled
}

func TestEveryExampleFitsTheSchema(t *testing.T) {
	g := NewWithT(t)
	schema, kinds := validator(g), map[string]bool{}
	g.Expect(filepath.WalkDir("../../../examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		documents, err := parse(bytes.NewReader(text))
		for _, d := range documents {
			kinds[d.Object.GetKind()] = true
			g.Expect(schema.Validate(d.Object.Object)).To(Succeed(), path)
			if crd, err := schemaOf(d.Object.GetKind()); err == nil {
				g.Expect(d.source.misfits("", d.Object.Object, withMetadata(crd), nil)).To(BeEmpty(), path)
			}
		}
		return err
	})).To(Succeed())
	g.Expect(kinds).To(And(HaveKey("Job"), HaveKey("Stream")))
}

func TestTheSchemaAgreesWithPlan(t *testing.T) {
	g := NewWithT(t)
	schema := validator(g)
	for text, valid := range map[string]bool{
		counting:                  true,
		streaming + "  every: 1s": true,
		counting + "    timeout: 1h30m\n    maxFailedTasks: 1%\n  parallelism: null\n  env: [{name: A, value: null}]\n": true,
		counting + "  podTemplate: {metadata: {creationTimestamp: null}, spec: {containers: [{name: task}]}}\n":         true,
		edit(counting, "name: j", "generateName: j-\n  creationTimestamp: null") + "status: {phase: Failed}\n":          true,
		counting + "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: other}, spec: {parallelism: 1}}":            true,

		counting + "    comand: [x]\n":                                                  false,
		counting + "extra: 1\n":                                                         false,
		counting + "    timeout: 7d\n":                                                  false,
		counting + "    shuffle:\n":                                                     false,
		counting + "    write: {}\n":                                                    false,
		counting + "  slotsPerPod: 0\n":                                                 false,
		counting + "  files: {a: 1}\n":                                                  false,
		counting + "    podTemplate: {spec: {nodeSelecter: {}}}\n":                      false,
		reading + "      splitSize: 64MB\n":                                             false,
		reading + "      format: csv\n":                                                 false,
		reading + "      - gcs://b/x\n":                                                 false,
		streaming + "  every: 5\n":                                                      false,
		streaming + "  every: 1s\n  checkpoint: here\n":                                 false,
		streaming + "  schedule: '@daily'\n  startTime: 2027-01-01":                     false,
		edit(streaming, "count", "cuont") + "  every: 1s\n":                             false,
		edit(counting, "name: j", "name: j\n  lables: {}"):                              false,
		edit(counting, "name: a", "name: n"):                                            false,
		edit(counting, "metadata:\n  name: j\n", ""):                                    false,
		edit(counting, "Job", "job"):                                                    false,
		edit(counting, "v1alpha1", "v1"):                                                false,
		"{apiVersion: millrace.dev/v1alpha1, kind: Job, metadata: {name: j}, spec: {}}": false,
	} {
		objects, err := Objects(strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred(), text)
		err = schema.Validate(objects[len(objects)-1].Object)
		g.Expect(err == nil).To(Equal(valid), "the schema says %v of:\n%s", err, text)
		_, err = Read(t.Context(), strings.NewReader(text))
		g.Expect(err == nil).To(Equal(valid), "Read says %v of:\n%s", err, text)
	}
}

func TestTheSchemaDescribesItsFields(t *testing.T) {
	g := NewWithT(t)
	schema, err := Schema()
	g.Expect(err).NotTo(HaveOccurred())
	spec := schema.Definitions["Stream"].Properties["spec"].Properties["job"]
	step := spec.Properties["steps"].Items
	for _, object := range []*JSONSchema{
		schema.Definitions["Job"], schema.Definitions["Job"].Properties["metadata"], spec, step, step.Properties["read"],
		step.Properties["env"].Items, step.Properties["resources"], schema.Definitions["PodTemplate"].Properties["spec"],
	} {
		g.Expect(object.Properties).NotTo(BeEmpty())
		for name, field := range object.Properties {
			g.Expect(field.Description).NotTo(BeEmpty(), name)
		}
	}
	g.Expect(step.Properties["read"].Properties["splitSize"].PatternErrorMessage).To(ContainSubstring("such as 64Mi"))
}
