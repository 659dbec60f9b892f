package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var supervisor = sync.OnceValues(NewSupervisor)

// start runs a script and returns the first line that it prints.
func start(t *testing.T, script string) (*Process, string) {
	g := NewWithT(t)
	s, err := supervisor()
	g.Expect(err).NotTo(HaveOccurred())
	pipe, err := NewPipe()
	g.Expect(err).NotTo(HaveOccurred())
	defer pipe.Close()
	p, err := s.Start("/bin/sh", []string{"sh", "-c", script}, os.Environ(), "", 0, pipe.Fd(WriteEnd), 2)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		p.Stop(0)
		g.Expect(p.EndLeftovers(0)).Error().NotTo(HaveOccurred())
	})
	lines := make(chan string, 1)
	defer pipe.Drain(0, func(written io.Reader) {
		line, _ := bufio.NewReader(written).ReadString('\n')
		lines <- line
	}).Abort()
	line := <-lines
	g.Expect(line).To(HaveSuffix("\n"))
	return p, strings.TrimSpace(line)
}

// hidden is a script that leaves a grandchild with a new session and no environment, and prints its pid.
const hidden = `(env -i "$(command -v setsid)" /bin/sh -c '/bin/sh -c "echo \$\$; exec /bin/sleep 1000" & wait' &)`

func TestACommandsLeftoversEndAndNoOthers(t *testing.T) {
	g := NewWithT(t)
	first, firstLeftover := start(t, hidden)
	second, secondLeftover := start(t, hidden)
	g.Expect(second.Wait()).To(BeZero())

	g.Expect(first.EndLeftovers(0)).To(BeTrue())
	g.Expect("/proc/" + firstLeftover).NotTo(BeADirectory())
	g.Expect("/proc/" + secondLeftover).To(BeADirectory())

	g.Expect(second.EndLeftovers(0)).To(BeTrue())
	g.Expect("/proc/" + secondLeftover).NotTo(BeADirectory())
}

func TestALeftoverMayFinishWithinItsGrace(t *testing.T) {
	g := NewWithT(t)
	file := t.TempDir() + "/late"
	p, _ := start(t, "(sleep 0.05; : >"+file+") & echo")
	g.Expect(p.EndLeftovers(time.Minute)).To(BeFalse())
	g.Expect(file).To(BeAnExistingFile())
}

func TestOrphansAreReapedWhileTheirCommandRuns(t *testing.T) {
	_, orphan := start(t, "(sleep 0.05 & echo $!); sleep 1000")
	NewWithT(t).Eventually("/proc/"+orphan, "20s").ShouldNot(BeADirectory())
}

func TestCommandsAreLikelierVictimsThanTheRunner(t *testing.T) {
	g := NewWithT(t)
	before, err := os.ReadFile("/proc/self/oom_score_adj")
	g.Expect(err).NotTo(HaveOccurred())
	_, score := start(t, "cat /proc/self/oom_score_adj")
	g.Expect(score).To(Equal("1000"))
	g.Expect(os.ReadFile("/proc/self/oom_score_adj")).To(Equal(before))
}

func TestStopKillsACommandThatIgnoresSIGTERM(t *testing.T) {
	p, _ := start(t, "trap '' TERM; echo; sleep 1000")
	p.Stop(10 * time.Millisecond)
	NewWithT(t).Expect(p.Wait()).To(Equal(137))
}

func TestTheScanFindsChildrenAndNotTheirs(t *testing.T) {
	p, grandchild := start(t, "sleep 1000 & echo $!; wait")
	g := NewWithT(t)
	g.Expect(scanChildren()).To(ConsistOf(p.pid))
	g.Expect(os.ReadFile(fmt.Sprintf("/proc/%s/stat", grandchild))).To(ContainSubstring(" " + strconv.Itoa(p.pid) + " "))
}
