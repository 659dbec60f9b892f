package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const checkpointPath = "pvc://data/checkpoint"

// fixture is a Stream on a claim of its own. Its step "new" reads the folder in.
type fixture struct {
	*WithT
	t       *testing.T
	dir     string
	storage *storage.Storage
	*Checkpoint
	read *wire.Read
	uid  string
	jobs int
}

func newFixture(t *testing.T) *fixture {
	claims := t.TempDir()
	f := &fixture{
		WithT: NewWithT(t), t: t, dir: filepath.Join(claims, "data"), storage: storage.New(claims),
		read: &wire.Read{Paths: []string{"pvc://data/in"}, OnlyNew: true}, uid: "first",
	}
	f.Expect(os.Mkdir(f.dir, 0o777)).To(Succeed())
	f.Checkpoint = f.open(func(log Log) Log { return log })
	return f
}

// open is what a new pod does.
func (f *fixture) open(wrap func(Log) Log) *Checkpoint {
	folder, err := OpenFolder(f.storage, checkpointPath)
	f.Expect(err).NotTo(HaveOccurred())
	return New(checkpointPath, wrap(folder.Log()), folder)
}

func (f *fixture) put(name, content string) {
	path := filepath.Join(f.dir, name)
	f.Expect(os.MkdirAll(filepath.Dir(path), 0o777)).To(Succeed())
	f.Expect(os.WriteFile(path, []byte(content), 0o666)).To(Succeed())
	f.Expect(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute))).To(Succeed())
}

func (f *fixture) move(from, to string) {
	f.Expect(os.Rename(filepath.Join(f.dir, from), filepath.Join(f.dir, to))).To(Succeed())
}

func (f *fixture) link(name, target string) {
	f.Expect(os.Symlink(target, filepath.Join(f.dir, "link"))).To(Succeed())
	f.move("link", name)
}

func (f *fixture) order() *wire.Look {
	return &wire.Look{
		Stream: &wire.Owner{Uid: f.uid}, Sources: []*wire.Look_Source{{Step: "new", Read: f.read}},
		Take: true, Number: f.Committed, Time: "2030-01-01T00:00:00Z", PublishedJob: f.LastJob,
	}
}

// take returns the next batch and its files, or nil.
func (f *fixture) take() (batch *wire.Batch, files []string) {
	f.Expect(f.refresh(f.t.Context())).To(Succeed())
	found, err := f.Look(f.t.Context(), f.order())
	f.Expect(err).NotTo(HaveOccurred())
	if found.GetRecord() == 0 {
		return nil, nil
	}
	batch = &wire.Batch{Checkpoint: checkpointPath, StreamUid: f.uid, Number: found.GetPublished(), Record: found.GetRecord()}
	recorded, err := ReadBatch(f.t.Context(), f.log, batch)
	f.Expect(err).NotTo(HaveOccurred())
	for _, file := range recorded.FilesOf("new") {
		files = append(files, strings.TrimPrefix(file.Path, "in/"))
	}
	return batch, files
}

// run commits the next batch, if there is one, and returns its files.
func (f *fixture) run() []string {
	batch, files := f.take()
	if f.jobs++; batch != nil {
		f.Expect(f.Commit(f.t.Context(), fmt.Sprint("job", f.jobs), batch, nil)).To(Succeed())
	}
	return files
}

func failsWith(reason, phrase string) OmegaMatcher {
	return WithTransform(wire.FailureOf, And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(phrase))))
}

func TestAnIdleLookWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.put("in/a", "a")
	f.Expect(f.run()).To(Equal([]string{"a"}))
	f.Expect(f.run()).To(BeEmpty())
	records := f.head
	f.Expect(f.run()).To(BeEmpty())
	f.Expect(f.head).To(Equal(records))
}

func TestNamesThatAreNotUTF8AreRemembered(t *testing.T) {
	f := newFixture(t)
	names := []string{"\"quoted\"", "caf\xe9", "caf\xea", "line\nbreak"}
	for _, name := range names {
		f.put("in/"+name, "x")
	}
	f.Expect(f.run()).To(Equal(names))
	f.Checkpoint = f.open(func(log Log) Log { return log })
	f.Expect(f.run()).To(BeEmpty())
}

func TestFilesAreNotForgottenWhileTheyAreOnlyOutOfSight(t *testing.T) {
	for name, hide := range map[string]func(f *fixture) (show func()){
		"their folder is away": func(f *fixture) func() {
			f.move("in", "away")
			return func() { f.move("away", "in") }
		},
		"the paths leave them out": func(f *fixture) func() {
			f.read.Paths[0] = "pvc://data/in/*.csv"
			return func() { f.read.Paths[0] = "pvc://data/in" }
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.read.Paths = append(f.read.Paths, "pvc://data/other")
			f.put("in/a", "a")
			f.run()
			show := hide(f)
			for i := range 2 * leastBetweenSnapshots {
				f.put(fmt.Sprint("other/", i), "x")
				f.Expect(f.run()).To(HaveLen(1))
			}
			show()
			f.Expect(f.run()).To(BeEmpty())
		})
	}
}

