package data_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// columns parses "name", "name Type" and "name Decimal scale".
func columns(specs ...string) (all []*wire.Column) {
	for i, spec := range specs {
		words := append(strings.Fields(spec), "String", "")
		scale, _ := strconv.Atoi(words[2])
		kind := wire.Column_Type(wire.Column_Type_value["TYPE_"+strings.ToUpper(words[1])])
		all = append(all, &wire.Column{Field: uint32(i + 1), Name: words[0], Type: kind, Scale: uint32(scale), Utf8: true})
	}
	return all
}

// writeRows publishes one task's lines at a path of the site.
func (s *site) writeRows(t *testing.T, path string, write *wire.Write, lines string, gaps commit.Gaps) error {
	t.Helper()
	work := s.work(path, 1)
	write.Path, work.Write = work.GetWrite().GetPath(), write
	d := destination(t, s.Storage, work)
	if err := check(t, d); err != nil {
		return err
	}
	defer func() { must(t, d.Clean(t.Context())) }()
	part, err := d.StageStream(t.Context(), 0, 1, shuffle.Budget{Memory: 1 << 20, Scratch: t.TempDir()})
	must(t, err)
	defer part.Abort()
	if _, err = io.WriteString(part, lines); err == nil {
		err = part.Commit()
	}
	if err != nil {
		return err
	}
	for name := range s.tree() {
		if strings.Contains(name, wire.StagingPrefix) && slices.ContainsFunc([]string{".csv", ".jsonl", ".parquet"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
			t.Errorf("a glob could take the staged file %s for a part", name)
		}
	}
	if err := d.Seal(t.Context(), gaps); err != nil {
		return err
	}
	return d.Publish(t.Context())
}

var (
	everyType = []string{"s", "i Int", "f Float", "d Decimal 2", "b Bool", "day Date", "at Timestamp"}
	// looseRows spell their values as people and other tools do, and usualRows as Millrace does.
	looseRows = "a,\"b\"\\tc\\n\\\\\t-9223372036854775808\t1E3\t-0.5\tT\t0001-01-01\t2027-01-31 23:59:59.25+01\r\n" +
		"\\N\t\\N\t\t\\N\t\t\\N\t\n" +
		"\t +9223372036854775807 \t-inf\t999999999999999999999999999999999999.990\t0\t1969-12-31\t1969-12-31\n" +
		"é\\q\t7.0\t0.1\t-123456789012345678901234567890\tyes\t9999-12-31\t2027-06-01T08:00Z"
	usualRows = "a,\"b\"\\tc\\n\\\\\t-9223372036854775808\t1000\t-0.50\ttrue\t0001-01-01\t2027-01-31T22:59:59.25Z\n" +
		"\\N\t\\N\t\\N\t\\N\t\\N\t\\N\t\\N\n" +
		"\t9223372036854775807\t-Infinity\t999999999999999999999999999999999999.99\tfalse\t1969-12-31\t1969-12-31T00:00:00Z\n" +
		"é\\\\q\t7\t0.1\t-123456789012345678901234567890.00\ttrue\t9999-12-31\t2027-06-01T08:00:00Z\n"
)

func TestTypedRowsComeBackFromEachFormat(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		names := []string{"s", "i", "f", "d", "b", "day", "at"}
		for _, c := range []struct {
			write *wire.Write
			part  string
			read  wire.Read_Format
			want  string
		}{
			{&wire.Write{Format: wire.Write_FORMAT_PARQUET}, "part-00000.parquet", wire.Read_FORMAT_PARQUET, usualRows},
			{&wire.Write{Format: wire.Write_FORMAT_PARQUET, Compression: wire.Write_COMPRESSION_GZIP}, "part-00000.parquet", wire.Read_FORMAT_PARQUET, usualRows},
			{&wire.Write{Format: wire.Write_FORMAT_JSON, Compression: wire.Write_COMPRESSION_ZSTD}, "part-00000.jsonl.zst", wire.Read_FORMAT_JSON, usualRows},
			{&wire.Write{Format: wire.Write_FORMAT_CSV, Compression: wire.Write_COMPRESSION_GZIP}, "part-00000.csv.gz", wire.Read_FORMAT_CSV, strings.ReplaceAll(usualRows, `\N`, "")},
		} {
			c.write.Columns, c.write.Overwrite = columns(everyType...), true
			for lines, want := range map[string]string{looseRows: c.want, "": ""} {
				must(t, s.writeRows(t, "out", c.write, lines, commit.Gaps{}))
				equal(t, "files", slices.Sorted(maps.Keys(s.tree())), []string{"out/_SUCCESS", "out/" + c.part})
				got, err := s.tasks(t, &wire.Read{Format: c.read, Columns: names}, "out")
				must(t, err)
				equal(t, c.part, strings.Join(got, ""), want)
			}
		}
	})
}

