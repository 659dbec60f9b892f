package behaviour

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// Each setting, even an empty quote, must pass unchanged through the API server and the protocol.
func TestReadSettingsReachTheTask(t *testing.T) {
	ns := harness.New(t)
	ns.Put("bare.tsv", "1\t\"big\n2\tpipe 5\"\n")
	ns.Put("escaped.csv", `1,"5\", long",x`)
	ns.Put("ragged.csv", "a,b,c\n1,2\n3,4\n")
	ns.Put("table/_src=web/a", "1|\x83\x7c\x95\x5c\n")
	ns.Put("table/_src=web/b._COPYING_", "2|half")
	job := ns.Start(`steps:
- {name: bare, read: {paths: ["pvc://data/bare.tsv"], format: CSV, delimiter: "\t", quote: ""}, collect: true}
- {name: escaped, read: {paths: ["pvc://data/escaped.csv"], format: CSV, escape: '\'}, collect: true}
- {name: ragged, read: {paths: ["pvc://data/ragged.csv"], format: CSV, allowRagged: true}, collect: true}
- {name: encoded, read: {paths: ["pvc://data/table"], format: CSV, delimiter: "|", encoding: Shift_JIS}, collect: true}`).Succeeds()
	ns.Same(job.Result("bare"), "1\t\"big\n2\tpipe 5\"\n")
	ns.Same(job.Result("escaped"), "1\t5\", long\tx\n")
	ns.Same(job.Result("ragged"), "a\tb\tc\n1\t2\n3\t4\n")
	ns.Same(job.Result("encoded"), "1\tポ表\n")
}

func TestMixedHeadersFailTheJob(t *testing.T) {
	ns := harness.New(t)
	ns.Put("a.csv", "id,amount\n1,5\n")
	ns.Put("b.csv", "amount,id\n6,2\n")
	ns.Start(`steps: [{name: a, read: {paths: ["pvc://data/*.csv"], format: CSV, skipHeader: true}, collect: true}]`).
		Fails(wire.ReasonBadInput, "a.csv", "b.csv", "amount,id")
}

func TestATaskOfOneFileHasItsAddressAsItem(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in [1]/a.txt", "1\n")
	ns.Put("in [1]/b.txt", "2\n")
	ns.Start(`env: [{name: CLAIM, value: data}, {name: IN, value: "pvc://$(CLAIM)/in [1]"}]
steps:
- name: a
  read: {paths: ["$(IN)/*.txt"], filesPerTask: 1}
  script: echo "$MILLRACE_ITEM $(cat)"
  write: {path: "pvc://$(CLAIM)/out/$$(plain)"}`).Succeeds()
	ns.Same(ns.Output("out/$(plain)"), "pvc://data/in [1]/a.txt 1\npvc://data/in [1]/b.txt 2\n")
}

func checkFASTQ(_ *testing.T, ns *harness.Namespace, manifest string) {
	// Each quality line starts with @, as a record does.
	reads := func(n int, bases string) string {
		return strings.Repeat(fmt.Sprintf("@read\n%s\n+\n%s\n", bases, strings.Repeat("@", len(bases))), n)
	}
	for sample, n := range map[string]int{"liver": 3, "lung_2": 5} {
		ns.Put("runs/2024-06-01/"+sample+"_R1.fastq", reads(n, "ACGT"))
		ns.Put("runs/2024-06-01/"+sample+"_R2.fastq", reads(n, "TTG"))
	}
	ns.Shell("gzip runs/*/* && ls runs")
	ns.Put("runs/2024-06-01/unpaired.fastq", reads(25_000, "GATTACA")+reads(25_000, "GGCC"))

	job := ns.Apply(manifest).Succeeds()
	ns.Same(ns.Output("pairs/2024-06-01"), "liver\t3\t21\nlung_2\t5\t35\n")
	ns.Expect(job.Stage("lengths").Tasks).To(BeEquivalentTo(2))
	ns.SameLines(job.Result("histogram"), "4\t25000\n7\t25000\n")
}
