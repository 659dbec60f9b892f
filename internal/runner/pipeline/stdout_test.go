package pipeline

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

func TestAFailureShowsTheEndOfStandardOutput(t *testing.T) {
	const note = "a: standard output ends:\n"
	for name, c := range map[string]struct {
		scripts     []string
		stdout, log string
	}{
		"of the last step":    {[]string{"echo no such row; exit 1"}, "no such row", note + "no such row\n"},
		"of a feeder":         {[]string{"echo no such row; exit 1", "cat"}, "no such row", note + "no such row\n"},
		"that was never read": {[]string{"yes | head -c 300000 || :; echo bad; exit 1", "sleep 100"}, "y\ny\nbad", note + strings.Repeat("y\n", 19) + "bad\n"},
		"in the log alone":    {[]string{"echo row; echo oops >&2; exit 1"}, "", "oops\n" + note + "row\n"},
		"without escapes":     {[]string{`printf '\033[2Jred\r\n'; exit 1`}, "red", note + "red\n"},
		"unless it is binary": {[]string{"seq 1000 | gzip; exit 1"}, "", "a: standard output ends in bytes that are not text\n"},
		"of no other step":    {[]string{"echo fine", "cat >/dev/null; exit 1"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.watched = true
			r.Expect(r.failure(scripts(c.scripts...)...).GetStdout()).To(Equal(c.stdout))
			r.Expect(r.log.String()).To(Equal(c.log))
		})
	}
}

func TestOutputThatIsLoggedAnywayIsLoggedOnce(t *testing.T) {
	r := newRig(t)
	r.Expect(r.start(t.Context(), Pipeline{}, scripts("echo bad; exit 1")...)).To(HaveField("Stdout", "bad"))
	r.Expect(r.log.String()).To(Equal("bad\n"))
}

func TestATapChangesNoOutcome(t *testing.T) {
	r := newRig(t)
	r.watched = true
	r.Expect(r.run(nil, scripts("seq 500000", "cat", "wc -l")...)).To(Equal("500000\n"))
	r.Expect(r.run(nil, scripts("yes", "cat", "head -n 1")...)).To(Equal("y\n"))
	r.Expect(r.run(nil, scripts("true", "wc -l")...)).To(Equal("0\n"))
	r.Expect(r.log.String()).To(BeEmpty(), "the feeders got a broken pipe, and did not have to be stopped")

	r.Expect(r.failure(scripts("echo half; exit 1", "cat; touch $DIR/took-it-for-whole")...).GetStep()).To(Equal("a"))
	r.Expect(r.path("took-it-for-whole")).NotTo(BeAnExistingFile())
}

func BenchmarkTap(b *testing.B) {
	s, err := supervisor()
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	host, err := NewHost(s, process.OOMCounter{})
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	const size = 256 << 20
	shell := func(script string) Command { return Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}} }
	commands := []Command{shell(fmt.Sprint("yes word | head -c ", size)), shell("tr a-z A-Z >/dev/null")}
	for _, watched := range []bool{false, true} {
		b.Run(fmt.Sprint("watched=", watched), func(b *testing.B) {
			b.SetBytes(size)
			before := processorTime()
			defer func() { b.ReportMetric(float64((processorTime()-before).Milliseconds())/float64(b.N), "cpu-ms/op") }()
			for b.Loop() {
				NewWithT(b).Expect(host.Run(b.Context(), Pipeline{Commands: commands, Log: noLog{}, Watched: watched})).To(Succeed())
			}
		})
	}
}

// processorTime is what this process and its ended children have used.
func processorTime() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}
