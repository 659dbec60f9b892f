package jobfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// regexNote is the end of Kubernetes' errors about names, after a rule in words.
	regexNote = regexp.MustCompile(` \(e\.g\. .*regex used for validation is '.*?'\)`)
	jargon    = strings.NewReplacer("a lowercase RFC 1123 subdomain", "a name", "a lowercase RFC 1123 label", "a name", "alphanumeric characters", "letters, digits",
		"an alphanumeric character", "a letter or a digit")
)

// reword turns the errors of Kubernetes' own checks into faults.
func (s source) reword(errs field.ErrorList) (faults Faults) {
	for _, err := range errs {
		path := pathOf(err)
		faults = append(faults, Fault{Line: s.lineOfValue(path, fmt.Sprint(err.BadValue)), Field: path, Message: plainly(err)})
	}
	return faults
}

// Refusal returns the faults for which an API server has found the document invalid, if it has named any.
func (d Document) Refusal(err error) (faults Faults) {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			faults = append(faults, Fault{Field: cause.Field, Message: withoutJargon(cause.Message)})
		}
	}
	return d.source.place(faults)
}

func withoutJargon(message string) string {
	return jargon.Replace(regexNote.ReplaceAllString(message, ""))
}

func plainly(err *field.Error) string {
	detail := withoutJargon(err.Detail)
	switch value, isText := err.BadValue.(string); {
	case err.Type == field.ErrorTypeDuplicate:
		return fmt.Sprintf("an earlier item has %s too; change or remove one", describeKey(err.BadValue))
	case err.Type == field.ErrorTypeInvalid && isText:
		return fmt.Sprintf("%s is not allowed: %s", quote(value), detail)
	case detail == "":
		return err.ErrorBody()
	}
	return detail
}

// describeKey shows what tells a list's items apart: their own value, or some of their fields.
func describeKey(key any) string {
	fields, isObject := key.(map[string]any)
	if !isObject {
		return fmt.Sprint("the value ", key)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, fmt.Sprintf("the %s %v", name, fields[name]))
	}
	return strings.Join(parts, " and ")
}

// pathOf returns the field of an error, or "" for the whole object.
func pathOf(err *field.Error) string { return strings.TrimPrefix(err.Field, "<nil>") }
