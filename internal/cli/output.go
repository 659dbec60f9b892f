package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/internal/protocol/readable"
)

const (
	formatText    = "text"
	formatJSON    = "json"
	formatYAML    = "yaml"
	formatMermaid = "mermaid"
)

// outputFormat is the value of -o.
type outputFormat struct {
	value   string
	choices []string
}

// addOutputFlag adds -o, which takes "text", "json" and the further choices.
func addOutputFlag(cmd *cobra.Command, further ...string) *outputFormat {
	format := &outputFormat{value: formatText, choices: append([]string{formatText, formatJSON}, further...)}
	format.addTo(cmd)
	return format
}

func (f *outputFormat) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(f.choices, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *outputFormat) String() string { return f.value }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(value string) error {
	if !slices.Contains(f.choices, value) {
		return fmt.Errorf("must be one of %s", strings.Join(f.choices, ", "))
	}
	f.value = value
	return nil
}

// writeResult writes the value if the format is JSON or YAML, and otherwise the text.
func writeResult[T any](w io.Writer, format *outputFormat, value T, text string) error {
	switch format.value {
	case formatJSON:
		return writeJSON(w, value)
	case formatYAML:
		encoded, err := yaml.Marshal(value)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	_, err := io.WriteString(w, text)
	return err
}

// jsonLines returns an encoder that writes one value on each line, and leaves <, > and & readable.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := jsonLines(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

type lockedWriter struct {
	w  io.Writer
	mu *sync.Mutex
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// alignColumns makes a table of rows whose cells are separated by tabs.
func alignColumns(rows []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	_, _ = io.WriteString(table, strings.Join(rows, "\n")+"\n") // Writing to memory cannot fail.
	_ = table.Flush()
	return text.String()
}

// printable keeps text from a task's command from controlling the user's terminal.
func printable(text string) string { return readable.Text(text) }

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }
