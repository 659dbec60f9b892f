package planner

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// taskVariable matches a reference, in a command's arguments, to a variable that differs from task to task.
var taskVariable = regexp.MustCompile(`(?:^|[^$])\$\((MILLRACE_(?:INDEX|ATTEMPT|KEY|ITEM|INPUTS|OUTPUT))\)`)

// batchVariable matches any use of a variable that differs from batch to batch. A shell would take it for empty text.
var batchVariable = regexp.MustCompile(`\bMILLRACE_(BATCH|TIME|DATE|YESTERDAY)\b`)

func checkResident(job *v1alpha1.JobSpec, s *step) error {
	if !s.Resident {
		return nil
	}
	switch variable := taskVariable.FindStringSubmatch(strings.Join(s.Command, " ")); {
	case s.PassesThrough():
		return errors.New("is resident, but has no command or script")
	case len(s.SuccessExitCodes) > 0:
		return errors.New("successExitCodes does not apply to a resident command, which succeeds by answering ok")
	case variable != nil:
		return fmt.Errorf("a resident command outlives its tasks, so it has no $(%s); read %q from each task's line of JSON",
			variable[1], strings.ToLower(strings.TrimPrefix(variable[1], "MILLRACE_")))
	}
	if text := strings.Join(s.Command, " ") + " " + scriptsOf(job, s.Step); job.Batch != nil && strings.Contains(text, "MILLRACE_") && batchVariable.MatchString(text) {
		variable := batchVariable.FindStringSubmatch(text)
		return fmt.Errorf("a resident command outlives its batch, so it has no %s; read %q from each task's line of JSON", variable[0], strings.ToLower(variable[1]))
	}
	return nil
}
