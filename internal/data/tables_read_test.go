package data_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// lenientTasks is tasks for a read that may leave out records. It also returns those, as "place: message".
func (s *site) lenientTasks(t *testing.T, read *wire.Read, allowed *wire.BadRecords, path string) (inputs, left []string, err error) {
	t.Helper()
	read.Paths = []string{s.root + path}
	entries, _, err := formats.Survey(t.Context(), s.Storage, read, 4, nil)
	for i := 0; i < len(entries) && err == nil; i++ {
		bad := table.NewBadRecords(allowed, func(r table.BadRecord) { left = append(left, r.Place+": "+r.Record) })
		in, openErr := formats.Open(t.Context(), s.Storage, read, entries[i], "", bad)
		must(t, openErr)
		content, readErr := io.ReadAll(in)
		inputs, err = append(inputs, string(content)), errors.Join(readErr, in.Close())
	}
	return inputs, left, err
}

func TestColumnsAreFoundByNameInEveryFile(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{
			"csv/day=1/a.csv":    "id,name,unused\n1,Al,x\n2,\"B,\n\"\"o\"\"\",y",
			"csv/day=2/b.csv.gz": gzipped(t, "\ufeff Name ,ID,\r\n\r\nC\\y,3,\r\n,4\r\n"),
			"csv/day=2/c.csv":    "id,name\n", "csv/day=2/d.csv": "",
			"csv/day=3/e.csv": "day,name,id\nown,Di,5\n",

			"json/day=1/a.jsonl":   `{"id":1,"user":{"name":"Al"}}` + "\r\n\n" + ` {"user":{"name":"B,\n\"o\""},"id":2}`,
			"json/day=2/b.json.gz": gzipped(t, "\ufeff[\n {\"id\": 3,\n \"user.name\": \"C\\\\y\"},\n {\"id\": 4, \"user\": {\"name\": \"\"}}\n]\n"),
			"json/day=2/c.json":    "[]", "json/day=2/d.json": "",
			"json/day=3/e.json": `{"day":"own","id":5,"user":{"name":"Di"}}`,
		})
		const want = "Al\t1\t1\t1\nB,\\n\"o\"\t1\t2\t2\nC\\\\y\t2\t3\t3\n\t2\t4\t4\nDi\town\t5\t5\n"
		for path, read := range map[string]*wire.Read{
			"csv":  {Format: wire.Read_FORMAT_CSV, Columns: []string{"name", "day", "id", "id"}},
			"json": {Format: wire.Read_FORMAT_JSON, Columns: []string{"user.name", "day", "id", "id"}},
		} {
			got, err := s.tasks(t, read, path)
			must(t, err)
			equal(t, path, got, []string{want})

			read.Columns = []string{"id", "nickname"}
			_, err = s.tasks(t, read, path)
			wantFatal(t, err, wire.ReasonBadInput, s.root+path+"/day=1/a.", `"nickname"`, `"id", "`, `"day"`)
		}
	})
}

func TestJSONValuesKeepTheirText(t *testing.T) {
	s := newVolume(t)
	const record = `{"big": 12345678901234567890.10, "yes": true, "none": null, "N": "\\N", "tags": [ "a b", {"k": "\t"} ], "\u00e9": "\ud83d\ude00", "a*b": 1, "twice": 1, "twice": 2}`
	s.put(tree{"a": record + "\n" + `{"rare":1}`})
	got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_JSON, Columns: []string{"big", "yes", "none", "N", "tags", "tags.1.k", "é", "a*b", "twice", "rare"}}, "a")
	must(t, err)
	equal(t, "rows", got, []string{
		"12345678901234567890.10\ttrue\t\\N\t\\\\N\t" + `["a b",{"k":"\\t"}]` + "\t\\t\t😀\t1\t2\t\\N\n" + strings.Repeat("\\N\t", 9) + "1\n",
	})
	s.put(tree{"b": "[{\"a\":\n \"\\n \"}, {}]"})
	got, err = s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_JSON}, "b")
	must(t, err)
	equal(t, "whole records", got, []string{`{"a":"\n "}` + "\n{}\n"})
	got, err = s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_JSON, Columns: []string{"."}}, "b")
	must(t, err)
	equal(t, "whole records as a column", got, []string{`{"a":"\\n "}` + "\n{}\n"})
}

func TestTableThatCannotBeReadNamesThePlace(t *testing.T) {
	s := newVolume(t)
	csv, json := &wire.Read{Format: wire.Read_FORMAT_CSV, Columns: []string{"a"}}, &wire.Read{Format: wire.Read_FORMAT_JSON, Columns: []string{"a"}}
	for _, c := range []struct {
		read          *wire.Read
		file, mention string
	}{
		{csv, "Sales\na,b\n1,2\n", "remove the title"},
		{csv, "a,b\n1,2\nTotal\n", "line 3 has 1 where"}, {csv, "a,b\n1,2,3\n", "line 2 has 3 where"}, {csv, "a,a\n1,2\n", "more than once"},
		{json, "{\"a\":1}\n{\"a\":\n", "line 2 is not JSON"}, {json, "{\n \"a\": 1\n}\n", "one object on each line"}, {json, "{\"a\":1}\n7\n", "line 2 is not a JSON object"},
		{json, `[{"a":1},{"a":2}`, "record 3 of the array"}, {json, `[{"a":1}] [`, "more follows the array"}, {json, `[{"a":1},2]`, "record 2 is not a JSON object"},
		{json, `{"a":` + strings.Repeat("[", 20<<20), "line 1 is not JSON"},
		{&wire.Read{Format: wire.Read_FORMAT_PARQUET}, "a,b\n", "does not end as a Parquet file does"},
	} {
		s.put(tree{"in": c.file})
		_, err := s.tasks(t, c.read, "in")
		wantFatal(t, err, wire.ReasonBadInput, s.root+"in", c.mention)
	}
}

