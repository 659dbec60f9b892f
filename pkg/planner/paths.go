package planner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/references"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// maxPathBytes is the API's limit on a path, which also holds once it is expanded.
const maxPathBytes = 4096

// Paths are where a step reads and writes.
type Paths struct {
	// Read has the patterns of read.paths. Write is write.path, or "" if the step has none.
	Read  []string
	Write string
}

// PathsOf returns a step's paths with each $(VAR) expanded. Use it in place of the fields of the spec.
// Paths that cannot be expanded are returned as they are written, and Plan refuses their Job.
func PathsOf(job *v1alpha1.Job, step *v1alpha1.Step) Paths {
	if paths, err := expandPaths(job, step); err == nil {
		return paths
	}
	return writtenPaths(step)
}

// ExpandsPaths returns what the Job's status.expandsPaths must say, from its first status on. A Job that has a status
// without it was started by a release that took paths literally, and may have staged files there.
func ExpandsPaths(job *v1alpha1.Job) bool {
	if job.Status.Phase != "" {
		return job.Status.ExpandsPaths
	}
	return slices.ContainsFunc(job.Spec.Steps, func(step v1alpha1.Step) bool { return writtenPaths(&step).haveReferences() })
}

func writtenPaths(step *v1alpha1.Step) (paths Paths) {
	if step.Read != nil {
		paths.Read = step.Read.Paths
	}
	if step.Write != nil {
		paths.Write = step.Write.Path
	}
	return paths
}

func (p Paths) haveReferences() bool {
	has := func(path string) bool { return strings.Contains(path, "$(") }
	return has(p.Write) || slices.ContainsFunc(p.Read, has)
}

func expandPaths(job *v1alpha1.Job, step *v1alpha1.Step) (expanded Paths, err error) {
	written := writtenPaths(step)
	if !written.haveReferences() || !ExpandsPaths(job) {
		return written, nil
	}
	pod, err := podtemplate.ForStep(&job.Spec, step)
	if err != nil {
		return Paths{}, err
	}
	known, size := resolveEnv(pod.Task().Env, job.Spec.Batch.Variables()), 0
	for _, pattern := range written.Read {
		path, err := known.expand(pattern, referenceInPattern, location.QuoteGlob)
		if err != nil {
			return Paths{}, fmt.Errorf("read: path %q: %w", pattern, err)
		}
		if size += len(path); size > v1alpha1.MaxStoredBytes {
			return Paths{}, fmt.Errorf("read.paths expand to more than %d KiB", v1alpha1.MaxStoredBytes>>10)
		}
		expanded.Read = append(expanded.Read, path)
	}
	if expanded.Write, err = known.expand(written.Write, referenceInPath, func(value string) string { return value }); err != nil {
		return Paths{}, fmt.Errorf("write: path %q: %w", written.Write, err)
	}
	return expanded, nil
}

// variables has, by name, what is known of a step's variables before any pod starts.
type variables map[string]variable

// A variable has a value, or else a fault that says why no path can use it.
type variable struct {
	value string
	fault error
}

var errPathTooLong = fmt.Errorf("it expands to more than %d bytes", maxPathBytes)

func resolveEnv(env []corev1.EnvVar, ofBatch map[string]string) variables {
	known := variables{}
	for name, value := range ofBatch {
		known[name] = variable{value: value}
	}
	for _, declared := range env {
		if _, overruled := ofBatch[declared.Name]; overruled {
			continue
		}
		var v variable
		size := 0
		v.value = references.Expand(declared.Value, func(name string) (string, bool) {
			earlier, set := known[name]
			switch size += len(earlier.value); {
			case !set:
				v.fault = fmt.Errorf("the value of %s refers to $(%s), which env does not set before it", declared.Name, name)
			case earlier.fault != nil:
				v.fault = earlier.fault
			case size > maxPathBytes: // Values that each repeat the one before would otherwise double without end.
				v.fault = errPathTooLong
			default:
				return earlier.value, true
			}
			return "", true
		})
		if declared.ValueFrom != nil {
			v.fault = fmt.Errorf("%s comes from valueFrom, but paths are needed before any pod starts; give it a value", declared.Name)
		}
		known[declared.Name] = v
	}
	return known
}

// Unlike a pod's rule, these leave $$ alone unless ( follows, since names do hold it. In a pattern, \ makes a $ plain too.
var (
	referenceInPath    = regexp.MustCompile(`\$\$\(|\$\([^)]*\)?`)
	referenceInPattern = regexp.MustCompile(`\\.|` + referenceInPath.String())
)

func (known variables) expand(path string, reference *regexp.Regexp, quote func(string) string) (expanded string, err error) {
	size := len(path)
	expanded = reference.ReplaceAllStringFunc(path, func(match string) (value string) {
		switch {
		case err != nil || match[0] == '\\':
			return match
		case match == "$$(":
			return "$("
		}
		if value, err = known.valueOf(match); err == nil {
			if size += len(value) - len(match); size > maxPathBytes {
				err = errPathTooLong
			}
		}
		return quote(value)
	})
	return expanded, err
}

func (known variables) valueOf(reference string) (string, error) {
	name, closed := strings.CutSuffix(reference[len("$("):], ")")
	switch v, set := known[name]; {
	case !closed:
		return "", errors.New("a $( is not closed; write $$( for a plain $(")
	case !set:
		return "", fmt.Errorf("%s is not set in env; set it there, or write $$( for a plain $(", reference)
	case v.fault != nil:
		return "", v.fault
	case strings.ContainsAny(v.value, "\r\n"):
		return "", fmt.Errorf("%s is %q, which holds a line break", reference, v.value)
	case strings.Trim(v.value, "./ \t") == "":
		return "", fmt.Errorf("%s is %q, which names nothing, so the path might stand for the folder above", reference, v.value)
	default:
		return v.value, nil
	}
}