func TestTextFormatsTellNullFromEmptyText(t *testing.T) {
	s := newVolume(t)
	for format, want := range map[wire.Write_Format]tree{
		wire.Write_FORMAT_LINES: {"out/part-00000": "\t\\N\n\\N\t1\n x\tNaN\n"},
		wire.Write_FORMAT_CSV:   {"out/part-00000.csv": "\"a,b\",n\n\"\",\n,1\n\" x\",NaN\n"},
		wire.Write_FORMAT_JSON:  {"out/part-00000.jsonl": `{"a,b":"","n":null}` + "\n" + `{"a,b":null,"n":1}` + "\n" + `{"a,b":" x","n":"NaN"}` + "\n"},
	} {
		must(t, s.writeRows(t, "out", &wire.Write{Format: format, Columns: columns("a,b", "n Float"), Overwrite: true}, "\t\n\\N\t1.0\n x\tnan\n", commit.Gaps{}))
		equal(t, format.String(), s.tree(), union(want, tree{"out/_SUCCESS": ""}))
	}
}

func TestValueThatDoesNotFitNamesItsLineAndColumn(t *testing.T) {
	s := newVolume(t)
	for _, c := range []struct{ column, good, bad, why string }{
		{"v Int", "1", "9223372036854775808", "not an Int"}, {"v Int", "1", "1.5", "not an Int"}, {"v Int", "1", "1,200", "not an Int"},
		{"v Float", "1", "0x10", "not a Float"}, {"v Float", "1", "1e999", "not a Float"}, {"v Bool", "1", "2", "not a Bool"},
		{"v Decimal 2", "1", "0.125", "2 digits after"}, {"v Decimal 2", "1", "1e36", "36 digits before"}, {"v Decimal 2", "1", "1e999999999999", "1,000 digits"},
		{"v Date", "2028-02-29", "2027-02-29", "not a Date"}, {"v Date", "2027-01-01", "2027-01-01 10:00", "not a Date"},
		{"v Timestamp", "2027-01-01", "2027-01-01 24:00", "not a Timestamp"}, {"v Timestamp", "2027-01-01", "2027-01-01 10:00 PM", "not a Timestamp"},
		{"v Timestamp", "2027-01-01", "2027-01-01T00:00:00.0000001Z", "microseconds"}, {"v", "é", "\xe9", "not UTF-8"},
	} {
		for _, write := range []*wire.Write{
			{Format: wire.Write_FORMAT_PARQUET}, {Format: wire.Write_FORMAT_JSON}, {PartitionBy: []string{"k"}}, {PartitionBy: []string{"v"}},
		} {
			write.Columns = columns("k", c.column)
			err := s.writeRows(t, "out", write, strings.Repeat("k\t"+c.good+"\n", 700)+"k\t"+c.bad+"\n", commit.Gaps{})
			wantFatal(t, err, wire.ReasonBadInput, "line 701, column v: "+strconv.Quote(c.bad), c.why)
		}
	}
	wantFatal(t, s.writeRows(t, "out", &wire.Write{Columns: columns("a", "b")}, "1\t2\n1,2\n", commit.Gaps{}), wire.ReasonBadInput, "line 2 has 1 tab-separated fields")
	wantFatal(t, s.writeRows(t, "out", &wire.Write{Columns: columns("a", "b"), PartitionBy: []string{"a"}}, strings.Repeat("/", 85)+"\t2\n", commit.Gaps{}),
		wire.ReasonBadInput, "line 1, column a", "255 bytes")
	equal(t, "what is left", s.tree(), tree{})
}

func TestPartitionsKeepAnyTextInsideTheOutput(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		lines := "../x\t01\ta\n\\N\t2\tb\n50% a=b\\n\t\\N\tc\n../x\t1\td\n__HIVE_DEFAULT_PARTITION__\t3\te\nx.crdownload\t4\tf\n"
		must(t, s.writeRows(t, "out", &wire.Write{Columns: columns("k", "n Int", "v"), PartitionBy: []string{"n", "k"}, Format: wire.Write_FORMAT_CSV}, lines, commit.Gaps{}))
		equal(t, "files", s.tree(), tree{
			"out/n=4/k=x.crdownload/part-00000.csv": "v\nf\n",
			"out/_SUCCESS":                          "", "out/n=1/k=..%2Fx/part-00000.csv": "v\na\nd\n", "out/n=2/k=__HIVE_DEFAULT_PARTITION__/part-00000.csv": "v\nb\n",
			"out/n=3/k=%5F_HIVE_DEFAULT_PARTITION__/part-00000.csv": "v\ne\n", "out/n=__HIVE_DEFAULT_PARTITION__/k=50%25 a%3Db%0A/part-00000.csv": "v\nc\n",
		})
		got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_CSV, Columns: []string{"k", "n", "v"}}, "out")
		must(t, err)
		equal(t, "rows", slices.Sorted(strings.Lines(strings.Join(got, ""))), slices.Sorted(strings.Lines(strings.Replace(lines, "01", "1", 1))))
	})
}

