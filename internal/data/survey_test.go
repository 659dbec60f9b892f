package data_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// surveyed is one task of a survey. Its names are relative to the site.
type surveyed struct {
	entry       []byte
	names, item string
	content     uint64
	input       string
	err         error
}

// survey surveys the whole site, and runs each task.
func (s *site) survey(t *testing.T, read *wire.Read, earlier ...surveyed) []surveyed {
	t.Helper()
	read.Paths = []string{s.root}
	entries, _, err := formats.Survey(t.Context(), s.Storage, read, 4, each(earlier, entryOf))
	must(t, err)
	return each(entries, func(entry []byte) surveyed { return s.run(t, read, entry) })
}

func (s *site) run(t *testing.T, read *wire.Read, entry []byte) surveyed {
	t.Helper()
	parsed, err := formats.ParseEntry(entry)
	must(t, err)
	task := surveyed{entry: entry, names: strings.ReplaceAll(strings.Join(parsed.Names, " "), s.root, ""), content: parsed.Content}
	scratch := ""
	if read.GetFormat() == wire.Read_FORMAT_PATHS {
		scratch = t.TempDir()
	}
	in, err := formats.Open(t.Context(), s.Storage, read, entry, scratch, nil)
	if task.err = err; err == nil {
		input, err := io.ReadAll(in)
		task.input, task.err = string(input), errors.Join(err, in.Close())
		if in.Item != nil {
			task.item = *in.Item
		}
	}
	return task
}

func each[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

func entryOf(task surveyed) []byte { return task.entry }
func namesOf(task surveyed) string { return task.names }
func itemOf(task surveyed) string  { return task.item }
func inputOf(task surveyed) string { return task.input }

// changed returns the indexes of the tasks whose Content is new.
func changed(before, after []surveyed) (indexes []int) {
	for i := range after {
		if i >= len(before) || before[i].content != after[i].content {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// replace changes a file as cp -p can: its size and modification time stay.
func (s *site) replace(t *testing.T, name, content string) {
	path := filepath.Join(s.dir, name)
	info, err := os.Stat(path)
	must(t, err)
	must(t, errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chtimes(path, info.ModTime(), info.ModTime())))
}

func TestWithGapsABadFileFailsOnlyItsOwnTask(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{
			"a": "amount,id\n1,2\n", "b": "id,amount\n3,4\n", "c": "ID,Amount\n5,6\n", "d.gz": "no archive",
			"e": "PK\x03\x04" + strings.Repeat("zip\n", 50_000), "f": "id,amount\n" + strings.Repeat("7,8\n", 20_000),
		})
		tasks := s.survey(t, &wire.Read{AllowsGaps: true, SkipHeader: true})
		equal(t, "tasks", each(tasks, namesOf), []string{"a", "b", "c", "d.gz", "e", "f (bytes 0 to 40005)", "f (bytes 40005 to 80010)"})
		equal(t, "item of a piece", tasks[6].item, s.root+"f")
		for i, task := range tasks {
			if want, bad := map[int]string{0: `"amount,id"`, 3: "archive", 4: "zip"}[i]; bad {
				wantFatal(t, task.err, wire.ReasonBadInput, s.root+task.names, want)
			} else {
				must(t, task.err)
			}
		}
		equal(t, "packed", each(s.survey(t, &wire.Read{AllowsGaps: true, SkipHeader: true, SplitSize: 100_000}), namesOf), []string{"a", "b c", "d.gz", "e", "f"})
	})
}

func TestKeepGoingGivesABadFileItsOwnTaskAndPacksTheRest(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"a": "amount,id\n1,2\n", "b": "id,amount\n3,4\n", "c": "id,amount\n5,6\n"})
	tasks := s.survey(t, &wire.Read{KeepsGoing: true, SkipHeader: true})
	equal(t, "tasks", each(tasks, namesOf), []string{"a", "b c"})
	wantFatal(t, tasks[0].err, wire.ReasonBadInput, `"amount,id"`)
	must(t, tasks[1].err)
}

