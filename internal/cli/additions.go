package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/protocol/references"
)

// additionFlags are --env and --file, which add to a Job's spec.
type additionFlags struct{ env, files []string }

func (f *additionFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.env, "env", nil, "Set a variable for every command and path, as `NAME=VALUE`; repeatable")
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "Ship the script or other small text file at this `PATH` with the job; repeatable")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("env", cobra.NoFileCompletions))
}

func (f *additionFlags) read() (jobfile.Additions, error) {
	env, envErr := parseEnv(f.env)
	files, filesErr := readFiles(f.files)
	if err := errors.Join(envErr, filesErr); err != nil {
		return jobfile.Additions{}, invalid(err)
	}
	return jobfile.Additions{Env: env, Files: files}, nil
}

// parseEnv takes values as they are, so that a `$(` in one is text. Of two values for a name, the last counts.
func parseEnv(settings []string) (env []corev1.EnvVar, err error) {
	for _, setting := range settings {
		name, value, hasValue := strings.Cut(setting, "=")
		switch {
		case len(validation.IsRelaxedEnvVarName(name)) > 0:
			return nil, fmt.Errorf("--env takes NAME=VALUE, and %q cannot be the name of a variable", name)
		case !hasValue:
			return nil, fmt.Errorf(`--env %s has no value; to pass on your shell's, write --env %[1]s="$%[1]s"`, name)
		case !utf8.ValidString(value):
			return nil, fmt.Errorf("--env %s: the value is not UTF-8 text", name)
		}
		env = slices.DeleteFunc(env, func(earlier corev1.EnvVar) bool { return earlier.Name == name })
		env = append(env, corev1.EnvVar{Name: name, Value: references.Escape(value)})
	}
	return env, nil
}

// readFiles returns the text of files by their base names. It reads no more than a Job can hold.
func readFiles(paths []string) (map[string]string, error) {
	files, room := map[string]string{}, v1alpha1.MaxFilesBytes
	for _, path := range paths {
		name := filepath.Base(path)
		if _, twice := files[name]; twice {
			return nil, fmt.Errorf("--file %s: another --file is also named %s, and the job gets them all in one folder", path, name)
		}
		text, err := readAtMost(path, room+1)
		switch room -= len(text); {
		case err != nil:
			return nil, fmt.Errorf("--file: %w", err)
		case room < 0:
			return nil, fmt.Errorf("--file %s: a job's files may hold %d KiB in all; put larger ones in the image, on a volume or in a bucket",
				path, v1alpha1.MaxFilesBytes>>10)
		case !utf8.Valid(text):
			return nil, fmt.Errorf("--file %s is not UTF-8 text; save it as UTF-8, or put it in the image, on a volume or in a bucket", path)
		}
		files[name] = string(text)
	}
	return files, nil
}

func readAtMost(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// repeated returns the flags for a command line that is suggested to the user. A variable may be a secret, and errors
// end up in logs, so its value is left out.
func (f *additionFlags) repeated() (words []string) {
	names := map[string]bool{}
	for _, setting := range f.env {
		name, _, _ := strings.Cut(setting, "=")
		names[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		words = append(words, "--env="+shellWord(name+"=VALUE"))
	}
	for _, path := range f.files {
		words = append(words, "--file="+shellWord(path))
	}
	return words
}