func TestMoreRowsThanFitInMemoryReachTheirPartitionsInOrder(t *testing.T) {
	s, want := newVolume(t), map[string]*strings.Builder{}
	var lines strings.Builder
	for i := range 100_000 {
		name := fmt.Sprintf("out/k=%d/part-00000", i%7)
		if want[name] == nil {
			want[name] = &strings.Builder{}
		}
		fmt.Fprintln(want[name], i)
		fmt.Fprintf(&lines, "%d\t%d\n", i%7, i)
	}
	must(t, s.writeRows(t, "out", &wire.Write{Columns: columns("k", "n"), PartitionBy: []string{"k"}}, lines.String(), commit.Gaps{}))
	files := s.tree()
	for name, content := range want {
		equal(t, name, files[name] == content.String(), true)
	}
}

func TestOverwriteReplacesOnlyThePartitionsThatHaveRows(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for _, path := range []string{"out/", ""} {
			s := newSite(t)
			write := func(lines string, gaps commit.Gaps, by ...string) error {
				return s.writeRows(t, strings.TrimSuffix(path, "/"), &wire.Write{Columns: columns("day", "shop", "v"), PartitionBy: by, Overwrite: true}, lines, gaps)
			}
			has := func(what string, want tree) {
				t.Helper()
				got := tree{}
				for name, content := range s.tree() {
					got[strings.TrimPrefix(name, path)] = content
				}
				_, marked := got["_SUCCESS"]
				delete(got, "_SUCCESS")
				equal(t, what+" is marked", marked, true)
				equal(t, what, got, want)
			}
			lacking := commit.Gaps{List: func(w io.Writer) error { _, err := io.WriteString(w, "lacks\n"); return err }}
			must(t, write("1\ta\told\n1\tb\told\n2\ta\told\n", lacking, "day", "shop"))
			must(t, write("1\ta\tnew\n3\ta\tnew\n", lacking, "day", "shop"))
			must(t, write("", commit.Gaps{}, "day", "shop"))
			mixed := tree{"day=1/shop=a/part-00000": "new\n", "day=1/shop=b/part-00000": "old\n", "day=2/shop=a/part-00000": "old\n", "day=3/shop=a/part-00000": "new\n"}
			has("the mixed output", union(mixed, tree{"_FAILED": "lacks\n"}))

			wantFatal(t, write("1\ta\tx\n", commit.Gaps{}, "day"), wire.ReasonOutputNotEmpty, "not partitioned by day;")
			wantFatal(t, write("1\ta\tx\n", commit.Gaps{}, "shop", "day"), wire.ReasonOutputNotEmpty, "not partitioned by shop and day")
			must(t, write("1\ta\tnew\n1\tb\told\n2\ta\told\n3\ta\tnew\n", commit.Gaps{}, "day", "shop"))
			has("the output once all of it is new", mixed)
		}
	})
}

func TestOverwriteLeavesNoPartitionTwiceAndNoMixOfFormats(t *testing.T) {
	for old, mention := range map[string]string{
		"out/city=New%20York/month=1/data_0.csv": "has spelt city=New%20York/month=1", "out/city=New York/month=01/data_0.csv": "month=01",
		"out/city=Oslo/month=1/part-00000.parquet": "another format",
	} {
		s, before := newVolume(t), tree{"out/_SUCCESS": "", old: "old"}
		s.put(before)
		write := &wire.Write{Columns: columns("city", "month Int", "v"), PartitionBy: []string{"city", "month"}, Format: wire.Write_FORMAT_CSV, Overwrite: true}
		wantFatal(t, s.writeRows(t, "out", write, "New York\t1\tnew\n", commit.Gaps{}), wire.ReasonOutputNotEmpty, mention)
		equal(t, "files", s.tree(), before)
	}
}

func TestAppendAddsPartsToPartitions(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		for batch, lines := range []string{"a\t1\n", "a\t2\nb\t3\n"} {
			write := &wire.Write{Columns: columns("k", "v"), PartitionBy: []string{"k"}, Format: wire.Write_FORMAT_JSON, AppendStamp: stampOf(batch)}
			must(t, s.writeRows(t, "out", write, lines, commit.Gaps{}))
		}
		part := func(key string, batch int) string { return "out/k=" + key + "/part-" + stampOf(batch) + "-00000.jsonl" }
		equal(t, "files", s.tree(), tree{"out/_SUCCESS": "", part("a", 0): `{"v":"1"}` + "\n", part("a", 1): `{"v":"2"}` + "\n", part("b", 1): `{"v":"3"}` + "\n"})
	})
}
