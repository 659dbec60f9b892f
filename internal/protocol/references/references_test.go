package references

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEscapeDoublesOnlyTheDollarsThatNeedIt(t *testing.T) {
	for text, want := range map[string]string{
		"{ print $1 }": "{ print $1 }", "${HOME} $HOME": "${HOME} $HOME",
		"$(date)": "$$(date)", "echo $$ $1": "echo $$$$ $1", "^a$": "^a$$", "a$\nb": "a$\nb",
	} {
		NewWithT(t).Expect(Escape(text)).To(Equal(want))
	}
}

func TestExpandUndoesEscapeForEveryShortText(t *testing.T) {
	onlyA := func(name string) (string, bool) { return "value", name == "A" }
	var check func(text string)
	check = func(text string) {
		for follows, expanded := range map[string]string{"": "", "$(A)": "value", "(A)": "(A)", "A)": "A)"} {
			if got := Expand(Escape(text)+follows, onlyA); got != text+expanded {
				t.Fatalf("%q, escaped as %q and followed by %q, expands to %q", text, Escape(text), follows, got)
			}
		}
		if len(text) < 6 {
			for _, next := range []string{"$", "(", ")", "A", "\n", "\xff"} {
				check(text + next)
			}
		}
	}
	check("")
}
