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

// defaultMapImage has a shell, the core utilities, awk and sed.
const defaultMapImage = "debian:stable-slim"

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
		if err := errors.Join(m.checkLocalFlags(), checkMapFlags(cmd)); err != nil {
			return invalid(err)
		}
		return m.command(ctx, command)
	})
	for _, pair := range [][2]string{{"detach", "timeout"}, {"split-size", "files-per-task"}, {"read", "null"}} {
		cmd.MarkFlagsMutuallyExclusive(pair[0], pair[1])
	}
	return cmd
}

var readFormats = []string{"Lines", "CSV", "JSON", "Parquet", "Bytes", "Paths"}

func (m *mapRun) addFlags(cmd *cobra.Command) {
	flags, q := cmd.Flags(), &m.request
	flags.StringVar(&q.Image, "image", defaultMapImage, "The container `IMAGE` that the command runs in; --local uses this machine's programs")
	flags.StringArrayVar(&q.Read, "read", nil, "Run over the files that match this `PATTERN`, in quotes; repeatable")
	flags.StringVar(&m.inputFormat, "format", "", "What the command gets of a file: "+strings.Join(readFormats, ", ")+" (default Lines, or Paths if the command has {})")
	flags.StringVar(&m.splitSize, "split-size", "", "Cut large files and pack small ones, to give each command about this `SIZE`, such as 64Mi")
	flags.Int32Var(&q.FilesPerTask, "files-per-task", 0, "Give each command `N` whole files (default 1)")
	flags.BoolVarP(&m.nulItems, "null", "0", false, "Items on standard input end with a NUL byte, as from find -print0")
	flags.StringVarP(&q.Placeholder, "placeholder", "I", "", "Use this `TEXT` in place of {}")
	flags.StringVar(&q.Write, "write", "", "Publish the output in the folder at this `PATH`, and print nothing")
	flags.BoolVar(&q.Overwrite, "overwrite", false, "Replace an earlier job's output at --write")
	flags.Int32VarP(&q.Parallelism, "parallelism", "j", 0, "Run up to `N` commands at once (default 8, or with --local the number of processors)")
	flags.Int32Var(&q.Attempts, "attempts", 0, "Run a command that fails up to `N` times in all (default 4, or 1 with --local)")
	flags.Int32SliceVar(&q.SuccessExitCodes, "success-exit-codes", nil, "The exit `CODES` that count as success, such as 0,1 for grep")
	flags.StringVar(&q.MaxFailedTasks, "max-failed-tasks", "", "Go on without up to `N` files or items on which the command fails, or a share such as 5%")
	flags.StringArrayVar(&q.Secrets, "secret", nil, "Set a variable from each key of the Secret with this `NAME`, such as a bucket's credentials; repeatable")
	flags.StringVar(&q.ServiceAccount, "service-account", "", "Run as the service account with this `NAME`")
	flags.StringVar(&q.Name, "name", "", "The Job's `NAME` (default map- and five random letters)")
	flags.BoolVar(&m.replace, "replace", false, "First delete any Job of that name")
	flags.BoolVar(&m.dryRun, "dry-run", false, "Print the Job's manifest, and run nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(readFormats, cobra.ShellCompDirectiveNoFileComp)))
}

// checkMapFlags refuses a flag that would do nothing.
func checkMapFlags(cmd *cobra.Command) error {
	flags := cmd.Flags()
	for _, need := range [][2]string{{"format", "read"}, {"split-size", "read"}, {"files-per-task", "read"}, {"overwrite", "write"}, {"replace", "name"}} {
		if flags.Changed(need[0]) && !flags.Changed(need[1]) {
			return fmt.Errorf("--%s needs --%s", need[0], need[1])
		}
	}
	for _, name := range []string{"parallelism", "attempts", "files-per-task"} {
		if n, _ := flags.GetInt32(name); flags.Changed(name) && n < 1 {
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	// An unset variable of the shell must not turn --write "$OUT" into printing.
	for _, name := range []string{"write", "name", "placeholder"} {
		if text, _ := flags.GetString(name); flags.Changed(name) && text == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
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
	return m.start(ctx, documents, plans)
}

// flagsByField has the flag that sets each field of the Job, or of its step, which can be wrong.
var flagsByField = map[string]string{
	"name": "name", "image": "image", "paths": "read", "splitSize": "split-size", "filesPerTask": "files-per-task", "path": "write",
	"parallelism": "parallelism", "maxAttempts": "attempts", "successExitCodes": "success-exit-codes", "maxFailedTasks": "max-failed-tasks",
	"files": "file", "env": "env", "envFrom": "secret", "serviceAccountName": "service-account",
}

// blameFlags points faults at the command line, since the user has not seen the manifest.
func blameFlags(faults jobfile.Faults) jobfile.Faults {
	for i, fault := range faults {
		path := strings.FieldsFunc(fault.Field, func(r rune) bool { return r == '.' || r == '[' })
		if at := slices.IndexFunc(path, func(field string) bool { return flagsByField[field] != "" }); at >= 0 {
			faults[i].Field = "--" + flagsByField[path[at]]
		}
	}
	return faults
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
