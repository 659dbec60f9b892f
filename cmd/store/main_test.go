package main

import "testing"

func TestParseBytes(t *testing.T) {
	for text, want := range map[string]int64{"123": 123, "500M": 500e6, "20Gi": 20 << 30, "1.5Ki": 1536, "2k": 2000, "1e3": 1000} {
		if got, err := parseBytes(text); got != want || err != nil {
			t.Errorf("parseBytes(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "Gi", "0", "-1Gi", "20GB", "20iG", "500m", "NaN", "1e30"} {
		if got, err := parseBytes(text); err == nil {
			t.Errorf("parseBytes(%q) = %d, want an error", text, got)
		}
	}
}
