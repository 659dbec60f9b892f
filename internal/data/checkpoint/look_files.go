package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// listedPerBatch is how many files a listing may cost each batch while a backlog is worked off. A larger listing
	// serves several batches, or a backlog would take time by the square of its size.
	listedPerBatch = 200
	// maxDirectLooks bounds how many files a batch looks for that the last listing lacks. Each may be a request.
	maxDirectLooks = 64
)

// backlog is what a large listing has left for later batches.
type backlog struct {
	read    *wire.Read
	groups  [][]storage.File
	ignored []string
	// batches is how many more it may serve.
	batches int
}

func (s *search) findFiles(ctx context.Context, source *wire.Look_Source) error {
	step, read := source.GetStep(), source.GetRead()
	waiting, err := s.waitingFiles(ctx, step, read)
	if err != nil {
		return err
	}
	var chosen []storage.File
	switch {
	case s.again != nil:
		chosen, err = s.chooseAgain(step, waiting.groups)
	case s.taking:
		chosen, err = s.chooseOldest(ctx, step, read, waiting.groups)
	}
	slices.SortFunc(chosen, func(a, b storage.File) int { return cmp.Compare(a.String(), b.String()) })
	var files []newFile
	for _, f := range chosen {
		files = append(files, newFile{Address: addressOf(f.Location), Size: f.Size, Version: f.Version, Fault: f.Fault.Message})
	}
	if len(files) > 0 {
		put(&s.batch.Files, step, files)
	}
	if err == nil && len(files) > 0 && read.GetSkipHeader() {
		err = s.findHeader(ctx, step, read, chosen)
	}
	for _, group := range waiting.groups {
		s.lag += int64(len(group))
	}
	s.hasInput, s.lag, s.ignored = s.hasInput || len(files) > 0, s.lag-int64(len(files)), append(s.ignored, waiting.ignored...)
	return err
}

// findHeader gives the batch the header of those before it. The first after an edit of the job sets a new one.
func (s *search) findHeader(ctx context.Context, step string, read *wire.Read, files []storage.File) (err error) {
	header := s.Headers[step]
	if header.Header == nil || header.Revision != s.look.GetRevision() {
		header.Revision = s.look.GetRevision()
		header.Header, err = s.outside.Header(ctx, read, files)
	}
	if header.Header != nil {
		put(&s.batch.Headers, step, header)
	}
	return err
}

// waitingFiles returns the files that no batch has read, oldest first, in the groups that must be read together.
func (s *search) waitingFiles(ctx context.Context, step string, read *wire.Read) (*backlog, error) {
	if b := s.backlogs[step]; b != nil && b.batches > 0 && s.taking && s.again == nil && proto.Equal(b.read, read) {
		// Batches take from the front, so only there need the files that have been read since be dropped.
		for len(b.groups) > 0 && !s.isUnread(step, b.groups[0][0]) {
			b.groups = b.groups[1:]
		}
		next := slices.Concat(b.groups[:min(len(b.groups), int(read.GetMaxFilesPerBatch()))]...)
		if b.batches--; len(next) >= int(read.GetMaxFilesPerBatch()) && !slices.ContainsFunc(next, func(f storage.File) bool { return !s.isUnread(step, f) }) {
			return b, nil
		}
	}
	listing, err := s.outside.List(ctx, read)
	if err != nil {
		return nil, err
	}
	unread, changed := s.sortOut(step, read, listing.Files)
	slices.SortStableFunc(unread, func(a, b storage.File) int { return cmp.Compare(a.Modified, b.Modified) })
	b := &backlog{read: read}
	if b.groups, err = formats.Groups(read, unread); err != nil {
		return nil, err
	}
	b.note(changed, "changed after it was read, and is not read again")
	b.note(listing.Temporary, "has a temporary name, and is not read until it is renamed")
	if s.Committed == 0 && len(listing.Files)+len(listing.Temporary) == 0 { // The path may be mistyped.
		b.ignored = append(b.ignored, fmt.Sprintf("no file matches %s yet", wire.Printable(strings.Join(read.GetPaths(), " or "))))
	}
	if delete(s.backlogs, step); read.GetMaxFilesPerBatch() > 0 && !s.look.GetPatient() {
		b.batches, s.backlogs[step] = len(listing.Files)/listedPerBatch, b
	}
	return b, s.forgetGone(ctx, step, listing)
}

func (b *backlog) note(files []storage.File, what string) {
	if len(files) == 1 {
		b.ignored = append(b.ignored, fmt.Sprintf("%s %s", wire.Printable(files[0].String()), what))
	} else if len(files) > 1 {
		b.ignored = append(b.ignored, fmt.Sprintf("%s, like %d more, %s", wire.Printable(files[0].String()), len(files)-1, what))
	}
}