func TestAFileThatComesBackIsNewOnlyIfItDiffers(t *testing.T) {
	f := newFixture(t)
	f.put("in/same", "a")
	f.put("in/other", "a")
	f.run()
	f.move("in/same", "same")
	f.move("in/other", "other")
	f.run()
	f.move("same", "in/same")
	f.put("in/other", "different")
	f.Expect(f.run()).To(Equal([]string{"other"}))
}

func TestARenamedFileIsNotReadAgain(t *testing.T) {
	f := newFixture(t)
	f.put("in/log", "first")
	if listing, _ := f.outside.List(t.Context(), f.read); listing.Identity(listing.Files[0].Location) == "" {
		t.Skip("this file system does not say when a file was made")
	}
	f.Expect(f.run()).To(Equal([]string{"log"}))

	f.move("in/log", "in/log.1")
	f.put("in/log", "second")
	f.Expect(f.run()).To(Equal([]string{"log"}), "rotated once")

	f.move("in/log.1", "in/log.2")
	f.move("in/log", "in/log.1")
	f.put("in/log", "third")
	f.Checkpoint = f.open(func(log Log) Log { return log })
	f.Expect(f.run()).To(Equal([]string{"log"}), "rotated twice, and seen by a new pod")

	f.move("in/log", "elsewhere")
	f.Expect(f.run()).To(BeEmpty())
	f.move("elsewhere", "in/done")
	f.Expect(f.run()).To(BeEmpty(), "it was away in between")
	f.Expect(f.Files["new"]).To(HaveLen(3))

	f.put("in/done", "third, and more")
	f.move("in/done", "in/grown")
	found, err := f.Look(t.Context(), f.order())
	f.Expect(found, err).To(And(HaveField("Record", BeZero()), HaveField("Ignored", ContainSubstring("in/grown changed after it was read"))))

	f.Expect(os.Link(filepath.Join(f.dir, "in/log.2"), filepath.Join(f.dir, "in/link"))).To(Succeed())
	f.Expect(f.run()).To(Equal([]string{"link"}), "a hard link is a second file, as in a Job")
}

func TestALinkToAnotherOfTheFilesIsNotRead(t *testing.T) {
	f := newFixture(t)
	for _, day := range []string{"1.log", "2.log"} {
		f.put("in/"+day, day)
		f.link("in/current.log", day)
		f.Expect(f.run()).To(Equal([]string{day}))
	}
	f.Expect(f.Look(t.Context(), f.order())).To(HaveField("Ignored", HaveSuffix("in/current.log is not read, since it links to another name that read.paths matches")))
	f.link("in/absolute", filepath.Join(f.dir, "in/1.log"))
	f.link("in/indirect", "../in/current.log")
	f.link("in/tomorrow", "3.log")
	f.Expect(f.run()).To(BeEmpty())

	f.put("elsewhere/1.log", "elsewhere")
	f.put("elsewhere/deep/.hidden", "hidden")
	f.link("in/outside", "../elsewhere/1.log")
	f.link("in/folder", "../elsewhere/deep")
	f.link("in/folder/up", "../1.log")
	f.link("in/folder/shown", ".hidden")
	f.Expect(f.run()).To(Equal([]string{"folder/shown", "folder/up", "outside"}), "these are the only way to their files")
}

func TestALinkToAnotherOfTheFoldersIsNotRead(t *testing.T) {
	f := newFixture(t)
	for _, day := range []string{"1", "2"} {
		f.put("in/"+day+"/deep/"+day, day)
		f.link("in/latest", day)
		f.Expect(f.run()).To(Equal([]string{day + "/deep/" + day}))
	}

	f.read.Paths[0] = "pvc://data/in/latest"
	f.put("in/2/more", "more")
	f.Expect(f.run()).To(ContainElement("latest/more"), "the link is now the only way to it")
}

func TestALinkToNothingStallsUntilItIsGivenUp(t *testing.T) {
	f := newFixture(t)
	f.put("in/a", "a")
	f.link("in/b", "../absent")
	f.Expect(f.Look(t.Context(), f.order())).Error().To(failsWith(wire.ReasonBadInput, "leads to no file in the task's pod; `millrace resume --skip`"))

	f.read.AllowsGaps = true
	f.Expect(f.run()).To(Equal([]string{"a", "b"}))
	f.read.AllowsGaps = false
	f.put("in/c", "c")
	f.Expect(f.run()).To(Equal([]string{"c"}))
}

