package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/cli/mapjob"
)

// mapRun is one use of `millrace map`.
type mapRun struct {
	run
	request          mapjob.Request
	inputFormat      string
	splitSize        string
	nulItems, dryRun bool
}

func (a *app) mapCommand() *cobra.Command {
	m := &mapRun{run: run{app: a, format: &outputFormat{value: formatText}}}
	cmd := &cobra.Command{
		Use:   "map [flags] -- COMMAND [ARG...]",
		Short: "Run a command over files or items, with no manifest",
		Long: `Runs COMMAND once for each file of --read, with the file's lines on standard input. Without --read it runs
COMMAND once for each line of standard input, with that line as its last argument.

{} in an argument stands for the line, or for the file's path. The command runs with no shell.

When all have succeeded, the output is printed in the order of the input, or published at --write. What the
commands print on standard error is shown as they run.`,
		Example: `  millrace map --image python:3 --read 's3://b/in/*.txt' --file up.py -- python3 up.py
  millrace map --local --read 'photos/*.jpg' -- sha256sum {}
  seq 100 | millrace map --image alpine -j 20 -- factor
  millrace map --read 'pvc://data/logs' --write pvc://data/errors --dry-run -- sed -n /ERROR/p >errors.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash < 0 || len(args) == 0 {
				return errors.New("put the command after --, as in: map --read 'in/*.txt' -- wc -l")
			} else if dash > 0 {
				return fmt.Errorf("%s is before --, but belongs to no flag; if your shell has expanded a pattern, put the pattern in quotes", args[0])
			}
			return nil
		},
	}
	m.addFlags(cmd)
	m.addStartFlags(cmd)
	cmd.RunE = withTimeoutFlag(cmd, func(ctx context.Context, command []string) error {
		if err := errors.Join(m.checkLocalFlags(), m.checkFlags(cmd)); err != nil {
			return invalid(err)
		}
		return m.command(ctx, command)
	})
	for _, pair := range [][2]string{{"detach", "timeout"}, {"split-size", "files-per-task"}, {"read", "null"}} {
		cmd.MarkFlagsMutuallyExclusive(pair[0], pair[1])
	}
	return cmd
}

func (m *mapRun) command(ctx context.Context, command []string) error {
	if err := m.completeRequest(command); err != nil {
		return invalid(err)
	}
	// The command line is checked first, since whatever writes the items may take long.
	if _, err := m.request.Job(); err != nil {
		return invalid(err)
	}
	if len(m.request.Read) == 0 {
		var err error
		if m.request.Items, err = m.readItems(ctx); err != nil {
			return invalid(err)
		} else if len(m.request.Items) == 0 {
			m.notef("Standard input has no items, so there is nothing to run.")
			return nil
		}
	}
	job, err := m.request.Job()
	if err != nil {
		return invalid(err)
	}
	manifest, err := mapjob.Manifest(job)
	if err != nil {
		return err
	}
	documents, plans, err := loadFrom(ctx, bytes.NewReader(manifest), "")
	if faults, is := errors.AsType[jobfile.Faults](err); is {
		return invalid(blameFlags(faults))
	} else if err != nil {
		return err
	} else if m.dryRun {
		_, err := fmt.Fprintf(m.Out, "# To run this: %s\n%s", oneLine(m.runCommandLine()), manifest)
		return err
	}
	m.withLogs = !m.localFlags.logs // Those print the same lines.
	m.hint = m.request.Hint
	return m.start(ctx, documents, plans)
}

// completeRequest adds what the flags do not set directly, but for the items.
func (m *mapRun) completeRequest(command []string) error {
	q := &m.request
	additions, err := m.additions.read()
	if err != nil {
		return err
	}
	q.Command, q.Env, q.Files, q.FilePaths = command, additions.Env, additions.Files, m.additions.files
	if at := slices.IndexFunc(readFormats, func(name string) bool { return strings.EqualFold(name, m.inputFormat) }); at >= 0 {
		q.Format = v1alpha1.Format(readFormats[at])
	} else if m.inputFormat != "" {
		return fmt.Errorf("--format must be one of %s", strings.Join(readFormats, ", "))
	}
	if m.splitSize != "" {
		size, err := resource.ParseQuantity(m.splitSize)
		if err != nil {
			return fmt.Errorf("--split-size %s is not a size; write it as 512Ki, 64Mi or 1Gi", m.splitSize)
		}
		q.SplitSize = &size
	}
	if m.local {
		q.Local = &mapjob.Machine{CPUs: int32(runtime.NumCPU()), Exists: isFolder}
		q.Local.Folder, err = os.Getwd()
	}
	return err
}

func (m *mapRun) readItems(ctx context.Context) ([]string, error) {
	if file, _ := m.In.(*os.File); isTerminal(file) {
		return nil, errors.New("there is no input; name files with --read 'PATTERN', or pipe in a list of items, one on each line")
	}
	items, err := mapjob.ReadItems(m.stdin(ctx), m.nulItems)
	return items, cmp.Or(context.Cause(ctx), err)
}

func (m *mapRun) runCommandLine() string {
	words := []string{m.program, "run"}
	if m.local {
		words = append(append(words, "--local"), givenFlags(m.localFlags.set)...)
	}
	return strings.Join(append(words, "FILE"), " ")
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
