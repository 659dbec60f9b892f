package readable

import (
	"flag"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestWhatTextAndOutputHaveInCommon(t *testing.T) {
	for name, c := range map[string]struct{ text, shown string }{
		"plain text":             {"a\tb\nc \\ \"d\"", "a\tb\nc \\ \"d\""},
		"scripts and emoji":      {"שלום 表 👩\u200d🔬 \ufffd", "שלום 表 👩\u200d🔬 \ufffd"},
		"colours":                {"\x1b[1;31mred\x1b[0m \x1b[38:2::1:2:3mtrue\x1b(B\x1b[m", "red true"},
		"moves and erasures":     {"a\x1b[2J\x1b[H\x1b[?25l\x1b7b", "ab"},
		"a title and a link":     {"\x1b]0;title\a\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\", "link"},
		"a title with no end":    {"\x1b]0;one\ntwo\a", `\x1b]0;one` + "\n" + `two\a`},
		"a title cut short":      {"\x1b]0;one\x1b[31mtwo", `\x1b]0;onetwo`},
		"a lone escape":          {"a\x1b\x1b[0mé\x1bé\x1b", `a\x1bé\x1bé\x1b`},
		"control characters":     {"\x00\a\x7f\u009b2J", `\x00\a\x7f\u009b2J`},
		"changes of direction":   {"a\u202egnp.exe\u2066\u200f\u061c", `a\u202egnp.exe\u2066\u200f\u061c`},
		"what takes no room":     {"\ufeffa\u200bb\u2028", `\ufeffa\u200bb\u2028`},
		"bytes that are no text": {"Jos\xe9 \x9b2J \xe2\x80", `Jos\xe9 \x9b2J \xe2\x80`},
		"Windows' line endings":  {"a\r\nb\r\n", "a\nb\n"},
		"a stray return":         {"no such file: \"a.txt\r\" in /data", `no such file: "a.txt\r" in /data`},
		"a return in a row":      {"12\r\t500", `12\r` + "\t500"},
	} {
		NewWithT(t).Expect([]string{Text(c.text), Output(c.text)}).To(HaveEach(c.shown), name)
	}
}

func TestOutputIsOverwrittenAsOnATerminal(t *testing.T) {
	for printed, shown := range map[string]string{
		"\r  0%|  | 0/2\r 50%|# | 1/2\r100%|##| 2/2":  "100%|##| 2/2",
		"Receiving 1 of 2\rReceiving 2 of 2\r\nnext":  "Receiving 2 of 2\nnext",
		"| working\r\x1b[K/ working\r         \rdone": `/ working\rdone`,
		"at 10%\b\b\b99%": "at 99%",
		"N\bNA\bA _\bx":   "NA x",
		"\b\bé\be\xff\b":  `e\xff`,
		"  ":              "  ",
	} {
		NewWithT(t).Expect(Output(printed)).To(Equal(shown))
	}
	NewWithT(t).Expect(Text("failed at 10%\r20%\b")).To(Equal(`failed at 10%\r20%\b`), "a name or a message must lose nothing")
}

func TestNothingHarmfulIsLeft(t *testing.T) {
	NewWithT(t).Expect(flag.Set("rapid.seed", "1")).To(Succeed())
	pieces := rapid.SampledFrom(strings.Split("\x1b,[,],P,\\,m,3,;,\a,\b,\r,\n,%,a, ,\xe2,\x80,\xae,\xc2,\x9b,\u202e,\u2067,ש", ","))
	rapid.Check(t, func(t *rapid.T) {
		g, text := NewWithT(t), strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		for _, shown := range []string{Text(text), Output(text)} {
			g.Expect(utf8.ValidString(shown)).To(BeTrue())
			g.Expect(strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) })).To(BeFalse())
			g.Expect(strings.Count(shown, "\n")).To(Equal(strings.Count(text, "\n")))
			g.Expect(Output(shown)).To(Equal(shown))
		}
	})
}
