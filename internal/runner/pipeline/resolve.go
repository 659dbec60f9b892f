package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// defaultPath is used if the environment has no PATH.
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

	shellRemedies = "start the script with a #! line, use command instead, or choose an image that has bash"
)

// Runs reports whether a step has anything to run. If not, its input passes through.
func Runs(step *wire.Step) bool { return len(step.GetCommand()) > 0 || step.GetScript() != "" }

// Resolver turns steps into commands. It does the slow parts once, not for every task.
type Resolver struct {
	host *Host
	path string
	dir  string

	mu       sync.Mutex
	programs map[string]string
	// scripts holds the arguments that run each script, by its text.
	scripts map[string][]string
	// shellArgs run a script that has no #! line, once a shell has been found.
	shellArgs []string
	// lenientShell is true if that shell goes on after a failure inside $(...).
	lenientShell bool
}

// NewResolver returns a resolver that searches the PATH of env and keeps scripts in dir.
func NewResolver(host *Host, env []string, dir string) *Resolver {
	path, _ := Lookup(env, "PATH")
	return &Resolver{host: host, path: cmp.Or(path, defaultPath), dir: dir, programs: map[string]string{}, scripts: map[string][]string{}}
}

// Resolve sets a command's Path and Args, from its Step and Env.
func (r *Resolver) Resolve(ctx context.Context, c *Command) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := c.Step
	for _, arg := range step.GetCommand() {
		c.Args = append(c.Args, expand(arg, c.Env))
	}
	if c.Args == nil {
		if c.Args = r.scripts[step.GetScript()]; c.Args == nil {
			var err error
			if c.Args, err = r.saveScript(ctx, step); err != nil {
				return err
			}
			r.scripts[step.GetScript()] = c.Args
		}
	} else if err := r.interpretFile(ctx, c); err != nil {
		return err
	}
	if c.Path = r.find(c.Args[0]); c.Path == "" {
		return r.notFound(c)
	}
	if strings.Contains(c.Args[0], "/") && c.Args[0] != c.Path {
		// Programs find their own files through argument 0. Args is copied, because tasks share a script's Args.
		c.Args = slices.Concat([]string{c.Path}, c.Args[1:])
	}
	return nil
}

func (r *Resolver) notFound(c *Command) error {
	program, hint := c.Args[0], ""
	if _, isFile := c.Files[program]; isFile {
		hint = "; to run the Job's file of that name, write $(MILLRACE_FILES)/" + program
	} else if strings.Contains(program, " ") {
		hint = "; command takes each argument as a list entry of its own, and script takes a shell's line"
	}
	return fatal(c.Step, wire.ReasonProgramNotFound, "program %q is not in the image's PATH (%s)%s", program, r.path, hint)
}

// find returns a program's absolute path, or "". A relative path is resolved from the runner's working
// directory, since the command's own may be a new, empty folder.
func (r *Resolver) find(name string) string {
	if strings.Contains(name, "/") {
		return absolute(name)
	}
	if path, ok := r.programs[name]; ok {
		return path
	}
	for _, dir := range filepath.SplitList(r.path) {
		path := absolute(filepath.Join(dir, name))
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			r.programs[name] = path
			return path
		}
	}
	return ""
}

func absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	path, _ = filepath.Abs(path) // The result is "" if the working directory has been removed.
	return path
}

// saveScript writes the script to a file and returns the arguments that run it. The file is only
// read, never executed, so its volume may forbid that.
func (r *Resolver) saveScript(ctx context.Context, step *wire.Step) ([]string, error) {
	script := cleanScript(step.GetScript())
	args, err := r.interpreter(ctx, step, script)
	if err != nil {
		return nil, err
	}
	if r.lenientShell && !strings.HasPrefix(script, "#!") {
		script = strictSubstitutions(script)
	}
	file, err := os.CreateTemp(r.dir, "script-"+step.GetName()+"-")
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(file, script)
	return append(args, file.Name()), errors.Join(err, file.Chmod(0o444), file.Close())
}

