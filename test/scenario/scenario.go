// Package scenario runs tests that are written as text. [Run] reads them from the files testdata/*.txt:
//
//	# A comment.
//	scenario a name, which starts afresh
//	verb argument key=value
//	another
//	----
//	what the commands print, up to an empty line
//
// `go test -rewrite` replaces what is expected with what is printed.
package scenario

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var rewrite = flag.Bool("rewrite", false, "Replace the expected output of scenarios.")

const divider = "\n----\n"

// Interpreter carries out one command, and fails the test if it is unknown.
type Interpreter func(*Command)

// Command is one line. An option that its interpreter does not read fails the test.
type Command struct {
	*testing.T
	Verb string
	Args []string

	options map[string]string
	output  *strings.Builder
}

// Run runs every file, with a new interpreter for each scenario.
func Run(t *testing.T, start func() Interpreter) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { runFile(t, path, start) })
	}
}

func runFile(t *testing.T, path string, start func() Interpreter) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var interpret Interpreter
	var name string
	blocks := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	for i, block := range blocks {
		commands, want, _ := strings.Cut(block+"\n", divider)
		var output strings.Builder
		for line := range strings.Lines(commands) {
			if title, ok := strings.CutPrefix(line, "scenario "); ok {
				name, interpret = strings.TrimSpace(title), start()
			} else if !strings.HasPrefix(line, "#") {
				runLine(t, line, interpret, &output)
			}
		}
		got := cmp.Or(output.String(), "nothing\n")
		if blocks[i] = strings.TrimSpace(strings.TrimSpace(commands) + divider + got); got != want && !*rewrite {
			t.Errorf("%s:\n%s\ngot:\n%swant:\n%s", name, commands, got, want)
		}
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func runLine(t *testing.T, line string, interpret Interpreter, output *strings.Builder) {
	words := strings.Fields(line)
	c := &Command{T: t, Verb: words[0], options: map[string]string{}, output: output}
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			c.options[key] = value
		} else {
			c.Args = append(c.Args, word)
		}
	}
	if interpret(c); len(c.options) > 0 {
		t.Fatalf("%q has unknown options: %v", line, slices.Sorted(maps.Keys(c.options)))
	}
}

// Say adds a line to the output that is compared with the file's.
func (c *Command) Say(format string, args ...any) { fmt.Fprintf(c.output, format+"\n", args...) }

// Text consumes an option and returns its value, or otherwise if the command lacks it.
func (c *Command) Text(key, otherwise string) string {
	defer delete(c.options, key)
	if value, ok := c.options[key]; ok {
		return value
	}
	return otherwise
}

// Int is like Text, for a whole number.
func (c *Command) Int(key string, otherwise int) int {
	return c.Number(c.Text(key, strconv.Itoa(otherwise)))
}

// Number parses a whole number.
func (c *Command) Number(text string) int {
	number, err := strconv.Atoi(text)
	if err != nil {
		c.Fatal(err)
	}
	return number
}

// Duration parses a duration.
func (c *Command) Duration(text string) time.Duration {
	duration, err := time.ParseDuration(text)
	if err != nil {
		c.Fatal(err)
	}
	return duration
}
