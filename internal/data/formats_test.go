package data_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/charset"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// named makes files that hold their own names.
func named(names ...string) tree {
	files := tree{}
	for _, name := range names {
		files[name] = name
	}
	return files
}

func TestWhatToolsLeaveBesideDataIsSkippedUnlessSpeltOut(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		data := []string{"in/#general#", "in/COPYING", "in/__kind=x/a", "in/_src=web/a", "in/a.20240101", "in/a.part", "in/a.part.1", "in/a.tmp", "in/b", "in/b.db"}
		s.put(named(data...))
		s.put(named("in/b._COPYING_", "in/_src=web_$folder$", "in/x_$folder$", "in/_src=web/_SUCCESS", "in/_temporary/0/_src=web/a", "in/_tmp.day=1/a",
			"in/.b.crc", "in/.b.Xy12zA", "in/_delta_log/0.json", "in/_committed_1", "in/events.1700000000000.log.tmp", "in/b.0a1b2c3d.partial",
			"in/b.csv.crdownload", "in/b.csv_.gstmp", "in/b.csv~", "in/#b.csv#", "in/~$b.csv", "in/Thumbs.db", "in/@eaDir/b", "in/q.csv.metadata"))
		for pattern, want := range map[string][]string{
			"in": data, "in/*": data, "in/**": data,
			"in/*/a":         {"in/__kind=x/a", "in/_src=web/a"},
			"in/b*":          {"in/b", "in/b.db"},
			"in/*.db":        {"in/b.db"},
			"in/b._COPYING_": {"in/b._COPYING_"},
			"in/*._COPYING_": {"in/b._COPYING_"},
			"in/*.tmp":       {"in/a.tmp", "in/events.1700000000000.log.tmp"},
		} {
			got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_BYTES}, pattern)
			must(t, err)
			equal(t, pattern, got, want)
		}
	})
}

func TestFileThatMayBeUnfinishedIsNeitherReadNorSkippedUnasked(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		for i, c := range []struct{ name, pattern string }{
			{"a.csv.tmp", "*.tmp"}, {"a.csv.part", "*.part"}, {"a.gz.partial", "*.partial"}, {"notes~", "*~"},
			{"a.csv.6eAc34F1", "a.csv.6eAc34F1"}, {"b.csv.7fBd45A2", "*.7fBd45A2"},
		} {
			dir := fmt.Sprint(i, "/")
			s.put(named(dir + c.name))
			_, err := s.tasks(t, &wire.Read{}, dir)
			wantFatal(t, err, wire.ReasonBadInput, s.root+dir+c.name, "spells out")
			got, err := s.tasks(t, &wire.Read{}, dir, dir+c.pattern, dir+"*")
			must(t, err)
			equal(t, c.pattern, got, []string{dir + c.name + "\n"})
		}
	})
}

func TestPathWithALineBreakIsRefused(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		for dir, name := range map[string]string{"lf": "lf/a\nb", "cr": "cr/a\rb"} {
			s.put(named(name))
			for _, size := range []int64{0, 100} {
				_, _, err := formats.Survey(t.Context(), s.Storage, &wire.Read{Paths: []string{s.root + dir}, Format: wire.Read_FORMAT_PATHS, SplitSize: size}, 1, nil)
				wantFatal(t, err, wire.ReasonBadInput, fmt.Sprintf("%q", s.root+name), "format Bytes")
			}
			got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_BYTES}, dir)
			must(t, err)
			equal(t, "bytes", got, []string{name})
		}
	})
}

func TestLargeContainerIsRefusedBeforeItIsCut(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		for name, format := range map[string]string{"a.parquet": "Parquet", "v7.tar": "tar"} {
			file, err := os.ReadFile("formats/testdata/refused/" + name)
			must(t, err)
			s.put(tree{name: string(file)})
			_, _, err = formats.Survey(t.Context(), s.Storage, &wire.Read{Paths: []string{s.root + name}, SplitSize: 10}, 1, nil)
			wantFatal(t, err, wire.ReasonBadInput, s.root+name, format+" data")
		}
	})
}

