package data_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// These tests check Millrace's tables against other engines, in both directions. Each needs its engine's command in a
// variable, and is skipped without it.

// peer returns a function that runs SQL in a site's folder, and returns what that prints.
func peer(t *testing.T, s *site, variable string, args ...string) func(sql string) string {
	program := os.Getenv(variable)
	if program == "" {
		t.Skipf("%s is not set", variable)
	}
	return func(sql string) string {
		t.Helper()
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), program, append(args, strings.ReplaceAll(sql, "DIR", s.dir))...)
		command.Dir, command.Stderr, command.Env = t.TempDir(), &stderr, append(os.Environ(), "TZ=UTC", "SPARK_LOCAL_IP=127.0.0.1", "LC_ALL=C.UTF-8")
		printed, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", variable, err, stderr.String()[max(stderr.Len()-3000, 0):])
		}
		return string(printed)
	}
}

func duckDB(t *testing.T, s *site) func(sql string) string {
	return peer(t, s, "MILLRACE_DUCKDB", "-list", "-noheader", "-nullvalue", "NULL", "-cmd", "set autoinstall_known_extensions = false", "-c")
}

func sparkSQL(t *testing.T, s *site) func(sql string) string {
	return peer(t, s, "MILLRACE_SPARK_SQL", "--master", "local[1]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.catalogImplementation=in-memory", "-S", "-e")
}

// A sample is a column of one value: as an engine's SQL has it, and as Millrace must read it.
type sample struct{ sql, want string }

// selectSamples returns a query whose first row has the samples, and whose second has only nulls.
func selectSamples(samples []sample) (query, rows string) {
	var fields, wants []string
	for i, s := range samples {
		fields, wants = append(fields, fmt.Sprintf("case when id = 0 then %s end as c%d", s.sql, i)), append(wants, s.want)
	}
	return "select " + strings.Join(fields, ", ") + " from range(2) as t(id)", strings.Join(wants, "\t") + "\n" + strings.Repeat("\\N\t", len(samples)-1) + "\\N\n"
}

func (s *site) expectRows(t *testing.T, read *wire.Read, path, want string) {
	t.Helper()
	got, err := s.tasks(t, read, path)
	must(t, err)
	equal(t, path, slices.Sorted(strings.Lines(strings.Join(got, ""))), slices.Sorted(strings.Lines(want)))
}

var commonSamples = []sample{
	{"'é' || chr(9) || chr(10) || chr(92)", `é\t\n\\`}, {"''", ""}, {"true", "true"}, {"cast(-7 as tinyint)", "-7"},
	{"9223372036854775807", "9223372036854775807"}, {"-9223372036854775807", "-9223372036854775807"},
	{"cast(0.1 as float)", "0.1"}, {"cast(1e300 as double)", "1e+300"}, {"cast('NaN' as double)", "NaN"},
	{"cast(-0.05 as decimal(9, 2))", "-0.05"}, {"cast(-1234567890123456.78 as decimal(18, 2))", "-1234567890123456.78"},
	{"cast(-1.5 as decimal(38, 10))", "-1.5000000000"}, {"cast('-9999999999999999999999999999.9999999999' as decimal(38, 10))", "-9999999999999999999999999999.9999999999"},
	{"date '1969-12-31'", "1969-12-31"},
}

