package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// How a command line that is suggested to the user is put together, so that it can be pasted into a shell.

// commandFor is the command line of a verb for a Job, with the flags that lead to its cluster and namespace.
func (r *run) commandFor(verb string, job *v1alpha1.Job, further ...string) string {
	return r.commandLine(verb, job.Namespace, job.Name, further)
}

func (r *run) commandForStream(verb, namespace, name string, further ...string) string {
	return r.commandLine(verb, namespace, streamPrefix+name, further)
}

func (r *run) commandLine(verb, namespace, target string, further []string) string {
	words := append([]string{r.program, verb, target}, further...)
	if namespace != r.namespace {
		words = append(words, "--namespace="+namespace)
	}
	return strings.Join(append(words, givenFlags(r.kubeFlags)...), " ")
}

// givenFlags repeats the flags of a set that the user has given. It leaves secrets out, since errors end up in logs.
func givenFlags(set *pflag.FlagSet) (words []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if flag.Name == "token" || flag.Name == "password" {
			values = []string{strings.ToUpper(flag.Name)}
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name+"="+shellWord(value))
		}
	})
	return words
}

var plainWord = regexp.MustCompile(`^[\w./:@,+-][\w./:@,+=-]*$`)

// shellWord quotes text if a shell would otherwise change or split it.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return shellQuoted(text)
}

func shellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
