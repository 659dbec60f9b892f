//go:build !e2e

package behaviour

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// start starts a command, and returns what gives its standard output so far.
func (m *machine) start(cmd *exec.Cmd) (stdout func() string) {
	out := gbytes.NewBuffer()
	cmd.Stdout = io.MultiWriter(out, m.t.Output())
	// A program that is killed at the end of a failed test would leave its cluster running.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	m.Expect(cmd.Start()).To(Succeed())
	m.t.Cleanup(func() { _ = cmd.Wait() }) // After a failure, it must not write to a test that has ended.
	return func() string { return string(out.Contents()) }
}

func TestRunLocalOfAStreamGoesOnAfterCtrlC(t *testing.T) {
	m := newMachine(t)
	kafka := kafkatest.Start(t, kafkatest.Options{TLS: true, User: "reader"})
	topic := kafka.CreateTopic(t, 1)
	secret, err := yaml.Marshal(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: "kafka"}, Data: kafka.Secret(),
	})
	m.Expect(err).NotTo(HaveOccurred())
	// The first run hangs in its second batch, with files staged.
	manifest := func(onB string) string {
		return harness.StreamManifest("s", checkpointed, fmt.Sprintf(`
steps:
- name: copy
  kafka: {brokers: [%q], topic: %s, secret: kafka}
  script: read -r line; echo $line; [ $line != b ] || %s
  write: {path: "pvc://data/out", append: true}`, kafka.Brokers()[0], topic, onB)) + "---\n" + string(secret)
	}
	published := func() (text string) {
		parts, _ := filepath.Glob(filepath.Join(m.data, "out", "part-*"))
		for _, part := range parts {
			content, _ := os.ReadFile(part)
			text += string(content)
		}
		return text
	}
	stop := func(cmd *exec.Cmd) {
		m.Expect(m.interrupt(cmd)).To(Equal(cli.ExitInterrupted))
		m.expectNothingLeft()
		m.Expect(harness.Tree(m.data)).To(HaveEach(MatchRegexp(`^(checkpoint/([^._]+(\.json)?)?|out/(_SUCCESS|part-.*)?)$`)))
	}

	kafka.Produce(t, topic, 0, "a")
	first := m.millrace(manifest("sleep 3600"), "run", "--local", "--claim", "data=.", "-")
	m.start(first)
	m.Eventually(published).Should(Equal("a\n"))
	kafka.Produce(t, topic, 0, "b")
	m.Eventually(m.processes).Should(ContainElement("sleep 3600"))
	stop(first)

	second := m.millrace(manifest("true"), "run", "--local", "--claim", "data=.", "-")
	m.start(second)
	m.Eventually(published).Should(Equal("a\nb\n"))
	stop(second)
}

func TestAStreamHasMetricsUntilItIsDeleted(t *testing.T) {
	ns := harness.Alone(t) // The operator of a second cluster in this process would take over the gauges.
	scrape := func() map[string]float64 {
		families, err := ctrlmetrics.Registry.Gather()
		ns.Must(err)
		series := map[string]float64{}
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				if name, ok := strings.CutPrefix(family.GetName(), "millrace_stream_"); ok && strings.Contains(metric.String(), ns.Name) {
					series[name] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
				}
			}
		}
		return series
	}
	ns.Drop("in/a", "a\n")
	stream := ns.StartStream(checkpointed, echoes)
	stream.Publishes(1)
	ns.Drop("in/b", "bad\n")
	ns.Eventually(scrape).Should(And(HaveKeyWithValue("batches_total", 1.0), HaveKeyWithValue("stalled", 1.0), HaveKeyWithValue("lag", 1.0)))
	stream.Delete()
	ns.Eventually(scrape).Should(BeEmpty())
}

func TestTheStreamDemoGrowsAndLeavesNothing(t *testing.T) {
	m := newMachine(t)
	producer := filepath.Join(t.TempDir(), "demostream")
	m.Expect(exec.Command("go", "build", "-o", producer, "../../hack/demostream").Run()).To(Succeed())
	example, err := filepath.Abs(examplePath("demo-stream"))
	m.Expect(err).NotTo(HaveOccurred())
	cmd := m.millrace("", example)
	cmd.Path, cmd.Args = producer, append([]string{producer}, cmd.Args...)
	stdout := m.start(cmd)
	m.Eventually(func() int { return strings.Count(stdout(), "wheat") }).Should(BeNumerically(">=", 5))
	m.Expect(m.interrupt(cmd)).To(BeZero())
	m.expectNothingLeft()

	var totals []int
	for _, match := range regexp.MustCompile(`wheat\t(\d+)`).FindAllStringSubmatch(stdout(), -1) {
		total, _ := strconv.Atoi(match[1])
		totals = append(totals, total)
	}
	m.Expect(totals[len(totals)-1]).To(BeNumerically(">", totals[0]))
}
