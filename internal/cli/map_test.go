package cli

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestFlagsThatCannotWorkAreRefusedBeforeAnythingStarts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"up.py": "pass\n", "latin.py": "caf\xe9", "half": strings.Repeat("#", v1alpha1.MaxFilesBytes-1)} {
		NewWithT(t).Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
	}
	for line, want := range map[string]string{
		"map wc -w":                    "unknown shorthand flag",
		"map wc":                       "put the command after --",
		"map --read a.txt b.txt -- wc": "put the pattern in quotes",
		"map --overwrite -- wc":        "--overwrite needs --write",
		"map --write= -- wc":           "--write is empty",
		"map -j 0 -- wc":               "--parallelism must be at least 1",
		"map --read s3://b/x --split-size 64MB -- wc": "64Mi",
		"map --read s3://b/x --format Text -- wc":     "must be one of Lines",
		"map --read gcs://b/x -- wc":                  "gs://",
		"map --max-failed-tasks few -- wc":            "error: --max-failed-tasks: ",
		"map --local --detach -- wc":                  "millrace local",
		"map --service-account= -- wc":                "--service-account is empty",
		"map --secret s --secret= -- wc":              "--secret is empty",
		"map --local --secret s -- wc":                "pass variables with --env",
		"list -A mstream/s":                           "use --namespace",
		"map --nodes 2 -- wc":                         "--nodes needs --local",
		"run --env TOKEN -":                           `--env TOKEN="$TOKEN"`,
		"run --env =x -":                              "NAME=VALUE",
		"run --file absent.py -":                      "absent.py: no such file",
		"run --file . -":                              "is a directory",
		"run --file latin.py -":                       "not UTF-8",
		"run --file up.py --file ./up.py -":           "also named up.py",
		"run --file half --file up.py -":              "--file up.py: a job's files may hold 512 KiB",
		"run --file /dev/zero -":                      "512 KiB",
		"run --timeout -1s -":                         "must not be negative",
		"run --detach --timeout 1s -":                 "[detach timeout]",
	} {
		if code, stdout, stderr := execute(t, "item\n", "millrace "+line); code != ExitInvalid || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, output %q and error %q; want an error with %q", line, code, stdout, stderr, want)
		}
	}
}

func TestADryRunPrintsAManifestThatCanBePlanned(t *testing.T) {
	g := NewWithT(t)
	code, manifest, _ := execute(t, "", "millrace map --kubeconfig absent --dry-run --name up --read s3://b/in/*.txt --write s3://b/out --secret s3 -- tr a-z A-Z")
	g.Expect(code).To(BeZero())
	g.Expect(manifest).To(ContainSubstring("secretRef"))
	_, plan, _ := execute(t, manifest, "millrace plan -")
	g.Expect(plan).To(And(ContainSubstring("s3://b/in/*.txt"), ContainSubstring("write s3://b/out")))
}

func TestNoItemsIsNoWork(t *testing.T) {
	if code, stdout, stderr := execute(t, "\n", "millrace map --kubeconfig absent -- echo"); code != 0 || stdout != "" || !strings.Contains(stderr, "no items") {
		t.Errorf("exit code %d, output %q and error %q", code, stdout, stderr)
	}
}
