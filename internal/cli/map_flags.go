package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

// defaultMapImage has a shell, the core utilities, awk and sed.
const defaultMapImage = "debian:stable-slim"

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
	flags.BoolVar(&q.KeepGoing, "keep-going", false, "After a command has failed for good, run the rest before the job fails")
	flags.StringArrayVar(&q.Secrets, "secret", nil, "Set a variable from each key of the Secret with this `NAME`, such as a bucket's credentials; repeatable")
	flags.StringVar(&q.ServiceAccount, "service-account", "", "Run as the service account with this `NAME`")
	flags.StringVar(&q.Name, "name", "", "The Job's `NAME` (default map- and five random letters)")
	flags.BoolVar(&m.replace, "replace", false, "First delete any Job of that name")
	flags.BoolVar(&m.dryRun, "dry-run", false, "Print the Job's manifest, and run nothing")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(readFormats, cobra.ShellCompDirectiveNoFileComp)))
}

// checkFlags refuses a flag that would do nothing, or cannot work.
func (m *mapRun) checkFlags(cmd *cobra.Command) error {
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
	// An unset variable of the shell must not turn --write "$OUT" into printing, or run the job as another account.
	for _, name := range []string{"write", "name", "placeholder", "image", "format", "split-size", "max-failed-tasks", "service-account"} {
		if text, _ := flags.GetString(name); flags.Changed(name) && text == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	if slices.Contains(m.request.Secrets, "") {
		return errors.New("--secret is empty")
	}
	for _, name := range []string{"secret", "service-account"} {
		if m.local && flags.Changed(name) {
			return fmt.Errorf("--%s names an object of your cluster, and --local starts an empty one; pass variables with --env, or leave out --local", name)
		}
	}
	return nil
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