func TestAFolderWithATemporaryNameIsLeftUnlessThePathAsksForIt(t *testing.T) {
	for pattern, want := range map[string][]string{
		"in": {"site=a.download/b"}, "in/**": {"site=a.download/b"}, "in/*/*/a": nil,
		"in/up.tmp": {"up.tmp/deep/a"}, "in/*.tmp/**": {"up.tmp/deep/a"},
	} {
		f := newFixture(t)
		f.read.Paths[0] = "pvc://data/" + pattern
		f.put("in/up.tmp/deep/a", "a")
		f.put("in/site=a.download/b", "b")
		f.Expect(f.run()).To(Equal(want), pattern)
	}
}

func TestAFileIsNotTakenForADeletedOneOfItsSizeAndTime(t *testing.T) {
	f := newFixture(t)
	for i := range 5 {
		path := filepath.Join(f.dir, "in", fmt.Sprint(i))
		f.put(fmt.Sprint("in/", i), fmt.Sprint(i))
		f.Expect(os.Chtimes(path, time.Time{}, time.Unix(1e9, 123))).To(Succeed())
		f.Expect(f.run()).To(Equal([]string{fmt.Sprint(i)}))
		f.Expect(os.Remove(path)).To(Succeed())
	}
}

func TestTheCheckpointStaysAsLargeAsTheFolder(t *testing.T) {
	f := newFixture(t)
	for i := range 200 {
		f.put(fmt.Sprint("in/", i), "x")
		f.Expect(f.run()).To(HaveLen(1))
		f.Expect(os.Remove(filepath.Join(f.dir, "in", fmt.Sprint(i)))).To(Succeed())
		f.Expect(len(f.numbers)).To(BeNumerically("<=", leastBetweenSnapshots+keptBehind))
		f.Expect(len(f.Files["new"])).To(BeNumerically("<=", leastBetweenSnapshots+2))
	}
}

func TestAGroupWaitsForAllItsFiles(t *testing.T) {
	f := newFixture(t)
	f.read.Format, f.read.GroupBy, f.read.FilesPerTask, f.read.MaxFilesPerBatch = wire.Read_FORMAT_PATHS, `(\w)\d$`, 2, 1
	f.put("in/a1", "x")
	f.put("in/b1", "x")
	f.Expect(f.Look(t.Context(), f.order())).To(HaveField("Ignored", HaveSuffix("in/a1, like 1 more, waits until its group has read.filesPerTask files")))
	f.Expect(f.run()).To(BeEmpty())
	f.put("in/b2", "x")
	f.Expect(f.run()).To(Equal([]string{"b1", "b2"}))
}

func TestALargeBacklogLosesNoFileThatGoesOrChangesMeanwhile(t *testing.T) {
	f := newFixture(t)
	f.read.MaxFilesPerBatch = 100
	for i := range 5 * listedPerBatch {
		f.put(fmt.Sprintf("in/%04d", i), "x")
	}
	seen := len(f.run())
	f.put("in/0150", "changed")
	f.Expect(os.Remove(filepath.Join(f.dir, "in/0250"))).To(Succeed())
	for files := f.run(); files != nil; files = f.run() {
		seen += len(files)
	}
	f.Expect(seen).To(Equal(5*listedPerBatch - 1))
}

// frozenLog does something else just before a record is created, as happens while a pod is frozen.
type frozenLog struct {
	Log
	meanwhile func()
}

func (l *frozenLog) Create(ctx context.Context, number int64, content []byte) error {
	l.meanwhile()
	l.meanwhile = func() {}
	return l.Log.Create(ctx, number, content)
}

func TestAJobThatWakesLateCommitsNothing(t *testing.T) {
	for name, batches := range map[string]int{"after the batch": 1, "after its records are pruned": 2 * leastBetweenSnapshots} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.put("in/first", "x")
			batch, _ := f.take()
			late := f.open(func(log Log) Log {
				return &frozenLog{log, func() {
					for i := range batches {
						f.put(fmt.Sprint("in/", i), "x")
						f.run()
					}
				}}
			})
			f.Expect(late.Commit(t.Context(), "late", batch, nil)).To(failsWith(wire.ReasonCheckpointTaken, "moved on"))
			f.Checkpoint = f.open(func(log Log) Log { return log })
			f.put("in/last", "x")
			f.Expect(f.run()).To(ContainElement("last"))
			f.Expect(f.Committed).To(BeEquivalentTo(batches + 1))
		})
	}
}