func (known *readFile) is(f storage.File) bool {
	return known.Size == f.Size && known.Version == f.Version
}

func (s *search) isUnread(step string, f storage.File) bool {
	known := s.Files[step][addressOf(f.Location)]
	return known == nil || (!known.is(f) && (known.Gap || known.Gone > 0))
}

// sortOut divides a listing, and notes the files that have come back as they were.
func (s *search) sortOut(step string, read *wire.Read, listed []storage.File) (unread, changed []storage.File) {
	hasRows := read.GetFormat() == wire.Read_FORMAT_LINES || read.GetFormat() == wire.Read_FORMAT_CSV
	for _, f := range listed {
		switch known := s.Files[step][addressOf(f.Location)]; {
		case known != nil && known.is(f):
			if known.Gone > 0 {
				s.changeFile(step, addressOf(f.Location), &readFile{Size: f.Size, Version: f.Version, Gap: known.Gap})
			}
		case !s.isUnread(step, f):
			changed = append(changed, f)
		case f.Size == 0 && hasRows && f.Fault.Err() == nil:
			// It has nothing to give, and may be about to be filled, as by a shell's >.
		default:
			unread = append(unread, f)
		}
	}
	return unread, changed
}

func (s *search) chooseOldest(ctx context.Context, step string, read *wire.Read, groups [][]storage.File) (chosen []storage.File, err error) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(group []storage.File) bool {
		return read.GetGroupBy() != "" && len(group) < int(read.GetFilesPerTask())
	})
	for most, files, i := int(read.GetMaxFilesPerBatch()), 0, 0; most > 0 && i < len(groups); i++ {
		if files += len(groups[i]); files > most {
			groups = groups[:max(i, 1)]
			break
		}
	}
	settled, err := s.outside.Settled(ctx, slices.Concat(groups...), s.look.GetPatient())
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if !slices.Contains(settled[:len(group)], false) {
			chosen = append(chosen, group...)
		} else {
			delete(s.backlogs, step) // It is out of date.
		}
		settled = settled[len(group):]
	}
	return chosen, nil
}

// chooseAgain returns the unfinished batch's files as they are now. The user may have mended or removed some, or narrowed the paths.
func (s *search) chooseAgain(step string, groups [][]storage.File) (chosen []storage.File, err error) {
	waiting := map[address]storage.File{}
	for _, f := range slices.Concat(groups...) {
		waiting[addressOf(f.Location)] = f
	}
	const removed = "it was removed before it could be read"
	for _, skipped := range s.again.Skipped {
		if skipped.Step == step && skipped.Message == removed {
			s.batch.Skipped = append(s.batch.Skipped, skipped)
		}
	}
	for _, recorded := range s.again.Files[step] {
		if f, found := waiting[recorded.Address]; found {
			chosen = append(chosen, f)
		} else if s.look.GetSkip() {
			err = s.giveUp(step, string(recorded.Address), wire.ReasonInputChanged, removed)
		}
	}
	return chosen, err
}

// forgetGone looks directly for files that have been read and are not listed, so that the checkpoint stays about as
// large as the folder. A file may be missing from a listing just because the paths have been edited.
func (s *search) forgetGone(ctx context.Context, step string, listing storage.Arrivals) error {
	if s.Unfinished != nil || len(s.Files[step]) == 0 {
		return nil
	}
	listed := make(map[address]bool, len(listing.Files))
	for _, f := range listing.Files {
		listed[addressOf(f.Location)] = true
	}
	var missing, elsewhere []address
	for a, known := range s.Files[step] {
		switch {
		case known.Gone > 0 || listed[a] || listing.Away(a.location()):
		case listing.Covers(a.location()):
			missing = append(missing, a)
		case s.Unconfirmed != nil && len(elsewhere) < maxDirectLooks: // Once for each batch, and a map's order differs each time.
			elsewhere = append(elsewhere, a)
		}
	}
	slices.Sort(missing) // So that a simulation can be replayed.
	for _, a := range slices.Concat(missing, elsewhere) {
		switch gone, err := s.outside.Gone(ctx, a.location()); {
		case err != nil && slices.Contains(missing, a):
			return err
		case !gone:
		case a.location().InBucket(): // A bucket is never away, and an object that is put again may well have the same content.
			s.changeFile(step, a, nil)
		default:
			tombstone := *s.Files[step][a]
			tombstone.Gone = s.head + 1
			s.changeFile(step, a, &tombstone)
		}
	}
	return nil
}

func (s *search) changeFile(step string, a address, f *readFile) {
	files := s.change.Files[step]
	put(&files, a, f)
	put(&s.change.Files, step, files)
}
