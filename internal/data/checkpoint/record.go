package checkpoint

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// version is that of the format. Users keep checkpoints, so every later release must read this one.
const version = 1

// record is one entry of the log. It has a snapshot, or changes that apply in the order of its fields.
type record struct {
	Version int `json:"version"`
	// ID is random, and After is that of the record before.
	ID    string `json:"id"`
	After string `json:"after,omitempty"`
	// Base numbers the last snapshot up to this record.
	Base int64 `json:"base"`

	Snapshot *state `json:"snapshot,omitempty"`
	// Owner takes the checkpoint over.
	Owner *owner `json:"owner,omitempty"`
	// Confirmed says that the last commit is published.
	Confirmed bool `json:"confirmed,omitempty"`
	// Dropped says that nothing is left of the unfinished batch.
	Dropped bool `json:"dropped,omitempty"`
	// Renamed gives, by the new name of a source, its old one.
	Renamed map[string]string `json:"renamed,omitempty"`
	// Files replaces what is known of some files, by source and address. A null forgets the file.
	Files map[string]map[address]*readFile `json:"files,omitempty"`
	// Topics replaces the positions of some sources.
	Topics map[string]position `json:"topics,omitempty"`
	Batch  *Batch              `json:"batch,omitempty"`
	Commit *commitment         `json:"commit,omitempty"`
}

type owner struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// Batch is the input of one batch.
type Batch struct {
	Number int64  `json:"number"`
	Time   string `json:"time"`
	// Files and Topics are by source.
	Files  map[string][]newFile    `json:"files,omitempty"`
	Topics map[string]kafka.Extent `json:"topics,omitempty"`
	// Headers are what the files must begin with, for the sources that skip a header.
	Headers map[string]Header `json:"headers,omitempty"`
	// States are what each `previous` reads, by the step that it names.
	States map[string]Kept `json:"states,omitempty"`
	// Skipped is what the batch gives up, for its _FAILED.
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Header is that of a source's files. It holds until the Stream's job is edited, and so has another revision.
type Header struct {
	*formats.Header
	Revision string `json:"revision"`
}

// Skipped is input that could not be read.
type Skipped struct {
	Step    string `json:"step"`
	Input   string `json:"input"`
	Message string `json:"message"`
}

// Kept is a step's lines, as a batch has left them in the checkpoint.
type Kept struct {
	// Folder is below the checkpoint's own. Sizes has its files.
	Folder string           `json:"folder"`
	Sizes  map[string]int64 `json:"sizes"`
}

type commitment struct {
	Job     string          `json:"job"`
	Outputs []output        `json:"outputs,omitempty"`
	States  map[string]Kept `json:"states,omitempty"`
	// Gaps are the files whose tasks failed for good, by source.
	Gaps map[string][]address `json:"gaps,omitempty"`
}

// output is a sealed staging area, and where it is to be published.
type output struct {
	Path        string `json:"path"`
	Overwrite   bool   `json:"overwrite,omitempty"`
	AppendStamp string `json:"appendStamp,omitempty"`
	Staging     string `json:"staging"`
	Inputs      uint64 `json:"inputs,string"`
	// PartitionBy limits what Overwrite replaces.
	PartitionBy []string `json:"partitionBy,omitempty"`
}

// newFile is a file as it was listed.
type newFile struct {
	Address  address `json:"address"`
	Size     int64   `json:"size"`
	Version  string  `json:"version"`
	Identity string  `json:"identity,omitempty"`
	// Fault says why the file cannot be opened.
	Fault string `json:"fault,omitempty"`
}

// readFile is a file that a batch has read.
type readFile struct {
	Size    int64  `json:"size"`
	Version string `json:"version"`
	// Identity is that of [storage.File].
	Identity string `json:"identity,omitempty"`
	// Gap is true if its task failed for good, so that it is read again when it changes.
	Gap bool `json:"gap,omitempty"`
	// Gone numbers the record at which the file was found to be gone. It is remembered for a while longer, in case it
	// was only moved away, or its volume was not there.
	Gone int64 `json:"gone,omitempty"`
}

// position is how far a topic has been read.
type position struct {
	ID string `json:"id,omitempty"`
	// Next is the first offset that is unread, by partition.
	Next map[int32]int64 `json:"next"`
}

// address is a file's path. One that is not UTF-8, which JSON cannot hold, is in Go's quotes.
type address string

func addressOf(l location.Location) address {
	text := l.String()
	if !utf8.ValidString(text) {
		text = strconv.Quote(text)
	}
	return address(text)
}

// location undoes addressOf. It must not clean the path, since a bucket's keys may hold anything.
func (a address) location() location.Location {
	text := string(a)
	if unquoted, err := strconv.Unquote(text); err == nil {
		text = unquoted
	}
	if path, isAbsolute := strings.CutPrefix(text, "/"); isAbsolute {
		return location.Location{Path: path}
	}
	scheme, rest, _ := strings.Cut(text, "://")
	root, path, _ := strings.Cut(rest, "/")
	l, _ := location.Parse(scheme + "://" + root) // It was parsed before it was recorded.
	l.Path = path
	return l
}

// topicSource names a source that reads Kafka. A step that is given another topic, and then its old one, goes on where it was.
func topicSource(step, topic string) string { return step + "/" + topic }

// FilesOf returns the files that a step reads in this batch, in order of address.
func (b *Batch) FilesOf(step string) (files []storage.File) {
	for _, recorded := range b.Files[step] {
		f := storage.File{Location: recorded.Address.location(), Size: recorded.Size, Version: recorded.Version}
		if recorded.Fault != "" {
			f.Fault = storage.Fault{Reason: wire.ReasonBadInput, Message: recorded.Fault}
		}
		files = append(files, f)
	}
	return files
}

// OffsetsOf returns the offsets that a step reads in this batch.
func (b *Batch) OffsetsOf(step, topic string) kafka.Extent { return b.Topics[topicSource(step, topic)] }

// ReadBatch returns the input that a Look has recorded for a Job.
func ReadBatch(ctx context.Context, log Log, job *wire.Batch) (*Batch, error) {
	r, err := readRecord(ctx, job.GetCheckpoint(), log, job.GetRecord())
	if storage.IsAbsent(err) || (err == nil && (r.Batch == nil || r.Batch.Number != job.GetNumber())) {
		return nil, wire.Fatalf(wire.ReasonBadCheckpoint, "the checkpoint %s does not have the record of batch %d; all the Stream's pods must see the same folder there",
			job.GetCheckpoint(), job.GetNumber())
	} else if err != nil {
		return nil, err
	}
	return r.Batch, nil
}

func readRecord(ctx context.Context, path string, log Log, number int64) (*record, error) {
	contents, err := log.Read(ctx, number)
	if err != nil {
		return nil, err
	}
	return decode(path, number, contents[0])
}

func decode(path string, number int64, content []byte) (*record, error) {
	r := &record{}
	switch err := json.Unmarshal(content, r); {
	case r.Version > version:
		return nil, wire.Fatalf(wire.ReasonBadCheckpoint, "the checkpoint %s has format %d, and this release of Millrace reads format %d; upgrade it", path, r.Version, version)
	case err != nil || r.Version < 1 || r.Base < 1 || r.Base > number:
		return nil, wire.Fatalf(wire.ReasonBadCheckpoint, "the checkpoint %s is damaged: record %d cannot be read; restore it from a copy", path, number)
	}
	return r, nil
}
