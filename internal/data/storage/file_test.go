package storage

import "testing"

func TestMalformedEntryIsRefused(t *testing.T) {
	entry := Split{File{Size: 300, Version: "v"}.Whole()}.Encode()
	for length := range entry {
		if _, err := DecodeSplit(entry[:length]); err == nil {
			t.Errorf("accepted the first %d bytes of an entry", length)
		}
	}
}
