package data_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// bzipped is "b1\nb2\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x36\x5d\x16\x29\x00\x00\x02\x49\x00\x00\x10\x30\x00\x10\x00\x20\x00\x30\xcd\x34\x18\xc8\x0c\x67\x17\x72\x45\x38\x50\x90\x36\x5d\x16\x29"

func TestPatternsMatchInByteOrderOnce(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		files := tree{}
		for _, name := range []string{
			"in/a.txt", "in/B.txt", "in/a/z.txt", "in/a/deep/y.log", "in/a-b.txt", "in/_SUCCESS", "in/.git/x.txt", "in2/x.txt",
			"odd/a b+c%20#?.txt", "odd/r[1].txt", "odd/данные.txt",
		} {
			files[name] = name
		}
		s.put(files)
		for patterns, want := range map[string]string{
			"in":                  "in/B.txt,in/a-b.txt,in/a.txt,in/a/deep/y.log,in/a/z.txt",
			"in/*.txt":            "in/B.txt,in/a-b.txt,in/a.txt",
			"in/**/*.txt":         "in/B.txt,in/a-b.txt,in/a.txt,in/a/z.txt",
			"in/a/ in//a/z.txt":   "in/a/deep/y.log,in/a/z.txt",
			"in2 in/{a,B}.txt":    "in/B.txt,in/a.txt,in2/x.txt",
			"in/_SUCCESS in/.g*":  "in/.git/x.txt,in/_SUCCESS",
			"odd":                 "odd/a b+c%20#?.txt,odd/r[1].txt,odd/данные.txt",
			`odd/r\[1\].txt */д*`: "odd/r[1].txt,odd/данные.txt",
		} {
			got, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_BYTES}, strings.Fields(patterns)...)
			must(t, err)
			equal(t, patterns, strings.Join(got, ","), want)
		}

		_, err := s.tasks(t, &wire.Read{}, "in", "in/*.json")
		wantFatal(t, err, wire.ReasonNoInput, s.root+"in/*.json", "allowEmpty")
		got, err := s.tasks(t, &wire.Read{AllowEmpty: true}, "nowhere/*", "in/a.txt/below")
		must(t, err)
		equal(t, "tasks of no files", got, nil)
	})
}

func TestLinksAreFollowed(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"map/..2026_01/key": "value", "map/..2026_01/sub/other": "more"})
	for name, target := range map[string]string{"..data": "..2026_01", "key": "..data/key", "sub": "..data/sub", "loop": "."} {
		must(t, os.Symlink(target, filepath.Join(s.dir, "map", name)))
	}
	got, err := s.tasks(t, &wire.Read{}, "map")
	must(t, err)
	equal(t, "a ConfigMap's files", got, []string{"value\nmore\n"})

	must(t, os.Symlink("gone", filepath.Join(s.dir, "map", "broken")))
	_, err = s.tasks(t, &wire.Read{}, "map")
	wantFatal(t, err, wire.ReasonBadInput, "pvc://data/map/broken")
}

func TestEachLineArrivesOnceForEverySplitSize(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{
			"1.txt":    "\xef\xbb\xbfh\r\none\r\n\r\n\xfftwo",
			"2.txt":    "",
			"3.txt":    "\xff\xfeh\x00\n\x00\n\x01\r\x00\n\x00",
			"4.GZ":     gzipped(t, "h\ng1\ng") + gzipped(t, "2"),
			"5.zst":    zstded(t, "h\nz1\n") + zstded(t, "z2\n"),
			"6.Bz2":    bzipped + bzipped,
			"7.txt.gz": "",
		})
		for _, size := range []int64{0, 1, 2, 3, 5, 8, 16, 17, 100} {
			got, err := s.tasks(t, &wire.Read{SplitSize: size, SkipHeader: true}, "*")
			must(t, err)
			equal(t, fmt.Sprint("splitSize ", size), strings.Join(got, ""), "one\n\n\xfftwo\nĊ\ng1\ng2\nz1\nz2\nb2\nb1\nb2\n")
		}
	})
}