func TestParquetFromDuckDB(t *testing.T) {
	s := newVolume(t)
	run := duckDB(t, s)
	query, rows := selectSamples(append(slices.Clone(commonSamples), []sample{
		{"18446744073709551615::ubigint", "18446744073709551615"}, {"4294967295::uinteger", "4294967295"},
		{"'1969-12-31 23:59:59.999'::timestamp_ms", "1969-12-31T23:59:59.999"}, {"'2027-01-02 03:04:05.000006'::timestamp", "2027-01-02T03:04:05.000006"},
		{"'2027-01-02 03:04:05.000000007'::timestamp_ns", "2027-01-02T03:04:05.000000007"}, {"'2027-01-02 03:04:05+01'::timestamptz", "2027-01-02T02:04:05Z"},
		{"time '03:04:05.5'", "03:04:05.5"}, {"interval '1 month 2 days 3.5 seconds'", "P1M2DT3.500S"}, {`'\xff\x0a'::blob`, "\xff\\n"},
		{"'00112233-4455-6677-8899-aabbccddeeff'::uuid", "00112233-4455-6677-8899-aabbccddeeff"},
		{"[[1, null], [], null]", "[[1,null],[],null]"}, {"map {1: ['a']}", `{"1":["a"]}`},
		{`{a: {b: 1.50, c: null::int}, "d e": [{f: date '2027-01-01', g: '"' || chr(10)}]}`, `{"a":{"b":1.50,"c":null},"d e":[{"f":"2027-01-01","g":"\\"\\n"}]}`},
	}...))
	parquet := &wire.Read{Format: wire.Read_FORMAT_PARQUET}
	for _, codec := range []string{"uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"} {
		for _, version := range []string{"v1", "v2"} {
			run(fmt.Sprintf("copy (%s) to 'DIR/a.parquet' (compression %s, parquet_version %s)", query, codec, version))
			s.expectRows(t, parquet, "a.parquet", rows)
		}
	}
	s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, Columns: []string{"C26.a.b", "c26.a"}}, "a.parquet", "1.50\t{\"b\":1.50,\"c\":null}\n\\N\t\\N\n")
	run("copy (" + query + " where false) to 'DIR/empty.parquet'")
	s.expectRows(t, parquet, "empty.parquet", "")

	// Many pages and row groups, with dictionaries, nulls and lists, must give what DuckDB itself prints.
	const many = "select range * 1000003 % 65521 - 30000 as a, case when range % 7 > 0 then 'k' || range % 11 end as b, md5(range::text) as c, " +
		"range % 3 = 0 as d, range(range % 4) as e, range % 5 as f from range(200000)"
	for _, version := range []string{"v1", "v2"} {
		run("copy (" + many + ") to 'DIR/many.parquet' (row_group_size 50000, parquet_version " + version + ")")
		got, err := s.tasks(t, parquet, "many.parquet")
		must(t, err)
		want := strings.NewReplacer("|", "\t", "NULL", `\N`, ", ", ",").Replace(run("from 'DIR/many.parquet'"))
		equal(t, "tasks, and whether their rows are DuckDB's", []bool{len(got) > 1, strings.Join(got, "") == want}, []bool{true, true})
	}

	for extension, format := range map[string]wire.Read_Format{"parquet": wire.Read_FORMAT_PARQUET, "csv": wire.Read_FORMAT_CSV} {
		run("copy (from (values ('a/b c%=é', 1), (null, 2)) as t(k, v)) to 'DIR/" + extension + "' (format " + extension + ", partition_by (k))")
		s.expectRows(t, &wire.Read{Format: format, Columns: []string{"k", "v"}}, extension, "a/b c%=é\t1\n\\N\t2\n")
	}
	for _, array := range []string{"true", "false"} {
		run("copy (select 'a' || chr(9) as s, 9223372036854775807 as n, {x: [1, 2]} as o, null as z) to 'DIR/a.json' (array " + array + ")")
		s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_JSON, Columns: []string{"s", "n", "o.x", "z"}}, "a.json", "a\\t\t9223372036854775807\t[1,2]\t\\N\n")
	}
}

func TestLongEntryOfADictionaryMakesSmallBatches(t *testing.T) {
	s := newVolume(t)
	duckDB(t, s)("copy (select repeat('x', 499999) || chr(10) as s from range(600)) to 'DIR/a.parquet' (dictionary_size_limit 100, string_dictionary_page_size_limit 10000000)")
	read := &wire.Read{Paths: []string{s.root + "a.parquet"}, Format: wire.Read_FORMAT_PARQUET}
	entries, _, err := formats.Survey(t.Context(), s.Storage, read, 1, nil)
	must(t, err)
	in, err := formats.Open(t.Context(), s.Storage, read, entries[0], "", nil)
	must(t, err)
	batch, err := in.Rows.Next()
	must(t, errors.Join(err, in.Close()))
	equal(t, "rows in a batch", batch.Rows, 1)
}

func TestDamagedParquetIsBadInputAndNeverACrash(t *testing.T) {
	s := newVolume(t)
	duckDB(t, s)("copy (select range as a, 'k' || range % 3 as b, [range, null] as c, 1.5::decimal(30, 2) as d from range(300)) to 'DIR/a.parquet' (compression uncompressed)")
	whole, random := s.tree()["a.parquet"], rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		damaged := []byte(whole)
		damaged[len(damaged)-1-random.IntN(1+random.IntN(len(damaged)))] = byte(random.IntN(256))
		s.put(tree{"a.parquet": string(damaged)})
		if _, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET}, "a.parquet"); err != nil {
			wantFatal(t, err, wire.ReasonBadInput, "a.parquet")
		}
	}
}