func TestBadRecordsAreSetAsideOneByOne(t *testing.T) {
	s := newVolume(t)
	allowed := &wire.BadRecords{Limit: 4, Needs: columns("id Int")}
	for format, c := range map[wire.Read_Format]struct {
		file string
		left []string
	}{
		wire.Read_FORMAT_CSV: {
			"id,v\n1,a\n2,\"open\n3,c\nx,d\n5\n6,\"f\nf\"\n7,\"g\"g\n",
			[]string{`line 3: 2,"open`, "line 5: x\td", "line 6: 5", `line 9: 7,"g"g`},
		},
		wire.Read_FORMAT_JSON: {
			`{"id":1,"v":"a"}` + "\n" + `{"id":2,` + "\n" + `{"id":3,"v":"c"}` + "\n[]\n" + `{"id":6,"v":"f\nf"}` + "\nnull\n" + `{"id":"x","v":"d"}`,
			[]string{`line 2: {"id":2,`, "line 4: []", "line 6: null", "line 7: x\td"},
		},
	} {
		s.put(tree{"in": c.file})
		read := &wire.Read{Format: format, Columns: []string{"id", "v"}}
		got, left, err := s.lenientTasks(t, read, allowed, "in")
		must(t, err)
		equal(t, "rows", got, []string{"1\ta\n3\tc\n6\tf\\nf\n"})
		equal(t, "bad records", left, c.left)
		_, _, err = s.lenientTasks(t, read, &wire.BadRecords{Limit: 3, Needs: allowed.GetNeeds()}, "in")
		wantFatal(t, err, wire.ReasonBadInput, "the 3 of maxBadRecords")
	}
}

func TestOnlyRecordsCanBeBadRecords(t *testing.T) {
	s, allowed := newVolume(t), &wire.BadRecords{Limit: 100, Needs: []*wire.Column{{Field: 2, Type: wire.Column_TYPE_NUMBER}}}
	s.put(tree{"pretty": "{\n\"id\": 1,\n\"items\": [\n{\"id\": 78}\n]\n}", "ragged": "a,1\nb\na,3\n"})
	_, _, err := s.lenientTasks(t, &wire.Read{Format: wire.Read_FORMAT_JSON, SplitSize: 5}, allowed, "pretty")
	wantFatal(t, err, wire.ReasonBadInput, "spans several lines")
	got, left, err := s.lenientTasks(t, &wire.Read{Format: wire.Read_FORMAT_CSV, AllowRagged: true}, allowed, "ragged")
	must(t, err)
	equal(t, "rows, and the one that is too short", append(got, left...), []string{"a\t1\na\t3\n", "line 2: b"})
}

// awkwardCSV makes a file whose quoted fields look like records, and whose plain ones have loose quotes.
func awkwardCSV(random *rand.Rand, escapes, faulty bool) string {
	fields := []string{"", "x", "plain text", `5"`, `""`, `"q"`, `"a,b"`, `""""`, "\"\n\"", "\"\n1,2,3\n4,5,6\n\"", "\",\n,\"\",\"\"\n\"", "\"\r\n\"", `"a""` + "\n" + `""b"`}
	if escapes {
		fields = append(fields, "a\\\n1", "\"\\\"\n\\\\\"", `\\`, "\"a\\\n\"", `\"`)
	}
	if faulty {
		fields = append(fields, `"open`, `"a"b`, "1,2")
	}
	fields = append(fields, "\""+strings.Repeat("7,8,9\n", 60)+"\"")
	// Each file has only some kinds of field, so that some have long stretches with no quote.
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	fields, rarity, end := fields[:1+random.IntN(6)], 1+random.IntN(30), []string{"\n", "\r\n"}[random.IntN(2)]
	var file strings.Builder
	file.WriteString([]string{"", "\ufeff"}[random.IntN(2)] + "a,b,c" + end)
	for row := range 200 {
		for _, after := range []string{",", ",", end} {
			if random.IntN(rarity) == 0 {
				file.WriteString(fields[random.IntN(len(fields))] + after)
			} else {
				fmt.Fprint(&file, row, after)
			}
		}
	}
	return file.String()
}

