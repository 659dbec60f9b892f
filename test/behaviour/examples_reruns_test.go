package behaviour

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func checkGaps(_ *testing.T, ns *harness.Namespace, manifest string) {
	for day := range 20 {
		ns.Put(fmt.Sprintf("logs/03-%02d.log", day+1), fmt.Sprintf("192.0.2.1 - - [01/Mar/2024:10:00:00 +0000] \"GET / HTTP/1.1\" %d 512\n", 200+day%3))
	}
	want := ns.Shell(`rm logs/03-07.log logs/03-14.log; cut -d' ' -f9 logs/* | sort | uniq -c
		echo '192.0.2.1 - - [' >logs/03-07.log; gzip logs/*; head -c 30 logs/03-01.log.gz >logs/03-14.log.gz`)
	job := ns.Apply(manifest).Succeeds()
	ns.Expect(job.Get().Status.FailedTasks).To(BeEquivalentTo(2))
	ns.SameLines(ns.Shell("cat statuses/part-*"), want)
	ns.Expect(readFailed(ns, "statuses")).To(HaveExactElements(
		failedLine{Step: "parse", Index: 6, Input: "pvc://data/logs/03-07.log.gz", ExitCode: new(65),
			Message: "the command failed with one of its fatalExitCodes (exit code 65); standard error ends: line 1 is cut short"},
		HaveField("Input", "pvc://data/logs/03-14.log.gz")))
}

func checkOrders(t *testing.T, ns *harness.Namespace, manifest string) {
	for shop := range 12 {
		ns.Put(fmt.Sprintf("orders/shop%02d.txt", shop), fmt.Sprintf("nails %d\nscrews 5\n", shop))
	}
	ns.Put("orders/shop03.txt", "nails three\n")
	ns.Apply(manifest).Fails(wire.ReasonFatalExitCode, "pvc://data/orders/shop03.txt", "no number: nails three")
	ns.Put("orders/shop03.txt", "nails 3\n")
	job := ns.Apply(readExample(t, "orders-resumed")).Succeeds()
	ns.Same(job.Result("total"), ns.Shell(`cat orders/* | awk '{ total += $2 } END { print total }'`))
	ns.Expect(job.Stage("sum")).To(And(HaveField("Reused", BeEquivalentTo(11)), HaveField("Launched", BeEquivalentTo(1))))
}

func checkNewFiles(_ *testing.T, ns *harness.Namespace, manifest string) {
	for _, added := range [][]string{{"emma", "ulysses"}, {"middlemarch"}} {
		for _, book := range added {
			ns.Put("books/"+book+".txt", "the story of "+book+"\n")
		}
		job := ns.Apply(manifest).Succeeds()
		ns.Same(job.Result("total"), ns.Shell("cat books/* | wc -w"))
		ns.Expect(job.Stage("words").Launched).To(BeEquivalentTo(len(added)))
	}
}
