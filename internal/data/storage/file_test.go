package storage

import (
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/location"
)

func TestMalformedEntryIsRefused(t *testing.T) {
	entry := Split{File{Size: 300, Version: "v"}.Whole()}.Encode()
	for length := range entry {
		if _, err := DecodeSplit(entry[:length]); err == nil {
			t.Errorf("accepted the first %d bytes of an entry", length)
		}
	}
}

// Running Jobs hold entries in this form, and cache keys hash it.
func TestAnEntryWithNoHashOrFaultKeepsItsForm(t *testing.T) {
	f := File{Location: location.Location{Scheme: location.Claim, Root: "r", Path: "p"}, Size: 300, Version: "v", Touched: 7}
	if got, want := string(Split{{File: f, Start: 2, End: 5}}.Encode()), "\x01\xac\x02\x02\x05\x01r\x01p\x01v"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
