//go:build !e2e

package behaviour

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// machine stands for a user's computer, with a kubeconfig that a local cluster must neither read nor change.
type machine struct {
	*WithT
	t          *testing.T
	temp, data string
}

const foreignKubeconfig = "not: [a kubeconfig"

func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{WithT: NewWithT(t), t: t, temp: t.TempDir(), data: t.TempDir()}
	m.SetDefaultEventuallyTimeout(harness.Timeout)
	m.SetDefaultEventuallyPollingInterval(250 * time.Millisecond) // Each poll reads all of /proc.
	m.Expect(os.WriteFile(filepath.Join(m.temp, "kubeconfig"), []byte(foreignKubeconfig), 0o600)).To(Succeed())
	return m
}

// millrace prepares a command in a process group of its own, as a shell would.
func (m *machine) millrace(stdin string, args ...string) *exec.Cmd {
	program, err := harness.Program("millrace")
	m.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*harness.Timeout)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = m.data, strings.NewReader(stdin), m.t.Output()
	cmd.Env = append(os.Environ(), "TMPDIR="+m.temp, "KUBECONFIG="+filepath.Join(m.temp, "kubeconfig"), "USE_EXISTING_CLUSTER=true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// startLocal starts a `millrace local`, and returns the export line that it prints once its cluster is up.
func (m *machine) startLocal(cluster *exec.Cmd) string {
	stdout, err := cluster.StdoutPipe()
	m.Expect(err).NotTo(HaveOccurred())
	m.Expect(cluster.Start()).To(Succeed())
	export, err := bufio.NewReader(stdout).ReadString('\n')
	m.Expect(err).NotTo(HaveOccurred())
	return export
}

// interrupt sends the signal of Ctrl-C, and returns the exit code.
func (m *machine) interrupt(cmd *exec.Cmd) int {
	m.Expect(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)).To(Succeed())
	_ = cmd.Wait() // The caller checks the exit code.
	return cmd.ProcessState.ExitCode()
}

// processes lists the command lines of the processes whose working directory is in the temporary folder, which are
// the control plane and the pods.
func (m *machine) processes() (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, m.temp) {
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			found = append(found, strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " ")))
		}
	}
	return found
}

func (m *machine) expectNothingLeft() {
	m.Eventually(m.processes).Should(BeEmpty())
	m.Expect(harness.Tree(m.temp)).To(Equal([]string{"kubeconfig"}))
	m.Expect(os.ReadFile(filepath.Join(m.temp, "kubeconfig"))).To(BeEquivalentTo(foreignKubeconfig))
}

func TestRunLocalLeavesNothingOnCtrlC(t *testing.T) {
	m := newMachine(t)
	manifest := harness.Manifest("stuck", `steps: [{name: a, count: 1, script: "echo staged; sleep 3600", write: {path: "pvc://data/out"}}]`)
	cmd := m.millrace(manifest, "run", "--local", "--claim", "data=.", "-")
	m.Expect(cmd.Start()).To(Succeed())
	// Match sleep's argument too, because the control plane's launch scripts also run sleep.
	m.Eventually(m.processes).Should(ContainElements("sleep 3600", MatchRegexp(`^\S*etcd `), MatchRegexp(`^\S*kube-apiserver `), MatchRegexp(`^\S*millrace( |$)`)))
	m.Expect(harness.Tree(m.data)).NotTo(BeEmpty())

	m.Expect(m.interrupt(cmd)).To(Equal(cli.ExitInterrupted))
	m.expectNothingLeft()
	m.Expect(harness.Tree(m.data)).To(BeEmpty())
}

func TestLocalServesOtherCommands(t *testing.T) {
	m := newMachine(t)
	cluster := m.millrace("", "local")
	export := m.startLocal(cluster)
	kubeconfig := strings.Trim(strings.TrimPrefix(strings.Fields(export)[1], "KUBECONFIG="), "'")
	m.Expect(os.ReadFile(kubeconfig)).To(ContainSubstring("server: https://127.0.0.1:"))

	m.Expect(m.millrace(readExample(t, "hello"), "run", "--kubeconfig", kubeconfig, "-").Output()).To(ContainSubstring("4 hello\n"))
	kubectl := exec.CommandContext(t.Context(), "sh", "-c", export+`kubectl --cache-dir "$0" get mjob hello`, t.TempDir())
	m.Expect(kubectl.CombinedOutput()).To(ContainSubstring("Succeeded"))
	m.Expect(m.interrupt(cluster)).To(BeZero())
	m.expectNothingLeft()
}

func TestRunLocalClearsUpAfterARunThatWasKilled(t *testing.T) {
	m, cache := newMachine(t), t.TempDir()
	// A cache of its own keeps other tests' clusters from taking the killed one's place.
	shared, err := os.UserCacheDir()
	m.Expect(err).NotTo(HaveOccurred())
	assets := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(shared, "millrace", "control-plane-1.34"))
	run := func(script string) *exec.Cmd {
		manifest := harness.Manifest("j", `steps: [{name: a, count: 1, script: "`+script+`", write: {path: "pvc://data/out"}}]`)
		cmd := m.millrace(manifest, "run", "--local", "--claim", "data=.", "-")
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache, "KUBEBUILDER_ASSETS="+assets)
		return cmd
	}
	killed := run("echo staged; sleep 4")
	m.Expect(killed.Start()).To(Succeed())
	m.Eventually(m.processes).Should(ContainElement("sleep 4"))
	m.Expect(killed.Process.Kill()).To(Succeed())
	m.Expect(killed.Wait()).NotTo(Succeed())
	m.Eventually(m.processes).Should(BeEmpty())
	m.Expect(harness.Tree(m.data)).To(ContainElement(ContainSubstring(wire.StagingPrefix)))

	m.Expect(run("echo done").Run()).To(Succeed())
	m.Expect(harness.Tree(m.data)).To(And(ContainElement("out/_SUCCESS"), Not(ContainElement(ContainSubstring(wire.StagingPrefix)))))
}