func TestOnResumeAPathThatMatchesNothingStandsForRemovedFiles(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"a": "1\n", "b": "2\n"})
	read := &wire.Read{Paths: []string{s.root + "a", s.root + "b"}, FilesPerTask: 1, ListedBefore: true}
	survey := func(earlier [][]byte) ([][]byte, error) {
		entries, _, err := formats.Survey(t.Context(), s.Storage, read, 4, earlier)
		return entries, err
	}
	earlier, err := survey(nil)
	must(t, errors.Join(err, os.Remove(filepath.Join(s.dir, "a"))))
	entries, err := survey(earlier)
	must(t, err)
	equal(t, "sizes of the entries", []int{len(entries[0]), len(entries[1])}, []int{0, len(earlier[1])})
	_, err = s.Probe(t.Context(), read)
	must(t, err)
	_, err = survey(nil)
	wantFatal(t, err, wire.ReasonNoInput, s.root+"a")

	must(t, os.Remove(filepath.Join(s.dir, "b")))
	_, err = survey(earlier)
	wantFatal(t, err, wire.ReasonNoInput)
}

func TestWithGapsAFileThatCannotBeOpenedFailsOnlyItsOwnTask(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"a\nb": "1", "c": "2", "secret": "3"})
	must(t, errors.Join(os.Symlink("nowhere", filepath.Join(s.dir, "link")), os.Chmod(filepath.Join(s.dir, "secret"), 0)))
	tasks := s.survey(t, &wire.Read{AllowsGaps: true, ByInput: true, Format: wire.Read_FORMAT_PATHS})
	wantFatal(t, tasks[0].err, wire.ReasonBadInput, "line break")
	must(t, tasks[1].err)
	wantFatal(t, tasks[2].err, wire.ReasonBadInput, "nowhere")
	if os.Geteuid() != 0 {
		wantFatal(t, tasks[3].err, wire.ReasonAccessDenied, "secret")
	}
}

func TestByInputIdentifiesContentAndNotTimes(t *testing.T) {
	s, read := newVolume(t), &wire.Read{ByInput: true, SplitSize: 6}
	files := tree{"a": "1\n", "big": "aaa\nbbb\nccc\nddd\n"}
	s.put(files)
	first := s.survey(t, read)
	equal(t, "inputs", each(first, inputOf), []string{"1\n", "aaa\nbbb\n", "ccc\n", "ddd\n"})

	s.replace(t, "big", files["big"])
	must(t, s.run(t, read, first[2].entry).err)
	equal(t, "entries on resuming", each(s.survey(t, read, first...), entryOf), each(first, entryOf))

	s.replace(t, "big", "aaa\nbbB\nccc\nddd\n")
	wantFatal(t, s.run(t, read, first[1].entry).err, wire.ReasonInputChanged, s.root+"big")
	must(t, s.run(t, read, first[2].entry).err)
	equal(t, "changed by cp -p", changed(first, s.survey(t, read)), []int{1})

	files["big"] += "eee\nfff\n"
	s.put(files)
	equal(t, "changed by touching one file and appending to another", changed(first, s.survey(t, read)), []int{3, 4})

	paths := &wire.Read{Paths: []string{s.root + "a"}, ByInput: true, Format: wire.Read_FORMAT_PATHS}
	in := s.first(t, paths)
	s.replace(t, "a", "2\n")
	wantFatal(t, in.Close(), wire.ReasonInputChanged, s.root+"a")
}

func TestByInputPacksNothingUnasked(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{"a": "1\n", "b": "2\n", "c": strings.Repeat("3\n", 100_000)})
		first := s.survey(t, &wire.Read{ByInput: true})
		equal(t, "tasks", each(first, namesOf), []string{"a", "b", "c"})
		s.put(tree{"b": "4\n"})
		equal(t, "changed", changed(first, s.survey(t, &wire.Read{ByInput: true})), []int{1})
	})
}

