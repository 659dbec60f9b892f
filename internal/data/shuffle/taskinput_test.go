package shuffle

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var goldenInput = wire.TaskInput{Name: "pvc://data/a\npvc://data/b (bytes 0 to 9)", Key: 0x0102030405060708, Signature: 0x1112131415161718}

func blockWithInput(t *testing.T) []byte {
	output := NewLines(Producer{Item: new("item"), Input: &goldenInput, Layouts: goldenLayouts, Budget: Budget{Memory: 1 << 30}})
	defer output.Close()
	var block bytes.Buffer
	_, err := io.WriteString(output, goldenText)
	check(t, errors.Join(err, output.WriteBlock(&block)))
	return block.Bytes()
}

func inputOf(raw []byte) (Summary, wire.TaskInput, error) {
	var block Block
	if err := block.Open(bytes.NewReader(raw), int64(len(raw))); err != nil {
		return Summary{}, wire.TaskInput{}, err
	}
	in, err := block.Input()
	return block.Summary, in, err
}

func TestTheInputChangesNothingElseInABlock(t *testing.T) {
	fresh, without := blockWithInput(t), linesBlock(t, goldenText, goldenLayouts...)
	if !bytes.Equal(golden(t, "input", fresh), fresh) {
		t.Error("a block with an input is written differently")
	}
	summary, in, err := inputOf(fresh)
	wantSummary, _, otherErr := inputOf(without)
	check(t, errors.Join(err, otherErr))
	if in != goldenInput || summary != wantSummary {
		t.Errorf("the block has the input %+v and the summary %+v", in, summary)
	}
	got, err := readLayouts(fresh, goldenLayouts[:5])
	want, otherErr := readLayouts(without, goldenLayouts[:5])
	check(t, errors.Join(err, otherErr))
	if !slices.Equal(got, want) {
		t.Errorf("its layouts hold %q, not %q", got, want)
	}
}

func TestEarlierBlocksHaveNoInput(t *testing.T) {
	for _, name := range []string{"lines", "notes", "files", "compressed"} {
		raw, err := os.ReadFile("testdata/" + name + ".v1.block")
		check(t, err)
		if _, in, err := inputOf(raw); err != nil || in != (wire.TaskInput{}) {
			t.Errorf("the block %q has the input %+v: %v", name, in, err)
		}
	}
}

func TestADamagedInputIsFound(t *testing.T) {
	sound, encoded := blockWithInput(t), goldenInput.AppendTo(nil)
	for i := range len(encoded) + 4 {
		changed := bytes.Clone(sound)
		changed[bytes.Index(sound, encoded)+i] ^= 2
		if _, in, err := inputOf(changed); !errors.Is(err, ErrDamaged) {
			t.Fatalf("damage at byte %d gave %+v, %v", i, in, err)
		}
	}
}
