package indexes

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestFewRangesAreReadable(t *testing.T) {
	for want, set := range map[v1alpha1.Indexes]*roaring.Bitmap{
		"": Below(0), "0": Below(1), "0-999999": Below(1_000_000), "1,3-5,65535-65536": roaring.BitmapOf(1, 3, 4, 5, 65535, 65536),
	} {
		if got := Format(set); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, next := roaring.New(), uint64(0)
		widest := rapid.SampledFrom([]uint64{2, 4, 1000}).Draw(t, "widest")
		for range rapid.IntRange(0, 200).Draw(t, "ranges") {
			first := next + rapid.Uint64Max(10*widest).Draw(t, "gap")
			next = first + rapid.Uint64Max(widest).Draw(t, "length")
			set.AddRange(first, next)
		}
		if parsed, err := Parse(Format(set)); err != nil || !parsed.Equals(set) {
			t.Fatalf("Parse(%q) = %v, %v", Format(set), parsed, err)
		}
		if read, err := Unmarshal(Marshal(set)); err != nil || !read.Equals(set) {
			t.Fatalf("Unmarshal = %v, %v", read, err)
		}
		if !bytes.Equal(Marshal(set), Marshal(roaring.BitmapOf(set.ToArray()...))) {
			t.Fatal("the bytes depend on how the set was built")
		}
	})
}

func TestAMillionScatteredIndexesStaySmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, density := range []float64{0.01, 0.06, 0.5, 0.97} {
		set := roaring.New()
		for index := range uint32(1_000_000) {
			if random.Float64() < density {
				set.Add(index)
			}
		}
		text := Format(set)
		if parsed, err := Parse(text); len(text) > 175_000 || err != nil || !parsed.Equals(set) {
			t.Errorf("a density of %v takes %d bytes, and parses with error %v", density, len(text), err)
		}
	}
}

func TestBadTextIsRefused(t *testing.T) {
	for _, text := range []v1alpha1.Indexes{"x", "-1", "3-1", "1-", "1-2-3", "4294967296", "roaring:", "roaring:!", "roaring:AAAAAAAA"} {
		if set, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v", text, set)
		}
	}
}

func TestDamagedBytesGiveAnErrorOrAUsableSet(t *testing.T) {
	set := roaring.BitmapOf(1, 5, 9, 70000)
	set.AddRange(140000, 140100)
	whole := Marshal(set)
	for i := range whole {
		if _, err := Unmarshal(whole[:i]); err == nil {
			t.Errorf("the first %d bytes were accepted", i)
		}
		for bit := range 8 {
			damaged := bytes.Clone(whole)
			damaged[i] ^= 1 << bit
			if read, err := Unmarshal(damaged); err == nil && uint64(len(read.ToArray())) != read.GetCardinality() {
				t.Errorf("bit %d of byte %d gives a broken set", bit, i)
			}
		}
	}
}
