package planner

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// taskVariable matches a reference, in a command's arguments, to a variable that differs from task to task.
var taskVariable = regexp.MustCompile(`(?:^|[^$])\$\((MILLRACE_(?:INDEX|ATTEMPT|KEY|ITEM|INPUTS|OUTPUT))\)`)

// batchVariable matches any use of a variable that differs from batch to batch. A shell would take it for empty text.
var batchVariable = regexp.MustCompile(`\bMILLRACE_(BATCH|TIME|DATE|YESTERDAY)\b`)

func checkResident(s *step, inStream bool) error {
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
	if variable := batchVariable.FindStringSubmatch(strings.Join(s.Command, " ") + " " + s.Script); variable != nil && inStream {
		return fmt.Errorf("a resident command outlives its batch, so it has no %s; read %q from each task's line of JSON", variable[0], strings.ToLower(variable[1]))
	}
	return nil
}
