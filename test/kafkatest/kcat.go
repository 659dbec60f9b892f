package kafkatest

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// KcatMock is librdkafka's mock cluster, on loopback. It creates a topic of four partitions when one is first named,
// keeps about 5 MB of each, and has no topic ids and no search by time.
type KcatMock struct{ brokers []string }

var mockAddresses = regexp.MustCompile(`replaced with (\S+)`)

// StartKcatMock returns three brokers that last as long as the test. It skips the test if kcat is not on the PATH.
func StartKcatMock(t testing.TB) *KcatMock {
	t.Helper()
	if _, err := exec.LookPath("kcat"); err != nil {
		t.Skip("kcat is not on the PATH")
	}
	// The mock lives in a producer, which ignores -b. That ends with its input, and so never outlives this process.
	host := exec.CommandContext(t.Context(), "kcat", "-P", "-b", "127.0.0.1:1", "-t", "unused", "-X", "test.mock.num.brokers=3")
	_, err := host.StdinPipe()
	must(t, err)
	log, err := host.StderrPipe()
	must(t, err)
	must(t, host.Start())
	t.Cleanup(func() { _ = host.Wait() }) // It has been killed.
	defer time.AfterFunc(time.Minute, func() { _ = host.Process.Kill() }).Stop()

	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if match := mockAddresses.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &KcatMock{brokers: strings.Split(match[1], ",")}
		}
	}
	t.Fatalf("kcat started no mock cluster: %q", said)
	return nil
}

// Brokers returns each broker's host and port.
func (m *KcatMock) Brokers() []string { return slices.Clone(m.brokers) }

// Produce has the kcat program append a record for each line of input. flags are more of kcat's, such as "-z", "lz4".
func (m *KcatMock) Produce(t testing.TB, topic string, partition int32, input string, flags ...string) {
	t.Helper()
	args := []string{"-P", "-b", strings.Join(m.brokers, ","), "-t", topic, "-p", fmt.Sprint(partition)}
	kcat := exec.CommandContext(t.Context(), "kcat", append(args, flags...)...)
	kcat.Stdin = strings.NewReader(input)
	if said, err := kcat.CombinedOutput(); err != nil {
		t.Fatalf("kcat: %v: %s", err, said)
	}
}
