package wire

import "fmt"

// StagingPrefix starts the name of every staging area. Its dot hides it from wildcards.
const StagingPrefix = ".millrace-"

// StagingName names the folder in which a stage's output waits to be published.
func StagingName(jobUID string, stage int32) string {
	return fmt.Sprintf("%s%s-%d", StagingPrefix, jobUID, stage)
}