func TestResumingKeepsEveryFileInItsTasks(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		read := &wire.Read{SplitSize: 4}
		s.put(tree{"a": "1\n", "b": "2\n", "c": "3\n4\n5\n6\n", "d": "7\n8\n9\n0\n", "e": "x\ny\n", "f": "z\n"})
		first := s.survey(t, read)
		s.remove("a")
		s.remove("e")
		s.put(tree{"c": "33\n44\n55\n66\n77\n88\n", "d": "\xff\xfe7\x00\n\x00"})
		second := s.survey(t, read, first...)
		equal(t, "inputs", each(second, inputOf), []string{"2\n", "33\n44\n55\n", "66\n77\n88\n", "7\n", "", "", "z\n"})
		equal(t, "changed", changed(first, second), []int{0, 1, 2, 3, 4, 5})
		if !bytes.Equal(first[6].entry, second[6].entry) || len(second[5].entry) > 0 || second[5].names != "" || second[5].err == nil {
			t.Errorf("the emptied and the untouched task are %+v", second[5:])
		}
		equal(t, "entries on resuming again", each(s.survey(t, read, second...), entryOf), each(second, entryOf))
		added, err := formats.Added(each(first, entryOf), each(second, entryOf))
		must(t, err)
		equal(t, "added", added, "")

		s.put(tree{"g": "new\n"})
		third := s.survey(t, read, second...)
		equal(t, "entries after adding a file", each(third, entryOf), each(s.survey(t, read), entryOf))
		added, err = formats.Added(each(second, entryOf), each(third, entryOf))
		must(t, err)
		equal(t, "added", added, s.root+"g")
	})
}

func TestFilesPerTaskAndGroups(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{"1/x.fq": "a", "1/y.fq": "b", "2/x.fq": "c", "2/y.fq": strings.Repeat("d\n", 100_000)})
		tasks := s.survey(t, &wire.Read{FilesPerTask: 3})
		equal(t, "tasks", each(tasks, namesOf), []string{"1/x.fq 1/y.fq 2/x.fq", "2/y.fq"})
		equal(t, "items", each(tasks, itemOf), []string{"", s.root + "2/y.fq"})
		equal(t, "items of Paths", each(s.survey(t, &wire.Read{Format: wire.Read_FORMAT_PATHS, FilesPerTask: 3}), itemOf), []string{"", ""})

		folders := s.survey(t, &wire.Read{Format: wire.Read_FORMAT_PATHS, GroupBy: `/(\d)/\w\.fq$`})
		paths := strings.Fields(folders[0].input)
		equal(t, "the folder of the second file", filepath.Dir(paths[1]), filepath.Dir(paths[0]))

		read := &wire.Read{Format: wire.Read_FORMAT_PATHS, GroupBy: `(\w)\.fq$`, FilesPerTask: 2}
		tasks = s.survey(t, read)
		equal(t, "groups", each(tasks, namesOf), []string{"1/x.fq 2/x.fq", "1/y.fq 2/y.fq"})
		equal(t, "items", each(tasks, itemOf), []string{"x", "y"})

		s.remove("1/x.fq")
		for _, earlier := range [][]surveyed{nil, tasks} {
			_, _, err := formats.Survey(t.Context(), s.Storage, read, 1, each(earlier, entryOf))
			wantFatal(t, err, wire.ReasonBadInput, `"x" has 1`, s.root+"2/x.fq")
		}
		s.remove("2/x.fq")
		equal(t, "groups on resuming", each(s.survey(t, read, tasks...), namesOf), []string{"", "1/y.fq 2/y.fq"})
		s.put(tree{"notes.txt": "n"})
		_, err := s.tasks(t, read, "")
		wantFatal(t, err, wire.ReasonBadInput, "no group in "+s.root+"notes.txt")
	})
}

