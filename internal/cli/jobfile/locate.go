package jobfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

var (
	aboutStep = regexp.MustCompile(`^step ([^\s:]+):?`)
	// word is text in quotes, or a run of anything but spaces and the marks between words.
	word = regexp.MustCompile(`"([^"]*)"|([^\s,"]*[^\s,:"])`)
)

// Locate places an error of the planner, which knows the Job but not its text. Such an error starts with "step NAME"
// if it is about one, and names the field at fault before any other.
func (d Document) Locate(err error) Faults {
	job, path := d.jobSpec()
	within := []string{"spec", path}
	if match := aboutStep.FindStringSubmatch(err.Error()); match != nil {
		if i := slices.IndexFunc(job.Steps, func(step v1alpha1.Step) bool { return string(step.Name) == match[1] }); i >= 0 {
			within = []string{stepPath(path, i)}
		}
	}
	return Faults{d.source.narrow(err.Error(), within...)}
}

// At returns a fault in one of the document's fields.
func (d Document) At(field, format string, args ...any) Faults {
	return d.source.place(faultf(field, format, args...))
}

// jobSpec returns the spec of a Job, or that of a Stream's Jobs, and its path.
func (d Document) jobSpec() (*v1alpha1.JobSpec, string) {
	if d.Stream != nil {
		return &d.Stream.Spec.Job, "spec.job"
	}
	return &d.Job.Spec, "spec"
}

func stepPath(jobPath string, index int) string { return fmt.Sprintf("%s.steps[%d]", jobPath, index) }

// narrow places a message on the first field that it names within some objects, or else on the first object.
func (s source) narrow(message string, within ...string) Fault {
	cause, _, _ := strings.Cut(aboutStep.ReplaceAllString(message, ""), "; ") // The remedy may name any field.
	var words []string
	for _, match := range word.FindAllStringSubmatch(cause, -1) {
		words = append(words, match[1]+match[2])
	}
	for i, name := range words {
		for _, path := range within {
			if field := join(path, name); name != "" && s.find(field).value != nil {
				return Fault{Line: s.lineOfValue(field, words[i+1:]...), Field: field, Message: message, namesField: true}
			}
		}
	}
	return Fault{Line: s.find(within[0]).line, Field: within[0], Message: message, namesField: true}
}

// lineOfValue returns the line in a field that has one of some texts, the last for choice, or else the field's own line.
func (s source) lineOfValue(field string, texts ...string) int {
	at := s.find(field)
	for _, text := range slices.Backward(texts) {
		if found := findText(at.value, text); found != nil {
			return s.linesBefore + found.Line
		}
	}
	return at.line
}

func findText(node *yamlnodes.Node, text string) *yamlnodes.Node {
	if node == nil {
		return nil
	}
	for _, child := range node.Content {
		if child.Kind == yamlnodes.ScalarNode && child.Value == text {
			return child
		}
		if found := findText(child, text); found != nil {
			return found
		}
	}
	return nil
}
