package formats

import (
	"encoding/csv"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

func pick(random *rand.Rand, most int, from ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

// drain reads with a buffer of the given size.
func drain(r io.Reader, err error, size int) (string, error) {
	if err != nil {
		return "", err
	}
	var out strings.Builder
	_, err = io.CopyBuffer(struct{ io.Writer }{&out}, struct{ io.Reader }{r}, make([]byte, size))
	return out.String(), err
}

func TestABlankLineIsNotSkippedInPlaceOfTheHeader(t *testing.T) {
	o := options{SkipHeader: true, MaxBytes: 100}
	_, err := decodeLines(strings.NewReader(utf8Mark+"\r\nid,amount\r\n1,2\r\n"), o)
	wantError(t, "a blank first line", err, "first line is blank")
	if _, err := decodeLines(strings.NewReader("\n"), o); err != nil {
		t.Errorf("a file with no header and no data: %v", err)
	}
}

func TestRangesGiveEachLineOnceOrRefuseALongOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		file := pick(random, 1, utf8Mark) + pick(random, 30, "a", "bc", "\xff", "\r", "\n", "\r\n", "x"+utf8Mark)
		startsBlank := blankThenText.MatchString(strings.TrimPrefix(file, utf8Mark))
		o := options{SkipHeader: random.IntN(2) == 0 && !startsBlank, MaxBytes: 1 + random.IntN(40)}

		var want []string
		for line := range strings.Lines(strings.TrimPrefix(file, utf8Mark)) {
			want = append(want, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")+"\n")
		}
		if o.SkipHeader && len(want) > 0 {
			o.MaxBytes = max(o.MaxBytes, len(want[0]))
			want = want[1:]
		}
		tooLong := slices.ContainsFunc(want, func(line string) bool { return len(line)-1 > o.MaxBytes })
		macintosh := !strings.Contains(file, "\n") && strings.Contains(strings.TrimRight(file, "\r"), "\r")

		var got string
		var refused bool
		for start, size := 0, 1+random.IntN(len(file)+1); start < len(file); start += size {
			var from io.Reader = strings.NewReader(file[storage.Origin(int64(start)):])
			if random.IntN(2) == 0 {
				from = iotest.OneByteReader(from)
			}
			r, err := decodeLinesBetween(from, int64(start), int64(min(start+size, len(file))), o)
			lines, err := drain(r, err, 1+random.IntN(20))
			got, refused = got+lines, refused || err != nil
		}
		if refused != (tooLong || macintosh) || !refused && got != strings.Join(want, "") {
			t.Fatalf("%q with %+v gave %q (refused: %v), want %q", file, o, got, refused, want)
		}
	}
}

func TestOverlongHeaderIsRefused(t *testing.T) {
	if _, err := decodeLines(strings.NewReader("one two three"), options{SkipHeader: true, MaxBytes: 5}); err == nil {
		t.Error("the whole file was skipped as a header")
	}
}

func TestCleanLinesAllocateNothingPerLine(t *testing.T) {
	file, buffer := strings.Repeat("a line\n", 100_000), make([]byte, 64<<10)
	allocations := testing.AllocsPerRun(1, func() {
		r, err := decodeLines(strings.NewReader(file), options{MaxBytes: 1 << 20})
		for err == nil {
			_, err = r.Read(buffer)
		}
	})
	if allocations > 10 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestCSVReadsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	escape := strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`, `\`, `\\`)
	for range 2000 {
		var file, want strings.Builder
		w := csv.NewWriter(&file)
		w.Comma = []rune(",;\t§")[random.IntN(4)]
		fields := make([]string, 2+random.IntN(3))
		for range random.IntN(5) {
			for i := range fields {
				fields[i] = pick(random, 4, "a", " ", ",", ";", "\t", "\n", "\rb", `"`, `\`, "§", "£", "b\xe9")
				want.WriteString(escape.Replace(fields[i]) + map[bool]string{true: "\n", false: "\t"}[i == len(fields)-1])
			}
			if err := w.Write(fields); err != nil {
				t.Fatal(err)
			}
		}
		w.Flush()
		o := options{Delimiter: string(w.Comma), MaxBytes: 100}
		if w.Comma != ',' && w.Comma != ';' {
			o.Quote = new(`"`) // Files with other delimiters often have no quoting.
		}
		r, err := decodeCSV(iotest.HalfReader(strings.NewReader(file.String())), o)
		if got, err := drain(r, err, 1+random.IntN(20)); err != nil || got != want.String() {
			t.Fatalf("%q gave %q, %v; want %q", file.String(), got, err, want.String())
		}
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,note\n1,\"a, \"\"b\"\"\nc\"\n2,5\" é\n"
	const want = "1\ta, \"b\"\\nc\n2\t5\" é\n"
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":           clean,
		"Windows":         utf8Mark + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac":         "id,note\r1,\"a, \"\"b\"\"\nc\"\r2,5\" é\r",
		"UTF-16":          utf16,
		"no last newline": strings.TrimSuffix(clean, "\n"),
		"blank lines":     "\n" + clean + "\r\n\n",
		"spaced quote":    strings.Replace(clean, `,"`, `, "`, 1),
		"sep line":        utf8Mark + "sep=;\r\nid;note\r\n1;\"a, \"\"b\"\"\nc\"\r\n2;5\" é\r\n",
	} {
		r, err := decodeCSV(strings.NewReader(file), options{SkipHeader: true, MaxBytes: 100})
		if got, err := drain(r, err, 64); err != nil || got != want {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestCSVFaultsNameTheirCause(t *testing.T) {
	for file, want := range map[string]string{
		"a,b\n\"1\n\",2\n3,\"4\n5,6\n":          "line 4: a quote is never closed",
		"a,b\n1,\"2\n3,\"4\"\n":                 "line 3: text follows the quote that closes a field begun on line 2",
		"a,b\n1,\"" + strings.Repeat("x\n", 99): "line 2: the record is longer",
		"a;b\n1,5;2,5\n":                        `set read.delimiter to ";"`,
		"Title\n\n\"a\";\"b\"":                  `set read.delimiter to ";"`,
		"1,5;x\n2,5;y\n":                        `set read.delimiter to ";"`,
		"a\tb\n":                                `set read.delimiter to "\t"`,
		"a\x00,\x00b\x00":                       "not text",
		"id,tags\n1,a;b;c\n":                    "",
		"1,x,a|b\n2,y,c|d\n":                    "",
		"one column\n\"a;b\"\n":                 "",
		"note\nplain\nmore\nyes; really\nend\n": "",
	} {
		r, err := decodeCSV(strings.NewReader(file), options{MaxBytes: 100})
		_, err = drain(r, err, 64)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", file, err, want)
		}
	}
}

func TestLinesThatEndInCRAloneAreRefused(t *testing.T) {
	for _, skipHeader := range []bool{false, true} {
		_, err := decodeLines(strings.NewReader("name\ra\rb\r"), options{SkipHeader: skipHeader, MaxBytes: 100})
		if err == nil || !strings.Contains(err.Error(), "CR alone") {
			t.Errorf("with skipHeader %t, got the error %v", skipHeader, err)
		}
	}
}

func TestArchivesAreNotTakenForText(t *testing.T) {
	for format, file := range map[string]string{"gzip": "\x1f\x8b\x08\x00\n", "xz": "\xfd7zXZ\x00\n", "zip": "PK\x03\x04\n"} {
		for _, open := range []func(io.Reader, options) (io.Reader, error){decodeLines, decodeCSV} {
			r, err := open(strings.NewReader(file), options{MaxBytes: 100})
			if _, err = drain(r, err, 10); err == nil || !strings.Contains(err.Error(), format) {
				t.Errorf("%s: got the error %v", format, err)
			}
		}
	}
}
