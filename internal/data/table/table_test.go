package table

import (
	"bytes"
	"io"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestMarkerFindsEveryMarkAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		marks := []byte{'\n', byte(random.IntN(128)), byte(random.IntN(140))}
		text, density := make([]byte, []int{random.IntN(300), MaxMarkedBytes}[random.IntN(20)/19]), random.IntN(11)
		var want []uint16
		for i := range text {
			if text[i] = byte(random.IntN(256)); random.IntN(10) < density {
				text[i] = marks[random.IntN(len(marks))]
			}
			if slices.Contains(marks, text[i]) {
				want = append(want, uint16(i))
			}
		}
		if got := NewMarker(marks...).Find(text); !slices.Equal(got, want) {
			t.Fatalf("the marks %q in %q are at %v, not at %v", marks, text, want, got)
		}
	}
}

// kept holds the rows that are written to it, and gives them again.
type kept struct{ batches []*Batch }

func (k *kept) WriteBatch(b *Batch) error {
	copied := &Batch{Rows: b.Rows, Columns: make([]Column, len(b.Columns))}
	for i, column := range b.Columns {
		for _, field := range column.Text {
			copied.Columns[i].Text = append(copied.Columns[i].Text, bytes.Clone(field))
		}
	}
	k.batches = append(k.batches, copied)
	return nil
}

func (k *kept) Next() (b *Batch, err error) {
	if len(k.batches) == 0 {
		return nil, io.EOF
	}
	b, k.batches = k.batches[0], k.batches[1:]
	return b, nil
}

func TestLinesSurviveBatchesHoweverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for width := 1; width <= 3; width++ {
		var text []byte
		for field := range 3000 * width {
			text = append(text, strings.Repeat("x", random.IntN(5)*random.IntN(2)+40_000*(random.IntN(2000)/1999))...)
			text = append(text, "\t\n"[(field%width+1)/width])
		}
		rows := &kept{}
		parser := NewLineParser(rows, width)
		for rest := text; len(rest) > 0; {
			n, err := parser.Write(rest[:min(len(rest), 1+random.IntN(1<<random.IntN(17)))])
			if rest = rest[n:]; err != nil {
				t.Fatal(err)
			}
		}
		if err := iotest.TestReader(ToLines(rows), text); err != nil {
			t.Errorf("with %d fields: %.200s", width, err)
		}
	}
}

func TestNumbersAgreeWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	digits := func() (text string) {
		for range 1 + random.IntN(1+random.IntN(24)) {
			text += string("0199"[random.IntN(4)])
		}
		return text
	}
	number := func() (Number, *big.Rat) {
		text := []string{"", "-", "+"}[random.IntN(3)] + digits() + []string{"", "." + digits()}[random.IntN(2)] + []string{"", "e3", "E-20"}[random.IntN(3)]
		n, err := ParseNumber([]byte(text))
		if err != nil {
			t.Fatalf("%s %v", text, err)
		}
		exact, _ := new(big.Rat).SetString(text)
		return n, exact
	}
	for range 20_000 {
		a, exactA := number()
		b, exactB := number()
		sum := a.Add(b)
		if got, want := string(sum.Append(nil)), new(big.Rat).Add(exactA, exactB).FloatString(sum.Scale); got != want || a.Compare(b) != exactA.Cmp(exactB) {
			t.Fatalf("%s and %s add up to %s and compare as %d", exactA, exactB, got, a.Compare(b))
		}
		scale := random.IntN(25)
		rounded, _ := new(big.Rat).SetString(exactA.FloatString(scale))
		if scaled, exact := a.WithScale(scale); exact != (rounded.Cmp(exactA) == 0) || exact && string(scaled.Append(nil)) != exactA.FloatString(scale) {
			t.Fatalf("%s with the scale %d is %s", exactA, scale, scaled.Append(nil))
		}
	}
}
