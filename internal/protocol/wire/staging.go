package wire

import "fmt"

// StagingPrefix starts the name of every staging area. The dot hides the folder from wildcards.
const StagingPrefix = ".millrace-"

// StagingName names the folder in which a stage's output waits to be published.
func StagingName(jobUID string, stage int32) string {
	return fmt.Sprintf("%s%s-%d", StagingPrefix, jobUID, stage)
}