func TestTasksGetWholeRecords(t *testing.T) {
	t.Parallel()
	s, random := newVolume(t), rand.New(rand.NewPCG(3, 3))
	either := func(a, b string) string { return []string{a, b}[random.IntN(2)] }
	for range 200 {
		perRecord := 1 + random.IntN(4)
		read := &wire.Read{
			LinesPerRecord: uint32(perRecord), SplitSize: 1 + random.Int64N(40), AllowsGaps: true,
			SkipHeader: random.IntN(2) == 0, ByInput: random.IntN(2) == 0, Encoding: either("", "windows-1252"),
		}
		var want string
		for range perRecord * random.IntN(8) {
			want += strings.Repeat("@", random.IntN(3)*random.IntN(6)) + "\n"
		}
		file, torn := want+strings.Repeat("\n", random.IntN(perRecord)), perRecord > 1 && random.IntN(5) == 0
		if torn {
			file = want + strings.Repeat("@\n", 1+random.IntN(perRecord-1))
		}
		if read.GetSkipHeader() {
			file = "header\n" + file
		}
		if strings.HasSuffix(file, "@\n") {
			file = strings.TrimSuffix(file, either("", "\n"))
		}
		file = either("", "\xef\xbb\xbf") + strings.ReplaceAll(file, "\n", either("\n", "\r\n"))

		// The second survey resumes the first, of a file of another size.
		var earlier []surveyed
		if random.IntN(3) == 0 {
			s.put(tree{"f": strings.Repeat("old\n", 12*random.IntN(3)+len(either("", "h")))})
			earlier = s.survey(t, read)
		}
		s.put(tree{"f": file})
		tasks := s.survey(t, read, earlier...)
		if !torn || earlier == nil { // A torn file that has shrunk is left for its task to refuse.
			equal(t, "entries on resuming", each(s.survey(t, read, tasks...), entryOf), each(tasks, entryOf))
		}
		tasks = slices.DeleteFunc(tasks, func(task surveyed) bool { return task.names == "" })
		for _, task := range tasks {
			if torn {
				wantFatal(t, task.err, wire.ReasonBadInput, s.root+"f", "last record")
			} else if task.err != nil || strings.Count(task.input, "\n")%perRecord != 0 {
				t.Fatalf("%q with %v: %s gave %q, %v", file, read, task.names, task.input, task.err)
			}
		}
		if !torn {
			equal(t, fmt.Sprintf("%q with %v", file, read), strings.Join(each(tasks, inputOf), ""), want)
		}
	}
}

func TestRecordsOfFilesThatAreCutPackedOrCompressed(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		const record = "@read\nACGT\n+\n@III\n"
		s.put(tree{"a": record + "\n", "b.gz": gzipped(t, record+"\r\n"), "c": strings.Repeat(record, 10)})
		read := &wire.Read{LinesPerRecord: 4, SplitSize: 100}
		equal(t, "inputs", each(s.survey(t, read), inputOf), []string{record + record, strings.Repeat(record, 5), strings.Repeat(record, 5)})
		s.put(tree{"b.gz": gzipped(t, record+"@read\n")})
		wantFatal(t, s.survey(t, read)[0].err, wire.ReasonBadInput, s.root+"b.gz", "1 of the 4 lines")
	})
}

func BenchmarkSurvey(b *testing.B) {
	record := "@read\n" + strings.Repeat("ACGT", 25) + "\n+\n" + strings.Repeat("I", 100) + "\n"
	for _, input := range []struct{ files, records int }{{10_000, 1}, {100_000, 1}, {1, 250_000}, {1, 2_500_000}} {
		b.Run(fmt.Sprintf("%dx%dB", input.files, input.records*len(record)), func(b *testing.B) {
			dir, content := b.TempDir(), []byte(strings.Repeat(record, input.records))
			for i := range input.files {
				must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), content, 0o644))
			}
			for name, read := range map[string]*wire.Read{"Plain": {}, "ByInput": {ByInput: true}, "Records": {LinesPerRecord: 4}} {
				b.Run(name, func(b *testing.B) {
					read.Paths = []string{dir}
					for b.Loop() {
						_, _, err := formats.Survey(b.Context(), storage.New(""), read, 8, nil)
						must(b, err)
					}
				})
			}
		})
	}
}
