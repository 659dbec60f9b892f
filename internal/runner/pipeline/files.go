package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// scriptEndings are those of languages that take a Windows editor's marks for part of the program.
var scriptEndings = []string{".sh", ".bash", ".awk", ".sed", ".jq"}

// CleanFile treats one of the Job's files as a step's script is treated, if it is a script. Data stays as it is.
func CleanFile(name, text string) string {
	if strings.HasPrefix(strings.TrimPrefix(text, "\ufeff"), "#!") || slices.Contains(scriptEndings, filepath.Ext(name)) {
		return cleanScript(text)
	}
	return text
}

// NamedFiles returns the names of the Job's files that the step mentions.
func (c Command) NamedFiles() []string {
	return wire.NamedFiles(c.Files, c.Step.GetCommand(), c.Step.GetScript())
}

// interpretFile puts the interpreter before the arguments of a command whose program is one of the Job's files. Like
// a script, the file is then only read.
func (r *Resolver) interpretFile(ctx context.Context, c *Command) error {
	program := c.Args[0]
	if c.Dir != "" && strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(c.Dir, program)
	}
	name, inFolder := strings.CutPrefix(program, c.FilesDir+"/")
	text, isFile := c.Files[name]
	if !inFolder || !isFile {
		return nil
	}
	if text = CleanFile(name, text); !strings.HasPrefix(text, "#!") {
		return fatal(c.Step, wire.ReasonProgramNotFound, "the file %s does not start with a #! line: add one, or put its interpreter first in the command", name)
	}
	interpreter, err := r.interpreter(ctx, c.Step, text)
	c.Args = slices.Concat(interpreter, []string{program}, c.Args[1:])
	return err
}

// filesHint returns a clause that says how the Job's files may have made the command fail, or "".
func (c Command) filesHint() string {
	uses := strings.Join(c.Step.GetCommand(), " ") + c.Step.GetScript()
	for _, name := range c.NamedFiles() {
		switch text := CleanFile(name, c.Files[name]); {
		case c.Dir == "" && !strings.Contains(uses, "MILLRACE_FILES"):
			path := "$MILLRACE_FILES/" + name
			if c.Step.GetScript() == "" {
				path = "$(MILLRACE_FILES)/" + name
			}
			return fmt.Sprintf("; it starts in %s, which the image or workingDir has chosen, so for the Job's file %s write %s", absolute("."), name, path)
		case cleanScript(text) != text:
			return fmt.Sprintf("; the file %s has Windows line ends or a byte order mark, which some programs do not take", name)
		}
	}
	return ""
}