func TestFormats(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		packed := gzipped(t, "c,d\r\n")
		s.put(tree{"a.txt": "1", "b.CSV": "x,\"y\nz\"\r\n", "c.csv.gz": packed, "d.txt": "2", "e.txt": "3"})
		for format, want := range map[wire.Read_Format][]string{
			wire.Read_FORMAT_LINES: {"1\n", "x,\"y\nz\"\n", "c,d\n", "2\n3\n"},
			wire.Read_FORMAT_CSV:   {"1\n", "x\ty\\nz\n", "c\td\n", "2\n", "3\n"},
			wire.Read_FORMAT_BYTES: {"1", "x,\"y\nz\"\r\n", packed, "2", "3"},
		} {
			got, err := s.tasks(t, &wire.Read{Format: format, SplitSize: 4}, "")
			must(t, err)
			equal(t, format.String(), got, want)
		}
	})
}

func TestPathsCanBeOpened(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{"a/x y.png": "11", "b/x y.png": "22", "c/x y.png": "33"})
		for size, want := range map[int64][]string{0: {"11", "22", "33"}, 4: {"1122", "33"}} {
			read := &wire.Read{Paths: []string{s.root}, Format: wire.Read_FORMAT_PATHS, SplitSize: size}
			entries, _, err := formats.Survey(t.Context(), s.Storage, read, 8, nil)
			must(t, err)
			got := make([]string, len(entries))
			for i, entry := range entries {
				in, err := formats.Open(t.Context(), s.Storage, read, entry, t.TempDir(), nil)
				must(t, err)
				paths, err := io.ReadAll(in)
				must(t, errors.Join(err, in.Close()))
				equal(t, "has an item", in.Item != nil && *in.Item+"\n" == string(paths), size == 0)
				for line := range strings.Lines(string(paths)) {
					equal(t, "name", filepath.Base(line), "x y.png\n")
					content, err := os.ReadFile(strings.TrimSuffix(line, "\n"))
					must(t, err)
					got[i] += string(content)
				}
			}
			equal(t, "contents", got, want)
		}
	})
}

func TestTruncatedArchiveIsNeverAShortSuccess(t *testing.T) {
	s := newVolume(t)
	for name, member := range map[string]string{"a.gz": gzipped(t, "1\n2\n"), "a.zst": zstded(t, "1\n2\n"), "a.bz2": bzipped} {
		for length := 1; length < 2*len(member); length++ {
			if length == len(member) {
				continue
			}
			s.put(tree{name: (member + member)[:length]})
			for _, format := range []wire.Read_Format{wire.Read_FORMAT_LINES, wire.Read_FORMAT_CSV} {
				got, err := s.tasks(t, &wire.Read{Format: format}, name)
				if err == nil {
					t.Fatalf("%s cut to %d of %d bytes gave %q", name, length, 2*len(member), got)
				}
				wantFatal(t, err, wire.ReasonBadInput, "pvc://data/"+name, "archive")
			}
		}
	}
}

func TestBadContentNamesTheFileAndPlace(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"quote.csv": "a,b\n1,\"2\n3,4\n", "long.txt": "ok\n"})
	_, err := s.tasks(t, &wire.Read{Format: wire.Read_FORMAT_CSV}, "quote.csv")
	wantFatal(t, err, wire.ReasonBadInput, "pvc://data/quote.csv", "line 2")

	must(t, os.Truncate(filepath.Join(s.dir, "long.txt"), 3+wire.MaxRecordBytes+1))
	read := &wire.Read{Paths: []string{s.root + "long.txt"}}
	_, err = io.Copy(io.Discard, s.first(t, read))
	wantFatal(t, err, wire.ReasonBadInput, "pvc://data/long.txt", "byte 3")
}

// first opens the first task of a read.
func (s *site) first(t *testing.T, read *wire.Read) *formats.Input {
	t.Helper()
	entries, _, err := formats.Survey(t.Context(), s.Storage, read, 1, nil)
	must(t, err)
	in, err := formats.Open(t.Context(), s.Storage, read, entries[0], t.TempDir(), nil)
	must(t, err)
	return in
}

