package simulation

import (
	"cmp"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// file is one input file, and so one task of a `read`. In a survey, the zero value is a task whose file was removed.
type file struct {
	name    string
	version uint64
	// broken files are bad input for every command.
	broken bool
	// content is set only in the survey of a read by input, which hashes its files.
	content uint64
}

func (f file) hash() uint64 { return mix(mixText(f.name), f.version, f.content) }

func fingerprint(files []file) uint64 {
	sum := mix(1)
	for _, f := range files {
		sum = mix(sum, f.hash())
	}
	return sum
}

// files are what every `read` matches now, sorted by name.
func (l *ledger) files() []file { return l.listings[len(l.listings)-1] }

func named(files []file, name string) int {
	return slices.IndexFunc(files, func(f file) bool { return f.name == name })
}

// putFile adds a file or changes one.
func (w *world) putFile(name string, broken bool) {
	w.note("the file %s is written; broken: %t", name, broken)
	files := append(without(w.files(), name), file{name: name, version: w.next(), broken: broken})
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.name, b.name) })
	w.listings = append(w.listings, files)
}

func (w *world) removeFile(name string) {
	w.note("the file %s is removed", name)
	w.listings = append(w.listings, without(w.files(), name))
}

func without(files []file, name string) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return f.name == name })
}

func (w *world) changeAnyFile() {
	if name := pick(w, "f0", "f1", "f1", "f2", "f3"); w.chance(0.35) {
		w.removeFile(name)
	} else {
		w.putFile(name, false)
	}
}

// listingsFor returns all that the input has been since a job was submitted.
func (w *world) listingsFor(j *job) [][]file { return w.listings[j.firstListing:] }

// added returns a file that an earlier survey lacks, or "".
func added(earlier, files []file) string {
	for _, f := range files {
		if f.name != "" && named(earlier, f.name) < 0 {
			return f.name
		}
	}
	return ""
}

// entries reads a survey. A shuffle's has an entry for each partition, whose version stands for the bounds.
func (a *attempt) entries(survey *wire.Input) ([]file, *wire.Failure) {
	if survey == nil {
		return nil, nil
	}
	blocks, failure := a.fetch(survey, survey.GetHoldings())
	if failure != nil {
		return nil, failure
	}
	return a.world.origins[blocks[0].GetDigest()].entries, nil
}

func (a *attempt) survey(in input, result *wire.Result) (failure *wire.Failure) {
	found := &origin{step: a.work.GetSteps()[0].GetName(), readings: in.readings}
	if a.work.GetShuffle() != nil {
		bounds := mix(found.hash(), uint64(a.work.GetParallelism()))
		tasks := cmp.Or(int(a.work.GetShuffle().GetPartitions()), [...]int{0, 1, 1, 2, 2, 2, 3, 4}[bounds%8])
		if a.job.mstream != nil {
			tasks = max(tasks, 1) // Its rows must go somewhere.
		}
		found.entries = slices.Repeat([]file{{version: bounds}}, tasks)
	} else if found.entries, failure = a.list(); failure != nil {
		return failure
	}
	return a.keep(&block{Block: &wire.Block{Digest: a.world.record(found), Records: int64(len(found.entries))}}, result)
}

// list gives each file a task: the one that it had in the earlier survey, unless a file has been added.
func (a *attempt) list() ([]file, *wire.Failure) {
	if a.job.mstream != nil {
		return a.divideRecorded()
	}
	files := slices.Clone(a.world.files())
	for i := range files {
		files[i] = a.asSurveyed(files[i])
	}
	earlier, failure := a.entries(a.work.GetEarlierSurvey())
	if len(earlier) == 0 || added(earlier, files) != "" {
		return files, failure
	}
	kept := make([]file, len(earlier))
	for _, f := range files {
		kept[named(earlier, f.name)] = f
	}
	return kept, nil
}

func (a *attempt) asSurveyed(f file) file {
	if a.work.GetRead().GetByInput() {
		f.content = mix(a.world.content)
	}
	return f
}

// open fails if a task's file is not as it was surveyed, or is broken.
func (a *attempt) open(files []file, f file) *wire.Failure {
	switch {
	case f.name == "":
		a.world.violate("task %d of %s runs, though its file was removed", a.task.GetIndex(), a.task.GetWork())
	case !slices.ContainsFunc(files, func(now file) bool { return a.asSurveyed(now) == f }):
		return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonInputChanged, Message: f.name + " has changed"}
	case f.broken:
		return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonBadInput, Message: f.name + " is broken"}
	}
	return nil
}
