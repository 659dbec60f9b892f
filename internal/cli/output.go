package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

const (
	formatText    = "text"
	formatJSON    = "json"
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

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printable keeps text that commands wrote, such as the end of standard error, from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
