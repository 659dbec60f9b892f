package behaviour

import (
	"testing"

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
