package formats

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Header is a header as a checkpoint keeps it, so that files are compared with those of earlier batches. It need not be UTF-8.
type Header struct {
	Text      []byte   `json:"text"`
	Columns   [][]byte `json:"columns,omitempty"`
	Separator string   `json:"separator,omitempty"`
}

// CommonHeader returns the header that most of some files have, or nil if none has one.
func CommonHeader(ctx context.Context, s *storage.Storage, read *wire.Read, files []storage.File) (*Header, error) {
	lenient := proto.CloneOf(read)
	lenient.AllowsGaps = true // A bad file is to fail its batch, which can say more than a Look.
	survey := newSurvey(s, lenient, files)
	if !ComparesHeaders(read) {
		return nil, nil
	}
	headers, err := survey.readHeaders(ctx)
	if err != nil {
		return nil, err
	}
	model := commonest(headers)
	if model < 0 {
		return nil, nil
	}
	stored := &Header{Text: []byte(headers[model].text), Separator: headers[model].separator}
	for _, name := range headers[model].columns {
		stored.Columns = append(stored.Columns, []byte(name))
	}
	return stored, nil
}

func (h *Header) parsed() *header {
	if h == nil {
		return nil
	}
	parsed := &header{text: string(h.Text), separator: h.Separator}
	for _, name := range h.Columns {
		parsed.columns = append(parsed.columns, string(name))
	}
	return parsed
}
