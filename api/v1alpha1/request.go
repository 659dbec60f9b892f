package v1alpha1

import (
	"strings"
	"time"
)

// RequestAnnotation asks a Stream for something once. Its value is "resume", "skip", or "run" and a time in RFC 3339,
// and then any word that makes it differ from the last request.
const RequestAnnotation = "millrace.dev/request"

// The verbs of a request.
const (
	// RequestResume tries a stalled batch again.
	RequestResume = "resume"
	// RequestSkip does too, and gives up what cannot be read.
	RequestSkip = "skip"
	// RequestRun runs a time again.
	RequestRun = "run"
)

// ParseRequest returns a request's verb, and the time of a RequestRun. The verb is "" if the text is no request.
func ParseRequest(text string) (verb string, when time.Time) {
	switch words := append(strings.Fields(text), "", ""); words[0] {
	case RequestResume, RequestSkip:
		return words[0], when
	case RequestRun:
		if when, err := time.Parse(time.RFC3339, words[1]); err == nil {
			return RequestRun, when
		}
	}
	return "", when
}