func TestChangedFileFailsTheTask(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		read := &wire.Read{Paths: []string{s.root + "f"}}
		drain := func(in *formats.Input) error {
			_, err := io.ReadAll(in)
			return err
		}
		for _, c := range []struct {
			readFirst int
			then      func(*formats.Input) error
		}{{0, drain}, {1, drain}, {1, (*formats.Input).Close}} {
			s.put(tree{"f": strings.Repeat("old\n", 5000)})
			in := s.first(t, read)
			_, err := io.ReadFull(in, make([]byte, c.readFirst))
			must(t, err)
			s.put(tree{"f": "new\n"})
			wantFatal(t, c.then(in), wire.ReasonInputChanged, s.root+"f")
		}

		read.Format = wire.Read_FORMAT_PATHS
		in := s.first(t, read)
		s.put(tree{"f": "newer\n"})
		wantFatal(t, in.Close(), wire.ReasonInputChanged, s.root+"f")
	})
}

func TestInputUnderAnOverwrittenFolderIsRefused(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"out/deep/f": "old\n", "in/g": "safe\n"})
	for link, target := range map[string]string{"alias": "out", "in/f": "../out/deep/f", "../second": "data", "out/away": "../in"} {
		must(t, os.Symlink(target, filepath.Join(s.dir, link)))
	}
	for _, c := range []struct {
		read, replaced string
		refused        bool
	}{
		{"pvc://data/alias/**", "pvc://data/out", true},
		{"pvc://data/out/**", "pvc://data/alias", true},
		{"pvc://data/in", "pvc://data/out", true},
		{"pvc://second/out/**", "pvc://data/out", true},
		{"pvc://data/alias/away/g", "pvc://data/out", true},
		{"pvc://data/in/g", "pvc://data/out", false},
		{"pvc://data/in", "pvc://data/new", false},
		{"pvc://data/in", "s3://bucket/out", false},
	} {
		_, _, err := formats.Survey(t.Context(), s.Storage, &wire.Read{Paths: []string{c.read}, Replaced: []string{c.replaced}}, 1, nil)
		if refused := wire.IsFatal(err) && strings.Contains(err.Error(), "which the job overwrites"); refused != c.refused || (!refused && err != nil) {
			t.Errorf("reading %s while replacing %s: got error %v, want refusal: %t", c.read, c.replaced, err, c.refused)
		}
	}
}

func TestTooManySplitsAreRefused(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"f": strings.Repeat("\n", wire.MaxTasks+1)})
	_, err := s.tasks(t, &wire.Read{SplitSize: 1}, "f")
	wantFatal(t, err, wire.ReasonLimitExceeded, "splitSize")
}

func benchmarkRead(b *testing.B, files int, content []byte, format wire.Read_Format) {
	dir := b.TempDir()
	for i := range files {
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), content, 0o644))
	}
	s, read, buffer := storage.New(""), &wire.Read{Paths: []string{dir}, Format: format}, make([]byte, 256<<10)
	b.SetBytes(int64(files * len(content)))
	b.ReportAllocs()
	for b.Loop() {
		entries, _, err := formats.Survey(b.Context(), s, read, 8, nil)
		must(b, err)
		for _, entry := range entries {
			in, err := formats.Open(b.Context(), s, read, entry, "", nil)
			must(b, err)
			_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, in, buffer)
			must(b, errors.Join(err, in.Close()))
		}
	}
}

func BenchmarkRead(b *testing.B) {
	line := strings.Repeat("some text,", 9) + "the end"
	b.Run("Lines", func(b *testing.B) {
		benchmarkRead(b, 1, bytes.Repeat([]byte(line+"\n"), 1<<20), wire.Read_FORMAT_LINES)
	})
	b.Run("CRLF", func(b *testing.B) {
		benchmarkRead(b, 1, bytes.Repeat([]byte(line+"\r\n"), 1<<20), wire.Read_FORMAT_LINES)
	})
	b.Run("CSV", func(b *testing.B) { benchmarkRead(b, 1, bytes.Repeat([]byte(line+"\n"), 1<<20), wire.Read_FORMAT_CSV) })
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files, "Files"), func(b *testing.B) { benchmarkRead(b, files, []byte(line), wire.Read_FORMAT_LINES) })
	}
}
