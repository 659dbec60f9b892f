package shuffle

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// longKeys saves making the key of a megabyte of digits again for each number that it is compared with.
var longKeys = map[bool]map[string][]byte{false: {}, true: {}}

func numberKey(text string, descending bool) []byte {
	key, known := longKeys[descending][text]
	if !known {
		key = appendNumber(nil, []byte(text), descending)
	}
	if len(text) >= 1<<20 {
		longKeys[descending][text] = key
	}
	return key
}

// wantOrder checks the keys of two texts in both directions. Neither key may be a prefix of the other,
// or the next field would decide the order.
func wantOrder(t *testing.T, a, b string, ascending, descending int) {
	t.Helper()
	for reversed, want := range map[bool]int{false: ascending, true: descending} {
		keyA, keyB := numberKey(a, reversed), numberKey(b, reversed)
		if got := bytes.Compare(keyA, keyB); got != want || (want != 0 && bytes.HasPrefix(keyB, keyA)) {
			t.Fatalf("%.50q and %.50q, descending %t: got %d, want %d (keys %.50x and %.50x)", a, b, reversed, got, want, keyA, keyB)
		}
	}
}

func TestNumbersOfEverySizeAndSpellingAreInOrder(t *testing.T) {
	nines, zeros := strings.Repeat("9", 1<<20), strings.Repeat("0", 1<<20)
	// Each row is the spellings of one number.
	rising := [][]string{
		{"-inf", "-Infinity"},
		{"-1e" + nines},
		{"-1e400"},
		{"-1700000000000000003"},
		{"-1700000000000000001"},
		{"-1.5", "-15e-1", "-01.50"},
		{"-1e-400"},
		{"0", "-0", "+0.000", ".0", "0.", "-0e" + nines},
		{"1e-" + nines},
		{"1e-1000000000000000001", "0.01e-999999999999999999"},
		{"1e-1000000000000000000", "0.1e-999999999999999999", "10e-1000000000000000001"},
		{"1e-400"},
		{"0.1", ".1", "1E-1"},
		{"0.10000000000000000001"},
		{"1", "+1", "001", "1.", " 1 ", "1\r", "\t1.000", "1e" + zeros, "1" + zeros + "e-1048576"},
		{"9007199254740992"},
		{"9007199254740993"},
		{"1700000000000000001"},
		{"1700000000000000002", "1.700000000000000002e+18"},
		{"1e400"},
		{nines},
		{"1e999999999999999998", "0.01e1000000000000000000"},
		{"1e1000000000000000000", "10e999999999999999999"},
		{"1e" + nines, "0.1e1" + zeros},
		{"2e" + nines},
		{"inf", "+INF", "infinity"},
	}
	for i, row := range rising {
		for _, spelling := range row {
			wantOrder(t, row[0], spelling, 0, 0)
		}
		for _, greater := range rising[i+1:] {
			wantOrder(t, row[0], greater[0], -1, 1)
		}
	}
	for _, text := range []string{"", " ", "x", "NaN", ".", "-", "+-1", "e5", ".e5", "1e", "1e+", "1.2.3", "0x10", "1_000", "1 2", "1e1.5", "infinite", ".inf"} {
		wantOrder(t, "inf", text, -1, -1)
		wantOrder(t, "-inf", text, -1, -1)
		wantOrder(t, "n/a", text, 0, 0)
	}
}

func TestNumbersCompareAsFractionsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	digits := func(least int) (text string) {
		for range least + random.IntN(1+random.IntN(25)) {
			text += string("000199"[random.IntN(6)])
		}
		return text
	}
	draw := func() (string, *big.Rat) {
		text := []string{"", "-", "+"}[random.IntN(3)] + digits(1)
		if random.IntN(2) == 0 {
			text += "." + digits(0)
		}
		if random.IntN(2) == 0 {
			text += fmt.Sprint("e", random.IntN(160)-80)
		}
		exact, _ := new(big.Rat).SetString(text)
		return text, exact
	}
	for range 20_000 {
		a, exactA := draw()
		b, exactB := draw()
		wantOrder(t, a, b, exactA.Cmp(exactB), exactB.Cmp(exactA))
	}
	for exponent := -1100; exponent < 1100; exponent++ {
		other := exponent + random.IntN(3) - 1
		wantOrder(t, fmt.Sprint("1e", exponent), fmt.Sprint("1e", other), cmp.Compare(exponent, other), cmp.Compare(other, exponent))
	}
}

// BenchmarkSort takes a million records through both sides of a shuffle.
func BenchmarkSort(b *testing.B) {
	numeric := []*wire.SortField{{Field: 2, Numeric: true}}
	for _, c := range []struct {
		name  string
		how   *wire.Shuffle
		value func(*rand.Rand) string
	}{
		{"text", byFirstField, nil},
		{"hash", &wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}}, nil},
		{"hash-numbers", &wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}, SortBy: numeric}, nil},
		{"integers", &wire.Shuffle{By: wire.Shuffle_BY_RANGE, Separator: "\t", SortBy: numeric}, nil},
		{"fractions", &wire.Shuffle{By: wire.Shuffle_BY_RANGE, Separator: "\t", SortBy: numeric}, func(r *rand.Rand) string { return fmt.Sprint(r.NormFloat64()) }},
		{"nanoseconds", &wire.Shuffle{By: wire.Shuffle_BY_RANGE, Separator: "\t", SortBy: numeric}, func(r *rand.Rand) string { return fmt.Sprint(17e17 + r.Int64N(1e14)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 0))
			var text strings.Builder
			for range 1_000_000 {
				value := fmt.Sprint(random.IntN(1_000_000))
				if c.value != nil {
					value = c.value(random)
				}
				fmt.Fprintf(&text, "%x\t%s\n", random.Uint32(), value)
			}
			for b.Loop() {
				check(b, WriteLines(io.Discard, io.Discard, partOf(linesBlock(b, text.String(), c.how), 0, Span{}), c.how, Span{}, Budget{Memory: 1 << 30}))
			}
		})
	}
}
