package mapjob

import (
	"slices"
	"strings"
	"testing"
)

func TestAListAsPeopleSaveItGivesTheSameItems(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           "a b\né\n",
		"no last newline": "a b\né",
		"CRLF":            "a b\r\né\r\n",
		"blank lines":     "\na b\n\r\né\n \t\n",
		"joined marks":    "\ufeffa b\n\ufeffé\n",
		"UTF-16":          "\xff\xfea\x00 \x00b\x00\r\x00\n\x00\xe9\x00",
	} {
		if items, err := ReadItems(strings.NewReader(text), false); err != nil || !slices.Equal(items, []string{"a b", "é"}) {
			t.Errorf("%s gave %q, %v", name, items, err)
		}
	}
}

func TestItemsBetweenNULsKeepTheirLineEnds(t *testing.T) {
	if items, err := ReadItems(strings.NewReader("a\r\nb\x00c\r\x00"), true); err != nil || !slices.Equal(items, []string{"a\r\nb", "c\r"}) {
		t.Errorf("got %q, %v", items, err)
	}
}

func TestABadListIsRefusedWithItsCause(t *testing.T) {
	for want, text := range map[string]string{
		"line 2 of standard input is not UTF-8": "a\ncaf\xe9\n",
		"add -0":                                "a\x00b\x00",
		"carriage return":                       "a\rb\r",
		"100,000 lines":                         strings.Repeat("a\n", maxItems+1),
	} {
		if _, err := ReadItems(strings.NewReader(text), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error with %q", err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, "yes\n"), nil }

func TestAListWithNoEndIsRefused(t *testing.T) {
	if _, err := ReadItems(endless{}, false); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}
