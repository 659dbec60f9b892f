package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxReported keeps the first faults on the screen, however many follow.
const maxReported = 20

// A Fault is one mistake in a file of manifests.
type Fault struct {
	// File is what [InFile] was given. Line counts from 1, and is 0 for a fault of the whole file.
	File string
	Line int
	// Field is a path such as spec.steps[0].timeout. It is empty if the fault is in no one field.
	Field string
	// Message says what is wrong, and what to write instead.
	Message string
	// namesField is true if the message is a whole sentence that names its own step or field.
	namesField bool
}

// String has the form FILE:LINE: FIELD: MESSAGE, without the parts that are empty.
func (f Fault) String() string {
	place := f.File
	if f.Line > 0 && f.File != "" {
		place = fmt.Sprintf("%s:%d", f.File, f.Line)
	} else if f.Line > 0 {
		place = fmt.Sprintf("line %d", f.Line)
	}
	if f.namesField {
		f.Field = ""
	}
	return strings.Join(slices.DeleteFunc([]string{place, f.Field, f.Message}, func(part string) bool { return part == "" }), ": ")
}

// Faults is the error that this package returns for mistakes in a file. It has a line of text for each.
type Faults []Fault

func (faults Faults) Error() string {
	var lines []string
	for _, fault := range faults[:min(len(faults), maxReported)] {
		lines = append(lines, fault.String())
	}
	if more := len(faults) - maxReported; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// Unplaced returns the faults without their files and lines, for a manifest that the user has not written.
func (faults Faults) Unplaced() Faults {
	unplaced := slices.Clone(faults)
	for i := range unplaced {
		unplaced[i].File, unplaced[i].Line = "", 0
	}
	return unplaced
}

// InFile returns the faults of an error, with the name of their file.
func InFile(file string, err error) Faults {
	faults := slices.Clone(faultsOf(err))
	for i := range faults {
		faults[i].File = file
	}
	return faults
}

func faultsOf(err error) Faults {
	if faults, ok := errors.AsType[Faults](err); ok || err == nil {
		return faults
	}
	return Faults{{Message: err.Error()}}
}

// inOrder sorts faults by line, and drops the repeats of one that several steps inherit from their Job.
func (faults Faults) inOrder() Faults {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field)) })
	return slices.Compact(faults)
}

func faultf(field, format string, args ...any) Faults {
	return Faults{{Field: field, Message: fmt.Sprintf(format, args...)}}
}

// orNil makes no faults no error.
func (faults Faults) orNil() error {
	if len(faults) == 0 {
		return nil
	}
	return faults
}
