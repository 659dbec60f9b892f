package behaviour

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

func checkConvert(t *testing.T, ns *harness.Namespace, manifest string) {
	ns.Put("exports/a.csv", "id,day,customer,amount\n1,2027-01-01,\"Lee, Jo\",0.10\n2,2027-01-02,Al,5\n3,2027-01-02,Al,n/a\n")
	ns.Put("exports/b.csv", "\ufeffAmount,Customer,Day\r\n0.2,\"Lee, Jo\",2027-01-01\r\n,Bo,2027-01-01\r\ncut short")
	first := ns.Apply(manifest).Succeeds()
	ns.Expect(first.Get().Status).To(And(HaveField("Reason", v1alpha1.ReasonSucceededWithGaps), HaveField("BadRecords", BeEquivalentTo(2))))
	ns.Expect(readFailed(ns, "orders")).To(HaveExactElements(
		And(HaveField("Input", "pvc://data/exports/a.csv"), HaveField("Place", "line 4"), HaveField("Message", ContainSubstring(`column amount: "n/a"`))),
		And(HaveField("Input", "pvc://data/exports/b.csv"), HaveField("Place", "line 4"), HaveField("Record", "cut short"), HaveField("Step", "orders")),
	))

	ns.Shell("rm exports/*; echo removed")
	ns.Put("exports/c.csv", "day,customer,amount\n2027-01-02,Al,7\n2027-01-02,Al,0.01\n")
	ns.Apply(strings.Replace(manifest, "name: convert", "name: again", 1)).Succeeds()
	ns.Same(ns.Shell("cd orders; ls . *=*"), ".:\n_FAILED\n_SUCCESS\nday=2027-01-01\nday=2027-01-02\n\nday=2027-01-01:\npart-00000.parquet\n\nday=2027-01-02:\npart-00000.parquet\n")
	ns.Apply(readExample(t, "revenue")).Succeeds()
	ns.Same(ns.Get("revenue/part-00000.csv"), "customer,orders,revenue\nAl,2,7.01\nBo,1,\n\"Lee, Jo\",2,0.30\n")
}

func checkHotKeys(_ *testing.T, ns *harness.Namespace, manifest string) {
	var views, want strings.Builder
	for n := range 40_000 {
		page, visitor := []string{"/", "/", "/", "/about"}[n%4], fmt.Sprintf("%0100d", n)
		fmt.Fprintf(&views, `{"visitor":{"id":%q},"page":%q}`+"\n", visitor, page)
		fmt.Fprintf(&want, "%s\t%s\ttitle of %[1]s\n", page, visitor)
	}
	ns.Put("views/a.jsonl", views.String())
	ns.Put("pages.csv", "title,page\ntitle of /,/\ntitle of /about,/about\n")
	ns.Apply(manifest).Succeeds()
	ns.SameLines(ns.Output("titled"), want.String())
	ns.Same(ns.Shell(`grep -l '^/about' titled/part-* | wc -l; [ $(grep -lP '^/\t' titled/part-* | wc -l) -gt 1 ] && echo split`), "1\nsplit\n")
}

func TestBadRecordsAreCountedOverAllTasksAndOutlastTheCache(t *testing.T) {
	ns := harness.New(t)
	for _, name := range []string{"a", "b", "c"} {
		ns.Put("in/"+name+".jsonl", fmt.Sprintf(`{"k":%q,"n":1}`+"\n{\n"+`{"k":"x","n":"many"}`+"\n", name))
	}
	spec := func(limit int, out string) string {
		return harness.Manifest(out, fmt.Sprintf(`
steps:
- {name: rows, read: {paths: ["pvc://data/in"], format: JSON, columns: [k, "n"], filesPerTask: 1, maxBadRecords: %d}, cache: {per: Input}}
- {name: total, from: [rows], shuffle: {by: Single, aggregate: [{op: Sum, field: 2}]}, write: {path: "pvc://data/%s"}}
- {name: apart, count: 1, write: {path: "pvc://data/apart-%[2]s"}}`, limit, out))
	}
	ns.Apply(spec(5, "refused")).Fails(wire.ReasonBadInput, "6 records are bad", "allows 5", "in/a.jsonl")
	for _, out := range []string{"first", "second"} {
		job := ns.Apply(spec(6, out)).Succeeds()
		ns.Expect(job.Get().Status.Message).To(Equal("the output lacks 6 bad records"))
		ns.Same(ns.Get(out+"/part-00000"), "3\n")
		ns.Expect(readFailed(ns, out)).To(And(HaveLen(6), ContainElement(And(HaveField("Index", 2), HaveField("Input", "pvc://data/in/c.jsonl"), HaveField("Place", "line 3")))))
		ns.Expect(job.Stage("rows").Reused).To(BeEquivalentTo(map[string]int{"second": 3}[out]))
	}
	ns.Expect(ns.Files()).NotTo(ContainElement(Or(HavePrefix("refused/"), Equal("apart-first/_FAILED"))))
}

