//go:build e2e

package bench

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// cliFeatures time verbs on Jobs whose tasks each log a line. The Jobs last as long as the suite, since making one takes
// far longer than any verb. A floor starts from a local file that has the answer, or for status the table of tasks.
func cliFeatures(suite *testing.T) (features []feature) {
	finished := map[int]bed{}
	for _, v := range []struct{ verb, floorName, floor, check string }{
		{"logs", "`cat`", "cat logs", `test "$(sed 's/.* //' got | sort -u | wc -l)" = $tasks`},
		{"status", "`awk`", `awk '{ n[$3]++; if ($6 + 0 > most) most = $6 + 0 } END { print n["Succeeded"], most }' tasks`, `grep -q " $tasks/$tasks " got; test -z "$(grep 'Not counted' got)"`},
		{"tasks", "`cat`", "cat tasks", `test "$(grep -c Succeeded got)" = $tasks`},
	} {
		features = append(features, feature{v.verb, v.floorName, "tasks", tenfold(1000), func(b bed, size int) trial {
			if _, found := finished[size]; !found {
				finished[size] = runLoggers(suite, max(size, 1))
			}
			b = bed{finished[size].For(b.t), b.t}
			command := b.millrace(v.verb)
			return trial{
				floor:    func() { b.sh("%s >floor", v.floor) },
				millrace: func() { b.sh("%s >got", command) },
				check:    func() { b.sh("tasks=%d; %s", size, v.check) },
				clear:    func() { b.sh("rm -f got floor") },
			}
		}})
	}
	return features
}

// runLoggers runs a Job of so many tasks, and leaves its log and its table of tasks in files.
func runLoggers(t *testing.T, tasks int) bed {
	t.Helper()
	b := bed{alone(t), t}
	job := b.Start(fmt.Sprintf(`%simage: %s
steps:
- name: speak
  count: %d
  resident: true
  script: |
    #!/usr/bin/env python3
    import json, os, sys
    for task in map(json.loads, sys.stdin):
        os.write(2, b"checked the records of customer %%d\n" %% task["index"])
        os.write(3, b"ok\n")`, twoCores, harness.Python, tasks)).Succeeds()
	b.Eventually(job.Pods).Should(BeEmpty())
	b.sh("%s >logs; %s >tasks", b.millrace("logs"), b.millrace("tasks"))
	return b
}

// millrace returns the command line of a verb on the bed's Job.
func (b bed) millrace(verb string) string { return b.cli(verb) + " job" }

// cli returns the start of a command line in the bed's namespace.
func (b bed) cli(verb string) string {
	program, err := harness.Program("millrace")
	b.Must(err)
	return fmt.Sprintf("%s --kubeconfig %s -n %s %s", program, b.Kubeconfig, b.Name, verb)
}
