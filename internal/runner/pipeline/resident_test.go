package pipeline

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

// readyResident starts a resident command and knocks, so that it can be served a task.
func (r *rig) readyResident(t *testing.T, script string) *Resident {
	command := Command{Step: scripts(script)[0], Env: r.env}
	r.Expect(NewResolver(r.host, r.env, r.dir).Resolve(t.Context(), &command)).To(Succeed())
	resident, err := r.host.StartResident(command, &r.log)
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(resident.Close)
	r.Expect(resident.Knock(t.Context(), &r.log)).To(Succeed())
	return resident
}

func TestAResidentCommandIsNotTrustedAfterAKillForMemory(t *testing.T) {
	r := newRig(t)
	const events = "sys/fs/cgroup/memory.events"
	r.write("proc/self/cgroup", "0::/\n", 0o644)
	r.write(events, "oom 0\noom_kill 0\n", 0o644)
	r.host.oom = process.OpenOOMCounter(r.dir)
	start := func(body string) *Resident {
		return r.readyResident(t, "while read -r task; do "+body+"; echo ok >&3; done")
	}
	task := Handover{Line: []byte("{}\n"), Output: r.path("output")}

	idle := start(":")
	r.Expect(idle.Serve(t.Context(), task)).To(Succeed())
	busy := start(`printf 'oom 1\noom_kill 1\n' >$DIR/` + events)
	r.Expect(busy.Serve(t.Context(), task)).To(HaveField("Class", wire.Failure_CLASS_OUT_OF_MEMORY))
	r.Expect(busy.Broken()).To(BeTrue())
	r.Expect(idle.Knock(t.Context(), &r.log)).To(MatchError(ErrUnfit))
}

func TestAnAnswerOnStandardOutputIsNotedInTheLog(t *testing.T) {
	r := newRig(t)
	resident := r.readyResident(t, "while read -r task; do echo ok; done")

	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- resident.Serve(ctx, Handover{Line: []byte("{}\n")}) }()
	defer func() { cancel(); r.Expect(<-served).To(MatchError(context.Canceled)) }()
	r.Eventually(r.log.String, "10s").Should(ContainSubstring("printed `ok` to standard output"))
}
