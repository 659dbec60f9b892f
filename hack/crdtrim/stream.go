package main

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// onCreation starts a rule of a Job that holds only when the Job is created.
const onCreation = "oldSelf.hasValue() || "

// adaptJob turns the schema of a Job's spec into that of a Stream's job, which may be edited and has no batch.
func adaptJob(stream *schema) {
	job := stream.Properties["job"]
	delete(job.Properties, "batch")
	allowEdits("", &job)
	stream.Properties["job"] = job
}

func allowEdits(_ string, s *schema) {
	for i := range s.XValidations {
		if rule, found := strings.CutPrefix(s.XValidations[i].Rule, onCreation); found {
			s.XValidations[i].Rule, s.XValidations[i].OptionalOldSelf = rule, nil
		}
	}
	s.XValidations = slices.DeleteFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return strings.Contains(rule.Rule, "oldSelf") })
	eachChild(s, allowEdits)
}