func TestCutCSVGivesTheSameRecordsAsWhole(t *testing.T) {
	s, pieces := newVolume(t), 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		read := &wire.Read{Format: wire.Read_FORMAT_CSV, SkipHeader: true, Delimiter: ",", Escape: new(""), Quote: new(`"`)}
		var allowed *wire.BadRecords
		if seed%2 == 1 {
			allowed = &wire.BadRecords{Limit: 1 << 20}
		}
		if seed%3 == 0 {
			read.Escape = new(`\`)
		}
		if seed%5 < 3 || allowed != nil {
			read.Columns = []string{"c", "a", "b"}
		}
		s.put(tree{"in": awkwardCSV(random, read.GetEscape() != "", allowed != nil)})
		whole, wholeLeft, err := s.lenientTasks(t, read, allowed, "in")
		must(t, err)
		read.SplitSize = int64(20 + random.IntN(500))
		cut, left, err := s.lenientTasks(t, read, allowed, "in")
		must(t, err)
		equal(t, fmt.Sprint("rows with seed ", seed), strings.Join(cut, ""), strings.Join(whole, ""))
		equal(t, fmt.Sprint("bad records with seed ", seed), left, wholeLeft)
		pieces += len(cut)
	}
	if pieces < 2000 {
		t.Errorf("the files were cut into only %d pieces", pieces)
	}
}

func TestLargeTablesAreCutAndKeepTheirLineNumbers(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		var csv, json, rows strings.Builder
		csv.WriteString("n,v\n")
		for n := range 30_000 {
			fmt.Fprintf(&csv, "%d,v%[1]d\n", n)
			fmt.Fprintf(&json, "{\"n\":%d,\"v\":\"v%[1]d\"}\n", n)
			fmt.Fprintf(&rows, "%d\tv%[1]d\n", n)
		}
		s.put(tree{"good.csv": csv.String(), "good.json": json.String(), "bad.csv": csv.String() + "1,2,3\n", "bad.json": "{}\n" + json.String() + "{\n"})
		for name, format := range map[string]wire.Read_Format{"csv": wire.Read_FORMAT_CSV, "json": wire.Read_FORMAT_JSON} {
			read := &wire.Read{Format: format, Columns: []string{"n", "v"}}
			got, err := s.tasks(t, read, "good."+name)
			must(t, err)
			equal(t, name, []bool{len(got) >= 4, strings.Join(got, "") == rows.String()}, []bool{true, true})
			_, err = s.tasks(t, read, "bad."+name)
			wantFatal(t, err, wire.ReasonBadInput, "line 30002 ")
		}
		for _, read := range []*wire.Read{{Format: wire.Read_FORMAT_CSV}, {Format: wire.Read_FORMAT_CSV, SkipHeader: true}} {
			got, err := s.tasks(t, read, "good.csv")
			must(t, err)
			equal(t, "tasks of a file that is read by position", len(got), 1)
		}

		must(t, s.writeRows(t, "parquet", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("n Int", "v")}, strings.Repeat(rows.String(), 4), commit.Gaps{}))
		got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, SplitSize: 1000}, "parquet")
		must(t, err)
		equal(t, "Parquet", []bool{len(got) >= 4, strings.Join(got, "") == strings.Repeat(rows.String(), 4)}, []bool{true, true})
		for _, task := range got {
			equal(t, "a task has rows", task != "", true)
		}
	})
}

func TestParquetFilesThatAreReadWholeMustHaveTheSameColumns(t *testing.T) {
	s := newVolume(t)
	must(t, s.writeRows(t, "in/x=1", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("a", "b")}, "a\tb\n", commit.Gaps{}))
	must(t, s.writeRows(t, "in/x=2", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("b", "A")}, "b\ta\n", commit.Gaps{}))
	_, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET}, "in")
	wantFatal(t, err, wire.ReasonBadInput, `"b,A"`, "read.columns")
	for want, names := range map[string][]string{"a\t1\tb\na\t2\tb\n": {"a", "x", "b"}, "1\n2\n": {"x"}} {
		got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, Columns: names}, "in")
		must(t, err)
		equal(t, "rows", got, []string{want})
	}
	_, err = s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, Columns: []string{"c"}}, "in")
	wantFatal(t, err, wire.ReasonBadInput, `no column "c", only "a", "b", "x"`)
}

func TestAPieceOfCSVIsNotReusedUnderAnotherHeader(t *testing.T) {
	s, rows := newVolume(t), strings.Repeat("1,2\n", 1000)
	read := &wire.Read{Paths: []string{s.root + "in"}, Format: wire.Read_FORMAT_CSV, Columns: []string{"a"}, ByInput: true, SplitSize: 1000}
	second := func(file string) uint64 {
		s.put(tree{"in": file})
		entries, _, err := formats.Survey(t.Context(), s.Storage, read, 1, nil)
		must(t, err)
		again, _, err := formats.Survey(t.Context(), s.Storage, proto.CloneOf(read), 1, entries)
		must(t, err)
		equal(t, "the entries of a Job that resumes", again, entries)
		entry, err := formats.ParseEntry(entries[1])
		must(t, err)
		return entry.Content
	}
	first := second("a,b\n" + rows)
	equal(t, "the same after an append", second("a,b\n"+rows+rows) == first, true)
	equal(t, "the same under another header", second("b,a\n"+rows) == first, false)
}