func TestBadRecordsBesideFiles(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in.csv", "k,v\na,1\nb\n")
	ns.Start(`
steps:
- name: rows
  read: {paths: ["pvc://data/in.csv"], format: CSV, columns: [k, v], maxBadRecords: 1}
  script: cat >$MILLRACE_OUTPUT/x
  output: Files
  write: {path: "pvc://data/out"}`).Succeeds()
	ns.Same(ns.Get("out/x"), "a\t1\n")
	ns.Expect(readFailed(ns, "out")).To(HaveExactElements(HaveField("Record", "b")))
}

func TestValueThatDoesNotFitNamesInputLineAndColumn(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in.csv", "id,cents\n1,\"5\n\"\n2,1.5\n")
	const read, typed = `read: {paths: ["pvc://data/in.csv"], format: CSV, columns: [cents]}`, `write: {path: "pvc://data/out", format: Parquet, columns: [{name: cents, type: Int}]}`
	for name, c := range map[string]struct{ steps, mention string }{
		"direct": {`{name: rows, ` + read + `, ` + typed + `}`, `in.csv: line 2, column cents: "5\\n" is not an Int`},
		"piped":  {`{name: rows, ` + read + `, command: [tail, -n1], ` + typed + `}`, `line 1, column cents: "1.5"`},
		"summed": {`{name: rows, ` + read + `}, {name: sum, from: [rows], shuffle: {aggregate: [{op: Sum, field: 1}]}}`, "in.csv: line 2, field 1"},
	} {
		ns.Apply(harness.Manifest(name, "steps: ["+c.steps+"]")).Fails(wire.ReasonBadInput, "input pvc://data/in.csv", c.mention)
	}
}

func TestAggregateBesideOtherReadersAndAJoin(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
steps:
- {name: sales, items: [a, b], script: 'printf "%s,2\nc,0.5\n" $MILLRACE_ITEM', collect: true}
- {name: names, items: ["c,Cy"], command: [cat]}
- {name: sums, from: [sales], shuffle: {by: Range, separator: ",", aggregate: [{op: Sum, field: 2}, {op: Count}]}, collect: true}
- name: named
  from: [sales]
  join: [names]
  shuffle: {separator: ",", aggregate: [{op: Max, field: 2}]}
  command: [join, "-t,", "-", "$(MILLRACE_INPUTS)/names"]
  collect: true`).Succeeds()
	ns.Same(job.Result("sales")+job.Result("sums")+job.Result("named"), "a,2\nc,0.5\nb,2\nc,0.5\n"+"a,2,1\nb,2,1\nc,1.0,2\n"+"c,0.5,Cy\n")
}

func TestKafkaJSONGoesOnPastBadRecords(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 1)
	kafka.Produce(t, topic, 0, "{\"user\":\n{\"id\":1}}", "not JSON", `{"user":{"id":"x"}}`, `{"page":"/"}`)
	spec := func(columns string) string {
		return onePod + fmt.Sprintf(`
steps:
- name: new
  kafka: {brokers: %s, topic: %s, format: JSON, columns: %s, maxBadRecords: 2}
  write: {path: "pvc://data/out", append: true, format: CSV, columns: [{name: user, type: Int}, {name: page}]}`, kafka.List(), topic, columns)
	}
	ns.Start(spec("[user.di, page]")).Fails(wire.ReasonBadInput, `"user.di"`, `"user.id"`)
	stream := ns.StartStream(quickly, spec("[user.id, page]"))
	ns.Expect(stream.Publishes(1).Recent[0].BadRecords).To(BeEquivalentTo(2))
	kafka.Produce(t, topic, 0, `{"other":1}`)
	stream.Publishes(2)
	ns.Same(ns.Parts("out"), "user,page\n1,\n,/\n"+"user,page\n,\n")
	ns.Expect(readFailed(ns, "out")).To(HaveExactElements(
		And(HaveField("Place", "offset 1"), HaveField("Record", "not JSON")), And(HaveField("Place", "offset 2"), HaveField("Message", ContainSubstring("column user"))),
	))
}

func TestStreamKeepsTotalsWithAnAggregate(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/a.csv", "k,n\na,1\nb,2\na,3\n")
	stream := ns.StartStream(quickly, onePod+`
steps:
- {name: new, read: {paths: ["pvc://data/in"], onlyNew: true, format: CSV, columns: [k, "n"]}}
- {name: before, previous: totals}
- name: totals
  from: [before, new]
  shuffle: {aggregate: [{op: Sum, field: 2}]}
  write: {path: "pvc://data/out", overwrite: true, columns: [{name: k}, {name: "n", type: Int}], partitionBy: [k]}`)
	ns.Expect(stream.Publishes(1).Recent[0].Records).To(BeEquivalentTo(3))
	ns.Drop("in/b.csv", "n,k\n5,b\n")
	stream.Publishes(2)
	ns.Same(ns.Shell("cd out; grep -r . k=*"), "k=a/part-00000:4\nk=b/part-00000:7\n")
}