// publishForPeers writes looseRows in each format, with a partition, and with no rows.
func publishForPeers(t *testing.T, s *site) {
	for name, write := range map[string]*wire.Write{
		"zstd": {Format: wire.Write_FORMAT_PARQUET}, "gzip": {Format: wire.Write_FORMAT_PARQUET, Compression: wire.Write_COMPRESSION_GZIP},
		"csv": {Format: wire.Write_FORMAT_CSV}, "json": {Format: wire.Write_FORMAT_JSON},
	} {
		write.Columns = columns(everyType...)
		must(t, s.writeRows(t, name, write, strings.ReplaceAll(looseRows, "0001-01-01", "1600-01-01"), commit.Gaps{}))
	}
	must(t, s.writeRows(t, "empty", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns(everyType...)}, "", commit.Gaps{}))
	must(t, s.writeRows(t, "parts", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("k", "v Int"), PartitionBy: []string{"k"}}, "a/b c%=é\t1\n\\N\t2\n", commit.Gaps{}))
	var many strings.Builder
	for n := range 200_000 {
		fmt.Fprintf(&many, "%d\tkey%d\t%d.5\n", n*(n%2*2-1), n%(1+n/2), -n)
	}
	must(t, s.writeRows(t, "many", &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: columns("n Int", "k", "d Decimal 1")}, many.String(), commit.Gaps{}))
}

// The peers print text in hexadecimal, and times in microseconds. The filter on "many" uses its statistics.
const (
	peersRows = "612C22622209630A5C|-9223372036854775808|1000.0|-0.50|true|1600-01-01|1801436399250000\n" +
		"NULL|NULL|NULL|NULL|NULL|NULL|NULL\n" +
		"|9223372036854775807|-inf|999999999999999999999999999999999999.99|false|1969-12-31|-86400000000\n" +
		"C3A95C71|7|0.1|-123456789012345678901234567890.00|true|9999-12-31|1811836800000000\n"
	peersOthers  = "0\na/b c%=é|1\nNULL|2\n100000|100000|-19999999999.0\n1\n"
	selectOthers = "select count(*) from %s; select k, v from %s order by v; select sum(n), count(distinct k), sum(d) from %s; " +
		"select count(*) from %[3]s where n = -150000 and d = -150000.5 and k = 'key74999'"
)

func TestDuckDBReadsWhatMillraceWrites(t *testing.T) {
	s := newVolume(t)
	run := duckDB(t, s)
	publishForPeers(t, s)
	const types = `{s: text, i: bigint, f: double, d: 'decimal(38, 2)', b: bool, day: date, "at": timestamptz}`
	for _, from := range []string{
		"'DIR/zstd/*.parquet'", "'DIR/gzip/*.parquet'", "read_csv('DIR/csv/*.csv', header = true, allow_quoted_nulls = false, columns = " + types + ")",
	} {
		equal(t, from, run(`select hex(s), i, f, d, b, day, epoch_us("at") from `+from), peersRows)
	}
	// DuckDB takes a long number in JSON for a float, so only the first decimal can be compared.
	equal(t, "JSON", run(`select hex(s), i, f, d::decimal(38, 2), b, day, epoch_us("at") from (from read_json('DIR/json/*.jsonl', columns = `+
		strings.Replace(types, "'decimal(38, 2)'", "double", 1)+") limit 2)"), strings.Join(strings.SplitAfter(peersRows, "\n")[:2], ""))
	equal(t, "the others", run(fmt.Sprintf(selectOthers, "'DIR/empty/*.parquet'", "'DIR/parts/*/*.parquet'", "'DIR/many/*.parquet'")), peersOthers)
}

func TestSparkReadsWhatMillraceWrites(t *testing.T) {
	s := newVolume(t)
	run := sparkSQL(t, s)
	publishForPeers(t, s)
	const types = "(s string, i bigint, f double, d decimal(38, 2), b boolean, day date, at timestamp)"
	sql := "create temporary view c " + types + ` using csv options (path 'DIR/csv', header true, multiLine true, escape '"', nullValue '', mode 'FAILFAST'); ` +
		"create temporary view j " + types + " using json options (path 'DIR/json', mode 'FAILFAST'); "
	for _, from := range []string{"parquet.`DIR/zstd`", "parquet.`DIR/gzip`", "j", "c"} {
		sql += "select hex(s), i, f, d, b, day, unix_micros(at) from " + from + "; "
	}
	got := run(sql + fmt.Sprintf(selectOthers, "parquet.`DIR/empty`", "parquet.`DIR/parts`", "parquet.`DIR/many`"))
	// Spark takes empty text in CSV for null.
	want := strings.Repeat(peersRows, 3) + strings.Replace(peersRows, "\n|", "\nNULL|", 1) + peersOthers
	equal(t, "what Spark prints", strings.NewReplacer("\t", "|", "-Infinity", "-inf").Replace(got), want)
}

