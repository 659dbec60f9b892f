package formats

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-dev/millrace/internal/data/table"
)

func decodeCSV(r io.Reader, o options) (io.Reader, error) {
	rows, err := openCSV(r, nil, o)
	return table.ToLines(rows), err
}

// readCSV shows tabs as | and line ends as /.
func readCSV(file string, o options) (string, error) {
	o.MaxBytes = 1 << 20
	r, err := decodeCSV(iotest.OneByteReader(strings.NewReader(file)), o)
	got, err := drain(r, err, 7)
	return strings.NewReplacer("\t", "|", "\n", "/").Replace(got), err
}

var (
	tabs      = options{Delimiter: "\t"}
	bareTabs  = options{Delimiter: "\t", Quote: new("")}
	backslash = options{Escape: new(`\`)}
	ragged    = options{AllowRagged: true}
)

func TestCSVRecordsThatMayBeTornOrJoinedAreRefusedAndHaveARemedy(t *testing.T) {
	for _, c := range []struct {
		file    string
		first   options
		refusal string
		then    options
		want    string
	}{
		{`1,"5\", long",x`, options{}, `line 1: a backslash seems to escape a quote; set read.escape`, backslash, `1|5", long|x/`},
		{"a,b,c\n" + `1,"5\", long",x`, options{}, "line 2: a backslash", backslash, `a|b|c/1|5", long|x/`},
		{`1,"say \"hi\"",x`, options{}, "read.escape", backslash, `1|say "hi"|x/`},
		{`"C:\",5" disk`, options{}, "read.escape", options{Escape: new("")}, `C:\\|5" disk/`},
		{"a,b\n1,x\\,y\n2,z\n", options{}, `line 2 has 3 where other records have 2 fields: "1,x\\\\,y"; set read.escape`, backslash, "a|b/1|x,y/2|z/"},
		{"a,b,c\n1,x\\\ny,z\n", options{}, "lines 2 to 3", backslash, `a|b|c/1|x\ny|z/`},
		{"a,b\n1,'x, y'\n2,'z, w'\n", options{}, `set read.quote to "'"`, options{Quote: new("'")}, "a|b/1|x, y/2|z, w/"},
		{"1\t\"big\n2\tpipe 5\"\n", tabs, `lines 1 to 2 look like records of their own, but quotes join them into one; set read.quote`, bareTabs, `1|"big/2|pipe 5"/`},
		{"1\t\"big\n2\tpipe 5\"\n", tabs, "read.quote", options{Delimiter: "\t", Quote: new(`"`)}, `1|big\n2\tpipe 5/`},
		{"a|b|c\n1|\"x|y\n\n2|5\"|z\n", options{Delimiter: "|"}, "lines 2 to 4", options{Delimiter: "|", Quote: new("")}, `a|b|c/1|"x|y/2|5"|z/`},
		{"a\tb\tc\n1\t\"big\t5\"\n", tabs, "line 2 has 2 where", bareTabs, `a|b|c/1|"big|5"/`},
		{"a\tb\n1\t\"big\n5\"\tx\n", tabs, "line 2 has 3 where", bareTabs, `a|b/1|"big/5"|x/`},
		{"1\t\"big\" pipe\n", tabs, "read.quote", bareTabs, `1|"big" pipe/`},
		{"1\t\"big\n2\tx\n", tabs, `never closed; close it, set read.quote to ""`, bareTabs, `1|"big/2|x/`},
		{"a,b,c\n1,\"x,y\n2,z,5\"\n", options{}, "line 2 has 2 where", options{Quote: new("")}, `a|b|c/1|"x|y/2|z|5"/`},
		{"a,b,c\n1,\"x,5\"\n2,y,z\n", options{}, "line 2 has 2 where", ragged, "a|b|c/1|x,5/2|y|z/"},
		{"a,b\n1,the \"x, y\" z\n", options{}, "put the whole field in the quotes", ragged, `a|b/1|the "x| y" z/`},
		{"a,b\n1,Smith, Jo\n2,x\n", options{}, "read.allowRagged", ragged, "a|b/1|Smith| Jo/2|x/"},
		{"name\nAl\nSmith, Jo\nBo\n", options{}, "line 3 has 2 where", ragged, "name/Al/Smith| Jo/Bo/"},
		{"a,b,c\n1,x\ny,z\n", options{}, "lines 2 to 3 have the table's 3 fields only between them", ragged, "a|b|c/1|x/y|z/"},
		{"a,b,c\n1,x\ny,z\n2,x\ny,z\n", options{}, "lines 2 to 3", ragged, "a|b|c/1|x/y|z/2|x/y|z/"},
		{"a\tb\tc\td\n" + strings.Repeat("1\t\"x\t5\"\ty\n", 3), tabs, "line 2 has 3 where", bareTabs, "a|b|c|d/" + strings.Repeat(`1|"x|5"|y/`, 3)},
		{"id,sum\n1,1,234\n2,2,345\n", options{SkipHeader: true}, "line 2 has 3 where", options{SkipHeader: true, AllowRagged: true}, "1|1|234/2|2|345/"},
		{"a,b\n1,x\ny\n2,z\n", options{}, "line 3 has 1 where", ragged, "a|b/1|x/y/2|z/"},
		{"a,b\n1,x\ry\n", options{}, "line 2 ends unlike", ragged, "a|b/1|x/y/"},
		{"1,x\ry,z\n2,b,c\n3,d,e\n4,f,g\n", options{}, "line 1 ends unlike", ragged, "1|x/y|z/2|b|c/3|d|e/4|f|g/"},
		{"a,b\r\n1,x\ny\r\n", options{}, "line 2 ends unlike", ragged, "a|b/1|x/y/"},
		{"1|\x83\x7c\x95\x5c\n", options{Delimiter: "|"}, "line 1 is not UTF-8", options{Delimiter: "|", Encoding: "Shift-JIS"}, "1|ポ表/"},
		{"1,\x95\x5c,x\n", options{}, "set read.encoding", options{Encoding: "Shift-JIS"}, "1|表|x/"},
		{"1,\x95\x5c,x\n", backslash, "set read.encoding", options{Escape: new(`\`), Encoding: "Shift-JIS"}, "1|表|x/"},
		{"id|name\n1|a\xe5\x7c\n", options{Delimiter: "|"}, "set read.encoding", options{Delimiter: "|", Encoding: "GBK"}, "id|name/1|a鍇/"},
		{"id|name\n1|\x83\x7c\x95\x5c\n", options{Delimiter: "|"}, "set read.encoding", options{Delimiter: "|", Encoding: "Shift-JIS"}, "id|name/1|ポ表/"},
	} {
		_, err := readCSV(c.file, c.first)
		wantError(t, c.file, err, c.refusal)
		if got, err := readCSV(c.file, c.then); err != nil || got != c.want {
			t.Errorf("with the remedy, %q gave %q, %v; want %q", c.file, got, err, c.want)
		}
	}
}

func TestCSVThatIsOddButClearIsRead(t *testing.T) {
	const table, rows = "id,name,sum\n1,a,2\n2,b,3\n", "id|name|sum/1|a|2/2|b|3/"
	for _, c := range []struct {
		file string
		o    options
		want string
	}{
		{"Sales\nJanuary\n\n" + table + "\nTotal,5\nCount,2\n", options{}, "Sales/January/" + rows + "Total|5/Count|2/"},
		{"Account,7\nFrom,2024\n" + table + "Total,\"1,234\"\nThe end\n", options{}, "Account|7/From|2024/" + rows + "Total|1,234/The end/"},
		{"Bank,B\nAccount,7\nOwner,O\nFrom,2024\n\n" + table, options{}, "Bank|B/Account|7/Owner|O/From|2024/" + rows},
		{"Sales\n" + table, options{SkipHeader: true}, rows},
		{"Sales, 2024\n\n" + table, options{SkipHeader: true}, rows},
		{"\"Sales, by name, 2024\"\n" + table, options{}, "Sales, by name, 2024/" + rows},
		{"Sales of a, b, c, d\n" + table, options{}, "Sales of a| b| c| d/" + rows},
		{table + "Subtotal,5\n\nSouth\n3,c,4,,\n  \n4,d,5\n", options{}, rows + "Subtotal|5/South/3|c|4||/  /4|d|5/"},
		{"Title\n" + strings.ReplaceAll(table, "\n", "\r\n") + "Total\n", options{}, "Title/" + rows + "Total/"},
		{"a,b\r\n1,2\n3,4\r5,6\n", options{}, "a|b/1|2/3|4/5|6/"},
		{"id,address\n1,\"Main St\nSpringfield, IL\"\n", options{}, `id|address/1|Main St\nSpringfield, IL/`},
		{"id\tnote\n1\t\"two\nlines\"\n2\t\"a\tb\"\n3\t5\" pipe\n", tabs, `id|note/1|two\nlines/2|a\tb/3|5" pipe/`},
		{"Jos\xe9|Jos\u00e9|\ufffd|x", options{Delimiter: "|"}, "Jos\xe9|Jos\u00e9|\ufffd|x/"},
		{`"C:\dir\",x`, options{}, `C:\\dir\\|x/`},
		{`"a\\","C:\dir \"x\" ""y""",\N,z\`, backslash, `a\\|C:\\dir "x" "y"|\\N|z\\/`},
		{`"a""b",c`, options{Escape: new(`"`)}, `a"b|c/`},
		{"þa§bþ§þcþþþ§£\n", options{Delimiter: "§", Quote: new("þ")}, "a§b|cþ|£/"},

		{"name\na\n\nb\n\n", options{SkipHeader: true}, "a//b//"},
		{"\n\nname\n\n\"\"\r\n\r\nb", options{SkipHeader: true}, "///b/"},
		{"\na\n", options{}, "/a/"},
		{"sep=;\r\na,b\r\n\r\nc\r\n", options{}, "a,b//c/"},
		{"a\r\r\nb\r\r\n", options{}, "a/b/"},
		{"Title\n\na,b\n\n1,2\n", options{}, "Title/a|b/1|2/"},
	} {
		if got, err := readCSV(c.file, c.o); err != nil || got != c.want {
			t.Errorf("%q gave %q, %v; want %q", c.file, got, err, c.want)
		}
	}
}

func TestCSVIsCheckedBeyondItsSample(t *testing.T) {
	_, err := readCSV(strings.Repeat("1,\"two\nlines\",3\n", 10_000)+"1,a\nb,3\n", options{})
	wantError(t, "a torn last record", err, "lines 20001 to 20002")
}

func TestHeadersAgreeIfTheyNameTheSameColumns(t *testing.T) {
	for _, c := range []struct {
		a, b       string
		lines, csv bool
	}{
		{"id,amount\n", "amount,id\n", false, false},
		{"id,amount\n", "id,amount,tax\n", false, false},
		{"id,amount\n", "1,5\n", false, false},
		{"id,amount\n", "Title\nid,amount\n", false, false},
		{"id,\xe9\n", "id,\xe8\n", false, false},
		{"id amount\n", "amount id\n", false, false},
		{"id,amount\n", utf8Mark + "\"ID\", Amount,\r\n", true, true},
		{"January\nid,amount\n", "February,\nid,amount\n", true, true},
		{"id,amount\n", "sep=;\nid;amount\n", false, true},
		{"id\n1\n", "mail\nx\n", true, false},
	} {
		for _, format := range []struct {
			read func(io.Reader, options) (*header, error)
			want bool
		}{{linesHeader, c.lines}, {csvHeader, c.csv}} {
			a, errA := format.read(strings.NewReader(c.a), options{SkipHeader: true, MaxBytes: 100})
			b, errB := format.read(strings.NewReader(c.b), options{SkipHeader: true, MaxBytes: 100})
			if errA != nil || errB != nil || a.agrees(b) != format.want || b.agrees(a) != format.want {
				t.Errorf("%q and %q: errors %v and %v; want agreement %t as lines and %t as CSV", c.a, c.b, errA, errB, c.lines, c.csv)
			}
		}
	}
}

func TestPlainRecordsAreWhatTheParserWouldMakeOfThem(t *testing.T) {
	atoms := []string{"a", "bc", "", `"q"`, `""`, `"x,y"`, `"x|y"`, `"a""b"`, "\"\n\"", `5"`, ` "s"`, `\`, "\t", "é", "\x83", "\r", ",", "|", "\n", "\r\n", `"`}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		o := options{MaxBytes: 1 << 20, Delimiter: []string{",", "|", "\t"}[seed%3], AllowRagged: random.IntN(2) == 0}
		o.Quote, o.Escape = []*string{nil, new("")}[random.IntN(5)/4], []*string{nil, new(`\`), new("a")}[random.IntN(3)]
		var file strings.Builder
		width, kinds, end := 1+random.IntN(3), 3+random.IntN(len(atoms)-2), []string{"\n", "\r\n"}[random.IntN(2)]
		for field := range width * 12 {
			file.WriteString(atoms[random.IntN(1+random.IntN(kinds))] + []string{o.Delimiter, end}[(field%width+1)/width])
		}
		var results [2]string
		for i := range results {
			c, _, err := newCSVReader(strings.NewReader(file.String()), nil, o)
			if err == nil && i == 1 {
				c.plain = plainRecords{}
			}
			if results[i], err = drain(table.ToLines(c), err, 64); err != nil {
				results[i] = err.Error()
			}
		}
		if results[0] != results[1] {
			t.Fatalf("%q with seed %d gave %q, and with the parser alone %q", file.String(), seed, results[0], results[1])
		}
	}
}