func TestFilesWithOtherHeadersAreNotMixed(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		wide := strings.Repeat("column,", 100)
		s.put(tree{
			"0.csv": "", "1.csv.gz": gzipped(t, ""), "2.csv": "id,amount\n1,5\n", "3.csv.gz": gzipped(t, "ID,Amount\r\n2,6\r\n"), "4.csv": "amount,id\n7,3\n",
			"wide/a": wide + "left\n", "wide/b": wide + "right\n",
		})
		for format, want := range map[wire.Read_Format]string{wire.Read_FORMAT_LINES: "1,5\n2,6\n", wire.Read_FORMAT_CSV: "1\t5\n2\t6\n"} {
			read := &wire.Read{Format: format, SkipHeader: true}
			got, err := s.tasks(t, read, "[0-3]*")
			must(t, err)
			equal(t, format.String(), strings.Join(got, ""), want)

			_, err = s.tasks(t, read, "[0-4]*")
			wantFatal(t, err, wire.ReasonBadInput, s.root+`4.csv has the header "amount,id"`, s.root+`2.csv has "id,amount"`, "separate steps")
			_, err = s.tasks(t, read, "wide")
			wantFatal(t, err, wire.ReasonBadInput, "left", "right")
		}
	})
}

func TestEncodedLinesArriveOnceForEverySplitSize(t *testing.T) {
	s := newVolume(t)
	for name, text := range map[string]string{
		"Shift_JIS": "1|ポ表\n", "ISO-2022-JP": "ポ表\n", "gb18030": "表\uFFFD\n", "windows-1252": "é€\n", "UTF-16LE": "Ċ\uFFFD\n", "UTF-16BE": "Ċ\n", "utf-8": "\uFFFD\n",
	} {
		encoding, err := charset.Named(name)
		must(t, err)
		want := strings.Repeat(text, 4)
		encoded, err := encoding.NewEncoder().String("h\r\n" + want)
		must(t, err)
		// A byte-order mark outranks the setting.
		s.put(tree{"a": encoded, "b.gz": gzipped(t, encoded), "c": "\xef\xbb\xbfh\n" + want})
		for _, size := range []int64{0, 1, 2, 3, 5, 8} {
			got, err := s.tasks(t, &wire.Read{Encoding: name, SkipHeader: true, SplitSize: size}, "*")
			must(t, err)
			equal(t, fmt.Sprint(name, " in splits of ", size), strings.Join(got, ""), want+want+want)
		}
	}
}

func TestUndecodableBytesAreRefused(t *testing.T) {
	s := newVolume(t)
	for _, c := range []struct{ encoding, file, want string }{
		{"Shift_JIS", "a\nb\n\x83\n", "line 3"},
		{"Shift_JIS", "a\n\x83", "line 2"},
		{"UTF-8", "a\ncaf\xe9\n", "line 2"},
		{"UTF-8", "\uFFFD\xe9\n", "line 1"},
		{"", "\xff\xfea\x00\n\x00\x00\xd8b\x00", "line 2"},
		{"", "\xff\xfea\x00b", "line 1"},
		{"", "a\x00b\x00\r\x00\n\x00", "UTF-16LE"},
	} {
		s.put(tree{"f": c.file})
		for _, format := range []wire.Read_Format{wire.Read_FORMAT_LINES, wire.Read_FORMAT_CSV} {
			_, err := s.tasks(t, &wire.Read{Format: format, Encoding: c.encoding}, "f")
			wantFatal(t, err, wire.ReasonBadInput, "pvc://data/f", c.want, "read.encoding")
		}
	}
	s.put(tree{"f": "abc\nd\n\x83\n"})
	_, err := s.tasks(t, &wire.Read{Encoding: "Shift_JIS", SplitSize: 4}, "f")
	wantFatal(t, err, wire.ReasonBadInput, "line 2, counted from byte 4")
}