var sparkSamples = append(slices.Clone(commonSamples), []sample{
	{"timestamp '1969-12-31 23:59:59.999'", "1969-12-31T23:59:59.999Z"}, {"timestamp '9999-12-31 23:59:59'", "9999-12-31T23:59:59Z"},
	{"timestamp_ntz '2027-01-02 03:04:05.000006'", "2027-01-02T03:04:05.000006"},
	{"array(array(1, null), array(), null)", "[[1,null],[],null]"}, {"array(1, 2)", "[1,2]"}, {"map(1, array('a'))", `{"1":["a"]}`},
	{"array(named_struct('a', 1.50), named_struct('a', 2.00))", `[{"a":1.50},{"a":2.00}]`}, {"repeat('long ', 60000)", strings.Repeat("long ", 60000)},
}...)

// sparkSettings are the ways in which Spark has written the files in testdata/spark.
var sparkSettings = map[string]string{
	"snappy-int96": "compression 'snappy'", "lz4-micros": "compression 'lz4'", "lz4raw-millis": "compression 'lz4_raw'",
	"gzip-legacy": "compression 'gzip'", "zstd-v2": "compression 'zstd', 'parquet.writer.version' 'v2'",
}

func TestParquetFromSpark(t *testing.T) {
	s := newVolume(t)
	for name := range sparkSettings {
		content, err := os.ReadFile(filepath.Join("testdata", "spark", name+".parquet"))
		must(t, err)
		s.put(tree{name + "/a.parquet": string(content)})
	}
	s.expectSparksFiles(t)
}

func (s *site) expectSparksFiles(t *testing.T) {
	_, rows := selectSamples(sparkSamples)
	for name := range sparkSettings {
		s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET}, name, rows)
	}
}

// With MILLRACE_KEEP_SPARK_FILES set, this test renews testdata/spark.
func TestTablesThatSparkWritesNow(t *testing.T) {
	s := newVolume(t)
	run := sparkSQL(t, s)
	query, _ := selectSamples(sparkSamples)
	var sql strings.Builder
	for name, options := range sparkSettings {
		timestamps := "INT96"
		if _, unit, _ := strings.Cut(name, "-"); unit == "micros" || unit == "millis" {
			timestamps = "TIMESTAMP_" + strings.ToUpper(unit)
		}
		fmt.Fprintf(&sql, "set spark.sql.parquet.outputTimestampType=%s; set spark.sql.parquet.writeLegacyFormat=%t; ", timestamps, strings.HasSuffix(name, "legacy"))
		fmt.Fprintf(&sql, "insert overwrite directory 'DIR/%s' using parquet options (%s) %s; ", name, options, query)
	}
	for _, format := range []string{"parquet", "json", "csv"} {
		fmt.Fprintf(&sql, `create table t%s using %[1]s options (header true, escape '"') partitioned by (k) location 'DIR/%[1]s' `+
			`as select * from values (1, 'x,"y"', 'a/b c%%=é'), (2, 'z', null) as t(v, s, k); `, format)
	}
	run(sql.String() + "insert overwrite directory 'DIR/empty' using parquet " + query + " where false")

	s.expectSparksFiles(t)
	s.expectRows(t, &wire.Read{Format: wire.Read_FORMAT_PARQUET, Columns: []string{"c0"}}, "empty", "")
	for path, format := range map[string]wire.Read_Format{"parquet": wire.Read_FORMAT_PARQUET, "json": wire.Read_FORMAT_JSON, "csv": wire.Read_FORMAT_CSV} {
		s.expectRows(t, &wire.Read{Format: format, Columns: []string{"k", "v", "s"}}, path, "a/b c%=é\t1\tx,\"y\"\n\\N\t2\tz\n")
	}
	for path, content := range s.tree() {
		if name, file, _ := strings.Cut(path, "/"); os.Getenv("MILLRACE_KEEP_SPARK_FILES") != "" && sparkSettings[name] != "" && strings.HasPrefix(file, "part-") {
			writeTree(t, filepath.Join("testdata", "spark"), tree{name + ".parquet": content})
		}
	}
}