// cleanScript removes the byte order mark and line ends that a Windows editor adds. If the first line
// has no carriage return, those in other lines are taken to be deliberate.
func cleanScript(script string) string {
	script = strings.TrimPrefix(script, "\ufeff")
	if first, _, _ := strings.Cut(script, "\n"); strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(script, "\r\n", "\n")
	}
	return script
}

func (r *Resolver) interpreter(ctx context.Context, step *wire.Step, script string) ([]string, error) {
	first, _, _ := strings.Cut(script, "\n")
	line, ok := strings.CutPrefix(first, "#!")
	if !ok {
		var err error
		if r.shellArgs == nil {
			r.shellArgs, err = r.shell(ctx, step)
		}
		return slices.Clone(r.shellArgs), err
	}
	line = strings.TrimSpace(line)
	if line == "" {
		return nil, fatal(step, wire.ReasonProgramNotFound, "the script's #! line names no program")
	}
	// As for the kernel, all that follows the program is one argument.
	gap := strings.IndexAny(line, " \t")
	if gap < 0 {
		return []string{line}, nil
	}
	program, argument := line[:gap], strings.TrimSpace(line[gap:])
	if filepath.Base(program) == "env" && !strings.HasPrefix(argument, "-") && !strings.Contains(argument, "=") {
		// Bypassing env makes a missing interpreter fatal. env would exit 127, and the task would be retried.
		return strings.Fields(argument), nil
	}
	return []string{program, argument}, nil
}

// shell returns the strictest way to run a script that the image has.
func (r *Resolver) shell(ctx context.Context, step *wire.Step) ([]string, error) {
	bash, sh := []string{"bash", "-eu", "-o", "pipefail"}, []string{"sh", "-eu", "-o", "pipefail"}
	for _, way := range []struct {
		shell []string
		// test is a script that succeeds if this way suits the image.
		test string
		// extra comes before the name of the step's script.
		extra []string
	}{
		// Bash has had inherit_errexit since 4.4.
		{shell: slices.Concat(bash, []string{"-O", "inherit_errexit"}), test: ":"},
		{shell: bash, test: ":"},
		// Busybox can have sleep built in. A leftover `sleep &` would then look like a shell with more to do.
		{shell: sh, test: `[ "$(command -v sleep)" = sleep ] && env sleep 0`, extra: []string{"-c", `alias sleep='env sleep'; . "$0"`}},
		{shell: sh, test: ":"},
	} {
		switch suits, err := r.succeeds(ctx, step, slices.Concat(way.shell, []string{"-c", way.test})); {
		case err != nil:
			return nil, err
		case suits:
			if r.lenientShell, err = r.succeeds(ctx, step, slices.Concat(way.shell, []string{"-c", "x=$(false; :)"})); err != nil {
				return nil, err
			}
			return slices.Concat(way.shell, way.extra), nil
		}
	}
	if r.find("sh") == "" {
		return nil, fatal(step, wire.ReasonProgramNotFound, "the image has neither bash nor sh to run the script: %s", shellRemedies)
	}
	return nil, fatal(step, wire.ReasonProgramNotFound,
		"the image has no bash, and its sh lacks -o pipefail, without which a failure in a pipe would go unseen: %s", shellRemedies)
}

// succeeds reports whether the image has a program, and it exits 0 with these arguments.
func (r *Resolver) succeeds(ctx context.Context, step *wire.Step, args []string) (bool, error) {
	path := r.find(args[0])
	if path == "" {
		return false, nil
	}
	probe := Command{Step: &wire.Step{Name: step.GetName()}, Path: path, Args: args, Env: []string{"PATH=" + r.path}}
	err := r.host.Run(ctx, Pipeline{Commands: []Command{probe}, Log: noLog{}})
	if wire.FailureOf(err).GetReason() == wire.ReasonCommandFailed {
		return false, nil
	}
	return err == nil, err
}

type noLog struct{}

func (noLog) Stdout(string) io.WriteCloser { return noLog{} }
func (noLog) Stderr(string) io.WriteCloser { return noLog{} }
func (noLog) Note(string, string)          {}
func (noLog) Write(b []byte) (int, error)  { return len(b), nil }
func (noLog) Close() error                 { return nil }