func TestALookPublishesWhatAJobThatIsGoneHasCommitted(t *testing.T) {
	f := newFixture(t)
	f.put("in/a", "a")
	batch, _ := f.take()
	write := &wire.Write{Path: "pvc://data/out", AppendStamp: "00000000-abcdef01", Staging: wire.StagingName("gone", 0)}
	destination, err := commit.Open(f.storage, &wire.Work{Write: write, Tasks: 1, Output: &wire.Dataset{Inputs: 1 << 63}})
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(destination.Check(t.Context())).To(BeEmpty())
	part, err := destination.StageStream(t.Context(), 0, 1, shuffle.Budget{})
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(part.Write([]byte("row\n"))).To(Equal(4))
	f.Expect(part.Commit()).To(Succeed())
	f.Expect(destination.Seal(t.Context(), commit.Gaps{})).To(Succeed())
	batch.Outputs = []*wire.Sealed{{Write: write, Inputs: 1 << 63}}
	f.Expect(f.Commit(t.Context(), "gone", batch, nil)).To(Succeed())

	f.uid = "second"
	order := f.order()
	order.PublishedJob = ""
	f.Expect(f.Look(t.Context(), order)).To(HaveField("Owner.Uid", "first"))
	order.TakeFrom = "first"
	f.Expect(f.Look(t.Context(), order)).To(And(HaveField("Published", BeEquivalentTo(1)), HaveField("Record", BeZero())))
	f.Expect(os.ReadFile(filepath.Join(f.dir, "out/part-00000000-abcdef01-00000"))).To(BeEquivalentTo("row\n"))

	order.Stream.Uid, order.TakeFrom = "first", "second"
	f.Expect(f.Look(t.Context(), order)).Error().To(failsWith(wire.ReasonCheckpointTaken, "another Stream"))
	order.Reclaim = true
	f.Expect(f.Look(t.Context(), order)).To(HaveField("Owner", BeNil()))
}

func TestADamagedOrLaterCheckpointIsRefused(t *testing.T) {
	for phrase, damage := range map[string]func(f *fixture){
		"cannot be read": func(f *fixture) { f.put("checkpoint/log/000000000002/record.json", "{") },
		"are missing":    func(f *fixture) { f.move("checkpoint/log/000000000002", "elsewhere") },
		"has format 2":   func(f *fixture) { f.put("checkpoint/log/000000000003/record.json", `{"version": 2, "base": []}`) },
	} {
		t.Run(phrase, func(t *testing.T) {
			f := newFixture(t)
			f.put("in/a", "a")
			f.run()
			damage(f)
			f.Expect(f.open(func(log Log) Log { return log }).Look(t.Context(), f.order())).Error().To(failsWith(wire.ReasonBadCheckpoint, phrase))
		})
	}
}

// The folder has every field of format 1. It must never be changed, since users have checkpoints like it.
func TestFormat1StillOpens(t *testing.T) {
	f := newFixture(t)
	f.Expect(os.CopyFS(filepath.Join(f.dir, "checkpoint"), os.DirFS("testdata/format1"))).To(Succeed())
	f.Expect(f.refresh(t.Context())).To(Succeed())
	f.Expect(f.state).To(Equal(state{
		ID: "CHECKPOINT", Owner: owner{"default", "clicks", "uid-3"}, FormerOwners: []string{"uid-1", "uid-2"},
		Committed: 8, LastTime: "2027-01-02T03:04:05+01:00", LastJob: "job-7",
		Files: map[string]map[address]*readFile{"new": {
			"pvc://data/in/gone": {Size: 3, Version: "v3", Gone: 41}, "pvc://data/in/bad": {Size: 4, Version: "v4", Identity: "i4", Gap: true},
			`"pvc://data/in/caf\xe9"`: {Size: 1, Version: "v1", Identity: "i1"},
		}},
		Topics:           map[string]position{"events/clicks": {ID: "00ff", Next: map[int32]int64{0: 20, 1: 7}}},
		States:           map[string]Kept{"totals": {Folder: "state/00000007-0a1b2c3d-totals", Sizes: map[string]int64{"part-00000": 9}}},
		Headers:          map[string]Header{"new": {&formats.Header{Text: []byte("a,b"), Columns: [][]byte{{'a'}, {'b'}}, Separator: ","}, "r1"}},
		UnfinishedRecord: 42,
		Unconfirmed: &commitment{
			Job: "job-7", Gaps: map[string][]address{"new": {"pvc://data/in/bad"}}, States: f.States,
			Outputs: []output{
				{Path: "pvc://data/out", AppendStamp: "00000007-0a1b2c3d", Staging: ".millrace-job-7-0", Inputs: 1<<64 - 1},
				{Path: "s3://bucket/totals", Overwrite: true, Staging: ".millrace-job-7-1", Inputs: 5},
			},
		},
	}))
	batch, err := ReadBatch(t.Context(), f.log, &wire.Batch{Number: 7, Record: 42})
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(batch.Skipped).To(Equal([]Skipped{{"events", "kafka://clicks/1 (offsets 5 to 6)", "they were removed"}}))
	f.Expect(batch.States["totals"].Folder).To(Equal("state/00000006-99999999-totals"))
	f.Expect(batch.FilesOf("new")[0].Fault.Message).To(Equal("a broken link"))
}
