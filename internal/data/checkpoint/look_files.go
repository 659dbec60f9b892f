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

// listedPerBatch is how many files a listing may cost each batch while a backlog is worked off. A larger listing
// serves several batches, or a backlog would take time by the square of its size.
const listedPerBatch = 200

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
		files = append(files, newFile{Address: addressOf(f.Location), Size: f.Size, Version: f.Version, Identity: f.Identity, Fault: f.Fault.Message})
	}
	if len(files) > 0 {
		put(&s.batch.Files, step, files)
	}
	if err == nil && len(files) > 0 && formats.ComparesHeaders(read) {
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
	compared := s.compare(step, listing)
	if renamed, err := s.followRenames(ctx, step, compared.strangers); err != nil {
		return nil, err
	} else if renamed {
		compared = s.compare(step, listing)
	}
	for _, a := range compared.returned {
		back := *s.Files[step][a]
		back.Gone = 0
		s.changeFile(step, a, &back)
	}
	unread, changed := s.sortOut(step, read, compared.strangers)
	if err := storage.FirstFault(read, unread); err != nil {
		fault := wire.FailureOf(err)
		return nil, wire.Fatalf(fault.GetReason(), "%s; %s", fault.GetMessage(), skipAdvice)
	}
	slices.SortStableFunc(unread, func(a, b storage.File) int { return cmp.Compare(a.Modified, b.Modified) })
	b := &backlog{read: read}
	if b.groups, err = formats.Groups(read, unread); err != nil {
		return nil, err
	}
	b.note(slices.Concat(slices.DeleteFunc(slices.Clone(b.groups), func(group []storage.File) bool { return isWhole(read, group) })...),
		"waits until its group has read.filesPerTask files")
	b.note(changed, "changed after it was read, and is not read again")
	b.note(compared.aliases, "is not read, since it links to another name that read.paths matches")
	b.note(listing.Temporary, "has a temporary name, and is not read until it is renamed")
	if s.Committed == 0 && len(listing.Files)+len(listing.Temporary) == 0 { // The path may be mistyped.
		b.ignored = append(b.ignored, fmt.Sprintf("no file matches %s yet", wire.Printable(strings.Join(read.GetPaths(), " or "))))
	}
	if delete(s.backlogs, step); read.GetMaxFilesPerBatch() > 0 && s.taking && !s.look.GetPatient() {
		b.batches, s.backlogs[step] = len(listing.Files)/listedPerBatch, b
	}
	return b, s.forgetGone(ctx, step, listing, compared.stillListed)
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

// comparison is how a listing differs from what has been read.
type comparison struct {
	// strangers are the files that have not been read, or not as they are now. They have their Identity.
	strangers []storage.File
	// aliases would be strangers, but are only second names.
	aliases []storage.File
	// returned were gone, and have come back as they were.
	returned []address
	// stillListed counts the names that have been read, and have not been gone since.
	stillListed int
}

func (s *search) compare(step string, listing storage.Arrivals) (c comparison) {
	read := s.Files[step]
	for _, f := range listing.Files {
		a := addressOf(f.Location)
		known := read[a]
		if known != nil && known.Gone == 0 {
			c.stillListed++
		}
		switch isKnown := known != nil && known.is(f); {
		case isKnown && known.Gone > 0:
			c.returned = append(c.returned, a)
		case isKnown:
		case listing.IsAlias(f.Location):
			c.aliases = append(c.aliases, f)
		default:
			f.Identity = listing.Identity(f.Location)
			c.strangers = append(c.strangers, f)
		}
	}
	return c
}

func (s *search) sortOut(step string, read *wire.Read, strangers []storage.File) (unread, changed []storage.File) {
	hasRows := read.GetFormat() == wire.Read_FORMAT_LINES || read.GetFormat() == wire.Read_FORMAT_CSV
	for _, f := range strangers {
		switch {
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

func isWhole(read *wire.Read, group []storage.File) bool {
	return read.GetGroupBy() == "" || len(group) >= int(read.GetFilesPerTask())
}

func (s *search) chooseOldest(ctx context.Context, step string, read *wire.Read, groups [][]storage.File) (chosen []storage.File, err error) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(group []storage.File) bool { return !isWhole(read, group) })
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
