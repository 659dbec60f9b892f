package jobfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// toJSON converts a document as kubectl does, but refuses one in which kubectl would silently drop a value.
func toJSON(text []byte, from source) ([]byte, error) {
	data, strictErr := yaml.YAMLToJSONStrict(text)
	if strictErr == nil {
		return data, nil
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		fault := syntaxFault(text, err)
		fault.Line += from.linesBefore
		return nil, Faults{fault}
	}
	// Some key is set twice. That is as it should be if it overrides what a merge key has brought in.
	if from.root() == nil {
		return nil, strictErr
	}
	if faults := from.lostValues(from.root(), ""); len(faults) > 0 {
		return nil, faults
	}
	return data, nil
}

// lostValues finds the keys, in a node and below it, whose value a later line replaces.
func (s source) lostValues(node *yamlnodes.Node, path string) (faults Faults) {
	if node.Kind == yamlnodes.SequenceNode {
		for i, item := range node.Content {
			faults = append(faults, s.lostValues(item, fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	lines := map[string]int{}
	for _, field := range ownEntries(node) {
		line := s.linesBefore + field.key.Line
		if field.merges() {
			// YAML says that a mapping's own keys win wherever they stand, but kubectl takes whichever comes last.
			for _, merged := range field.merged() {
				if own, set := lines[keyName(merged.key)]; set {
					faults = append(faults, Fault{Line: own, Field: join(path, merged.key.Value),
						Message: fmt.Sprintf("the << on line %d would replace this value, as it does in kubectl; put the << first", line)})
				}
			}
			faults = append(faults, s.lostValues(field.value, path)...)
			continue
		}
		name, at := keyName(field.key), join(path, field.key.Value)
		if first, set := lines[name]; set {
			faults = append(faults, Fault{Line: line, Field: at, Message: fmt.Sprintf("is already set on line %d; remove one of the two", first)})
		}
		lines[name] = line
		faults = append(faults, s.lostValues(field.value, at)...)
	}
	return faults
}

// keyName is a key as JSON has it, where yes and on are both "true".
func keyName(key *yamlnodes.Node) string {
	key = resolved(key)
	if data, err := yaml.YAMLToJSON([]byte(key.Value)); key.Style == 0 && err == nil && !bytes.HasPrefix(data, []byte(`"`)) {
		return string(data)
	}
	return key.Value
}

// syntaxProblem is the plain wording for the YAML library's errors that hold some phrase.
type syntaxProblem struct {
	phrase, message string
	// lineError is what the library's line is short by: its parser counts from 0, and its scanner from 1.
	lineError int
}

const (
	badIndent   = "this line does not fit under those above it; line it up with its neighbours, and put a value in quotes as a whole or not at all"
	startsAlias = `YAML takes a value that starts with * or & for a reference; put it in quotes, or define the anchor above`
	notText     = "this is not UTF-8 text, or holds a control character; save the file as UTF-8"
	unclosed    = "a quote is not closed; close it"
	noColon     = `a field needs a colon and a space after its name; add them, or indent the line further if it belongs to a script`
)

var syntaxProblems = []syntaxProblem{
	{"cannot start any token", "a tab, @, % or ` cannot stand here; indent with spaces, and put a value that starts with such a sign in quotes", 0},
	{"tab character", "YAML takes no tabs here; indent with spaces", 0},
	{"mapping values are not allowed", `a ": " cannot stand here; put a value that holds one in quotes, or line the field up with its neighbours`, 0},
	{"could not find expected ':'", noColon, 0},
	{"sequence entries are not allowed", `a list cannot start here; put each "- " on a line of its own`, 0},
	{"unknown escape", `in double quotes, \ starts an escape; write \\, or use single quotes`, 0},
	{"unexpected end of stream", unclosed, 0},
	{"alphabetic or numeric character", startsAlias, 0},
	{"unknown anchor", startsAlias, 0},
	{"expected comment or line break", "after | or >, the text starts on the next line; move it there, or put the whole value in quotes", 0},
	{"expected key", badIndent, 1},
	{"expected '-' indicator", badIndent, 1},
	{"expected <document start>", badIndent, 1},
	{"expected ',' or ']'", "a list in [ ] on this line or above lacks a comma or its ]; add it, and put items that hold any of [ ] { } ? in quotes", 1},
	{"expected ',' or '}'", "fields in { } on this line or above lack a comma or their }; add it, and put values that hold any of [ ] { } ? in quotes", 1},
	{"expected node content", "a value is missing, or starts with a sign that YAML reserves; put it in quotes", 1},
	{"map key", "a field's name must be text; put a value such as {{ name }} in quotes, or fill in the template first", 0},
	{"cannot decode", "YAML takes a value that starts with !! for a type, which this one does not fit; put it in quotes", 0},
	{"map merge", "<< takes a reference to fields, such as *defaults, or a list of them", 0},
	{"unsupported value", "YAML reads .inf and .nan as numbers that Kubernetes does not have; put the value in quotes", 0},
	{"UTF-8", notText, 0},
	{"Unicode character", notText, 0},
	{"control characters", notText, 0},
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxFault rewords an error of the YAML library. Its line counts from the start of the text.
func syntaxFault(text []byte, err error) Fault {
	problem, line := parseYAMLError(err)
	lines := slices.Collect(bytes.Lines(text))
	if line == 0 || problem.message == unclosed || problem.message == noColon {
		// The library gives no line, or a later one. The fault is on the first with which the text fails that way.
		line = 1 + sort.Search(len(lines), func(i int) bool {
			_, err := yaml.YAMLToJSON(bytes.Join(lines[:i+1], nil))
			if err == nil {
				return false
			}
			found, _ := parseYAMLError(err)
			return found == problem
		})
	}
	return Fault{Line: min(line, len(lines)), Message: problem.message}
}

func parseYAMLError(err error) (problem syntaxProblem, line int) {
	parts := yamlError.FindStringSubmatch(err.Error())
	problem.message = "this is not valid YAML: " + parts[2]
	if i := slices.IndexFunc(syntaxProblems, func(known syntaxProblem) bool { return strings.Contains(parts[2], known.phrase) }); i >= 0 {
		problem = syntaxProblems[i]
	}
	if line, _ = strconv.Atoi(parts[1]); line > 0 {
		line += problem.lineError
	}
	return problem, line
}

// badSeparator matches a line of three dashes with more than a comment after them, which kubectl refuses.
var badSeparator = regexp.MustCompile(`(?m)^---[ \t]*[^#\s]`)

func checkSeparators(text []byte) error {
	if at := badSeparator.FindIndex(text); at != nil {
		return Faults{{Line: 1 + bytes.Count(text[:at[0]], []byte("\n")), Message: "the --- between two manifests must stand alone on its line"}}
	}
	return nil
}
