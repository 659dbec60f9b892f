package blockio_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/storetest"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can choose another seed or more cases. Some parallel
	// tests only wait for a timeout, so more of them run at once than there are processors.
	if err := errors.Join(flag.Set("test.parallel", "8"), flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func fieldOf(how *wire.Shuffle, line string, number uint32) string {
	if fields := strings.Split(line, how.GetSeparator()); int(number) <= len(fields) {
		return fields[number-1]
	}
	return ""
}

func compareKeys(how *wire.Shuffle, a, b string) (order int) {
	for _, number := range how.GetKey() {
		order = cmp.Or(order, strings.Compare(fieldOf(how, a, number), fieldOf(how, b, number)))
	}
	return order
}

func compareField(how *wire.Shuffle, f *wire.SortField, a, b string) int {
	x, y, sign := fieldOf(how, a, f.GetField()), fieldOf(how, b, f.GetField()), 1
	if f.GetDescending() {
		sign = -1
	}
	if !f.GetNumeric() {
		return sign * strings.Compare(x, y)
	}
	// cmp.Compare puts NaN first, so comparing the negated numbers backwards puts it last.
	return cmp.Compare(-float64(sign)*number(y), -float64(sign)*number(x))
}

func compareSortBy(how *wire.Shuffle, a, b string) (order int) {
	for _, f := range how.GetSortBy() {
		order = cmp.Or(order, compareField(how, f, a, b))
	}
	return order
}

// compareRangeKeys compares each field of the key as sortBy says, if it names it.
func compareRangeKeys(how *wire.Shuffle, a, b string) (order int) {
	for _, number := range how.GetKey() {
		if i := slices.IndexFunc(how.GetSortBy(), func(f *wire.SortField) bool { return f.GetField() == number }); i >= 0 {
			order = cmp.Or(order, compareField(how, how.GetSortBy()[i], a, b))
		}
		order = cmp.Or(order, compareField(how, &wire.SortField{Field: number}, a, b))
	}
	return order
}

func number(text string) float64 {
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return n
	}
	return math.NaN()
}

// compare is the order of a reader's input.
func compare(how *wire.Shuffle, a, b string) int {
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		return cmp.Or(compareKeys(how, a, b), compareSortBy(how, a, b))
	case wire.Shuffle_BY_RANGE:
		return cmp.Or(compareRangeKeys(how, a, b), compareSortBy(how, a, b))
	default:
		return compareSortBy(how, a, b)
	}
}

func sorted(records []string, order func(a, b string) int) []string {
	return slices.SortedStableFunc(slices.Values(records), order)
}

// verify checks the readers' inputs against a simple model of the shuffle.
func verify(t failer, how *wire.Shuffle, outputs, parts []string) {
	t.Helper()
	want, got := lines(outputs...), lines(parts...)
	order := func(a, b string) int { return compare(how, a, b) }
	together := order
	if fixed := int(how.GetPartitions()); fixed > 0 && len(parts) != fixed {
		t.Fatalf("got %d tasks, want %d", len(parts), fixed)
	}
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		together = func(a, b string) int { return compareKeys(how, a, b) }
		if how.GetUnsorted() {
			order = together
		}
		for i, part := range parts {
			if !how.GetUnsorted() && !slices.IsSortedFunc(lines(part), order) {
				t.Fatalf("task %d is not sorted: %.500q", i, part)
			}
		}
		got = sorted(got, order)
	case wire.Shuffle_BY_RANGE:
		if len(how.GetKey()) > 0 {
			together = func(a, b string) int { return compareKeys(how, a, b) }
		}
	case wire.Shuffle_BY_ROUND_ROBIN, wire.Shuffle_BY_EACH:
		together = nil
		for i, part := range parts {
			if n := len(lines(part)); n < len(want)/len(parts) || n > (len(want)+len(parts)-1)/len(parts) {
				t.Fatalf("task %d of %d has %d of %d records", i, len(parts), n, len(want))
			}
		}
	}
	if want = sorted(want, order); !slices.Equal(want, got) {
		t.Fatalf("records (-want +got):\n%.3000s", gocmp.Diff(want, got))
	}
	if size := len(strings.Join(parts, "")); size != len(strings.Join(want, ""))+len(want) {
		t.Fatalf("the tasks got %d bytes, so some record lacks its newline", size)
	}
	if together != nil {
		distinct := func(records []string) int {
			return len(slices.CompactFunc(sorted(records, together), func(a, b string) bool { return together(a, b) == 0 }))
		}
		sum := 0
		for _, part := range parts {
			sum += distinct(lines(part))
		}
		if sum != distinct(want) {
			t.Fatalf("the tasks have %d keys between them, of %d: equal keys were parted", sum, distinct(want))
		}
	}
}

var fieldValues = []string{
	"", "a", "a\x00", "a\x01", "a\x02b", "ab", "b", "\xff\xfe", "é", "abcdefg", "abcdefgh", "abcdefg\x00", "a\r",
	"0", "-0", "1", "1.0", " 2", "10", "-3", "1e2", ".5", "-inf", "NaN", "1-1", ":",
	strings.Repeat("k", 100) + "1", strings.Repeat("k", 100) + "2", strings.Repeat("k", 300) + "1", strings.Repeat("k", 300) + "2",
}

func drawShuffle(t *rapid.T, kind wire.Shuffle_By) *wire.Shuffle {
	fields := rapid.Uint32Range(1, 4)
	how := &wire.Shuffle{By: kind, Separator: rapid.SampledFrom([]string{"\t", "::"}).Draw(t, "separator")}
	how.Key = rapid.SliceOfN(fields, 1, 2).Draw(t, "key")
	if kind != wire.Shuffle_BY_SINGLE && kind != wire.Shuffle_BY_EACH {
		how.Partitions = rapid.Uint32Range(0, 5).Draw(t, "partitions")
	}
	how.Unsorted = kind == wire.Shuffle_BY_HASH && rapid.IntRange(0, 3).Draw(t, "unsorted") == 3
	if !how.GetUnsorted() && kind != wire.Shuffle_BY_ROUND_ROBIN && kind != wire.Shuffle_BY_EACH {
		for range rapid.IntRange(0, 2).Draw(t, "sortBy") {
			how.SortBy = append(how.SortBy, &wire.SortField{
				Field: fields.Draw(t, "field"), Numeric: rapid.Bool().Draw(t, "numeric"), Descending: rapid.Bool().Draw(t, "descending"),
			})
		}
	}
	if kind == wire.Shuffle_BY_RANGE && len(how.GetSortBy()) > 0 && rapid.Bool().Draw(t, "keyless") {
		how.Key = nil
	}
	return how
}

func drawOutputs(t *rapid.T, separator string, most int) []string {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	var outputs []string
	for _, count := range rapid.SliceOfN(rapid.IntRange(0, most), 0, 4).Draw(t, "records") {
		var text strings.Builder
		for record := range count {
			fields := make([]string, random.IntN(5))
			for i := range fields {
				fields[i] = fieldValues[random.IntN(len(fieldValues))]
			}
			if record == count/2 {
				fields = []string{"1", "2", "3", "4"} // Some record must have each field.
			}
			text.WriteString(strings.Join(fields, separator) + "\n")
		}
		outputs = append(outputs, strings.TrimSuffix(text.String(), strings.Repeat("\n", random.IntN(2))))
	}
	return outputs
}

func digestOf(input *wire.Input) (sum uint64) {
	for _, holding := range input.GetHoldings() {
		sum += holding.GetDigest()
	}
	return sum
}

func TestEveryShuffleMatchesTheOracleWhateverTheMemoryAndPlacement(t *testing.T) {
	t.Parallel()
	for kind, most := range map[wire.Shuffle_By]int{
		wire.Shuffle_BY_HASH: 150, wire.Shuffle_BY_RANGE: 150, wire.Shuffle_BY_SINGLE: 150,
		wire.Shuffle_BY_ROUND_ROBIN: 150, wire.Shuffle_BY_EACH: 3,
	} {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 3)
			rapid.Check(t, func(t *rapid.T) {
				how := drawShuffle(t, kind)
				outputs := drawOutputs(t, how.GetSeparator(), most)
				cut := rapid.IntRange(0, len(outputs)).Draw(t, "union")
				run := func(memory int64, stores int) ([]string, uint64) {
					r.memory, r.place = memory, func(index int) int { return index * 2 % stores }
					first, second := r.produce(t, how, outputs[:cut]...), r.produce(t, how, outputs[cut:]...)
					return r.shuffle(t, how, first, second), digestOf(first) + digestOf(second)
				}
				parts, digest := run(1<<30, 1)
				verify(t, how, outputs, parts)
				if again, againDigest := run(rapid.Int64Range(0, 5000).Draw(t, "memory"), 3); !slices.Equal(parts, again) || digest != againDigest {
					t.Fatalf("little memory and three stores changed the result:\n%s", gocmp.Diff(parts, again))
				}
			})
		})
	}
}

// randomLines returns 100-byte lines with random 10-byte keys.
func randomLines(seed uint64, count int) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, 100*count)
	for line := range slices.Chunk(text, 100) {
		var bits uint64
		for i := range line {
			if i%10 == 0 {
				bits = random.Uint64()
			}
			line[i], bits = '0'+byte(bits&63), bits>>6
		}
		line[10], line[99] = '\t', '\n'
	}
	return string(text)
}

func TestLargeInputSpillsAndIsDividedEvenly(t *testing.T) {
	t.Parallel()
	long := "5\t" + strings.Repeat("long", 40_000) + "\n"
	outputs := []string{randomLines(1, 30_000), long + randomLines(2, 20_000), randomLines(3, 20)}
	want := lines(outputs...)
	slices.Sort(want)
	for _, kind := range []wire.Shuffle_By{wire.Shuffle_BY_HASH, wire.Shuffle_BY_RANGE, wire.Shuffle_BY_ROUND_ROBIN} {
		t.Run(kind.String(), func(t *testing.T) {
			r, how := newRig(t, 2), by(kind, 0)
			r.memory = 200 << 10
			parts := r.shuffle(t, how, r.produce(t, how, outputs...))
			if len(parts) != 4 {
				t.Fatalf("5 MB at a parallelism of 4 made %d tasks", len(parts))
			}
			for i, part := range parts {
				if len(part) < 1_100_000 || len(part) > 1_450_000 {
					t.Errorf("task %d got %d bytes, want about a quarter", i, len(part))
				}
				if kind == wire.Shuffle_BY_HASH && !slices.IsSorted(lines(part)) {
					t.Errorf("task %d is not sorted", i)
				}
			}
			got := lines(parts...)
			if kind != wire.Shuffle_BY_RANGE {
				slices.Sort(got)
			}
			if !slices.Equal(got, want) {
				t.Error("the tasks did not get the records, in order")
			}
			if left, err := os.ReadDir(r.scratch); err != nil || len(left) > 0 {
				t.Errorf("left in scratch: %v, %v", left, err)
			}
		})
	}
}

func TestTaskCounts(t *testing.T) {
	r := newRig(t, 2)
	for name, c := range map[string]struct {
		how     *wire.Shuffle
		outputs []string
		want    []string
	}{
		"keys 1 to 9 in 3 ranges":   {by(wire.Shuffle_BY_RANGE, 3), []string{"9\n1\n5\n4\n", "3\n8\n2\n7\n6"}, []string{"1\n2\n3\n", "4\n5\n6\n", "7\n8\n9\n"}},
		"fewer keys than ranges":    {by(wire.Shuffle_BY_RANGE, 3), []string{"b\na\nb\n"}, []string{"a\n", "b\nb\n", ""}},
		"a handful is spread":       {by(wire.Shuffle_BY_ROUND_ROBIN, 0), []string{"a\nb\nc\nd\ne\n"}, []string{"a\nb\n", "c\n", "d\n", "e\n"}},
		"no task without a record":  {by(wire.Shuffle_BY_ROUND_ROBIN, 0), []string{"a", "", "b"}, []string{"a\n", "b\n"}},
		"small input is one task":   {by(wire.Shuffle_BY_HASH, 0), []string{"b\n", "a\n"}, []string{"a\nb\n"}},
		"an empty line is an item":  {by(wire.Shuffle_BY_EACH, 0), []string{"a\n\n", "b"}, []string{"a\n", "\n", "b\n"}},
		"empty Hash keeps one task": {by(wire.Shuffle_BY_HASH, 0), []string{"", ""}, []string{""}},
		"empty Range keeps one":     {by(wire.Shuffle_BY_RANGE, 0), nil, []string{""}},
		"empty RoundRobin too":      {by(wire.Shuffle_BY_ROUND_ROBIN, 0), nil, []string{""}},
		"empty Single runs":         {by(wire.Shuffle_BY_SINGLE, 0), nil, []string{""}},
		"fixed partitions run":      {by(wire.Shuffle_BY_RANGE, 2), []string{""}, []string{"", ""}},
		"empty Each has none":       {by(wire.Shuffle_BY_EACH, 0), []string{""}, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := gocmp.Diff(c.want, r.shuffle(t, c.how, r.produce(t, c.how, c.outputs...))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestJoinIsSizedAndDividedWithFrom(t *testing.T) {
	r, how := newRig(t, 2), by(wire.Shuffle_BY_HASH, 0)
	large := randomLines(1, 50_000)
	from, join := r.produce(t, how, large[:5000]), r.produce(t, how, large)
	join.Role = wire.Input_ROLE_JOIN
	work, err := r.plan(how, from, join)
	check(t, err)
	if work.GetTasks() != 4 {
		t.Fatalf("a small input joined with 5 MB made %d tasks, want 4", work.GetTasks())
	}
	matched := 0
	for i := range 4 {
		left, err := drain(r.task(work, i).OpenFrom(t.Context()))
		check(t, err)
		right, err := drain(r.task(work, i).OpenJoin(t.Context(), join))
		check(t, err)
		partners := lines(right)
		for _, line := range lines(left) {
			if _, found := slices.BinarySearch(partners, line); found {
				matched++
			}
		}
	}
	if matched != 50 {
		t.Errorf("%d of 50 records met their partner", matched)
	}
}

func TestOneBlockServesEveryLayout(t *testing.T) {
	r := newRig(t, 1)
	work := r.newWork()
	work.Layouts = []*wire.Shuffle{by(wire.Shuffle_BY_HASH, 1), {}, by(wire.Shuffle_BY_SINGLE, 0, &wire.SortField{Field: 1, Descending: true})}
	const output = "b\nc\n\xff\x00\na"
	block, err := r.commit(r.task(work, 0), new("the item"), output)
	check(t, err)
	if block.GetBytes() != int64(len(output)) || block.GetRecords() != 4 {
		t.Errorf("the block is described as %v", block)
	}
	holding := storetest.Holding(r.stores[0].Store, block)
	input := func(layout uint32) *wire.Input {
		return &wire.Input{Dataset: work.GetOutput(), Layout: layout, Tasks: 1, Holdings: []*wire.Holding{holding}}
	}

	child := r.task(&wire.Work{Inputs: []*wire.Input{input(1)}}, 0)
	child.Task.Parent = &wire.Parent{Holding: holding}
	in, err := child.OpenFrom(t.Context())
	oneToOne, err := drain(in, err)
	check(t, err)
	if in.Item == nil || *in.Item != "the item" || in.Size != int64(len(output)) {
		t.Errorf("the child has the item %v and the size %d", in.Item, in.Size)
	}
	whole, err := r.whole(input(1))
	check(t, err)
	got := []string{oneToOne, whole, r.shuffle(t, work.GetLayouts()[0], input(0))[0], r.shuffle(t, work.GetLayouts()[2], input(2))[0]}
	if diff := gocmp.Diff([]string{output, output + "\n", "a\nb\nc\n\xff\x00\n", "\xff\x00\nc\nb\na\n"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEmptyItemIsNotTheLackOfOne(t *testing.T) {
	r := newRig(t, 1)
	digests := map[uint64]bool{}
	for _, item := range []*string{nil, new("")} {
		input := r.produceWith(t, &wire.Shuffle{}, 1, func(task *blockio.Task) (*wire.Block, error) { return r.commit(task, item, "") })
		child := r.task(&wire.Work{Inputs: []*wire.Input{input}}, 0)
		child.Task.Parent = &wire.Parent{Holding: input.GetHoldings()[0]}
		in, err := child.OpenFrom(t.Context())
		check(t, err)
		in.Close()
		if diff := gocmp.Diff(item, in.Item); diff != "" {
			t.Errorf("item (-want +got):\n%s", diff)
		}
		digests[digestOf(input)] = true
	}
	if len(digests) != 2 {
		t.Error("the digest does not depend on the item")
	}
}

func TestBytesAreCountedByWhereTheyCameFrom(t *testing.T) {
	r := newRig(t, 2)
	task := r.task(nil, 0)
	_, err := drain(task.OpenWhole(t.Context(), r.produce(t, &wire.Shuffle{}, "near\n", "far away\n")))
	check(t, err)
	if local, remote := task.LocalBytes.Load(), task.RemoteBytes.Load(); local != 5 || remote != 9 {
		t.Errorf("got %d local and %d remote bytes, want 5 and 9", local, remote)
	}
}

func TestEachTaskGetsItsOwnSurveyEntry(t *testing.T) {
	r := newRig(t, 1)
	work, entries := r.newWork(), make([][]byte, 5000)
	for i := 1; i < len(entries); i++ {
		entries[i] = fmt.Appendf(nil, "entry\n%d", i)
	}
	entries[100] = bytes.Repeat([]byte("too large for a page"), 20_000)
	block, err := r.task(work, 0).PutSurvey(t.Context(), entries)
	check(t, err)
	if block.GetRecords() != 5000 {
		t.Errorf("the survey has %d records", block.GetRecords())
	}
	work.Survey = &wire.Input{Dataset: work.GetOutput(), Holdings: []*wire.Holding{storetest.Holding(r.stores[0].Store, block)}}
	var inOrder []int
	for i := range 300 {
		inOrder = append(inOrder, i)
	}
	for _, i := range append(inOrder, 255, 4990, 4998, 4999) {
		if entry, err := r.task(work, i).SurveyEntry(t.Context()); err != nil || string(entry) != string(entries[i]) {
			t.Errorf("entry %d is %q, %v", i, entry, err)
		}
	}
	if entry, err := r.task(work, 5000).SurveyEntry(t.Context()); err == nil {
		t.Errorf("there is an entry past the end: %q", entry)
	}

	elsewhere := newRig(t, 1)
	entries[4999] = []byte("listed again")
	block, err = elsewhere.task(work, 0).PutSurvey(t.Context(), entries)
	check(t, err)
	work.Survey.Holdings = []*wire.Holding{storetest.Holding(elsewhere.stores[0].Store, block)}
	task := elsewhere.task(work, 4999)
	task.EntryCache = &r.entries
	if entry, err := task.SurveyEntry(t.Context()); err != nil || string(entry) != "listed again" {
		t.Errorf("the entry of a survey that was made again is %q, %v", entry, err)
	}
}

func TestEachRefusesTooManyRecords(t *testing.T) {
	r, how := newRig(t, 1), by(wire.Shuffle_BY_EACH, 0)
	_, err := r.plan(how, r.produce(t, how, strings.Repeat("\n", wire.MaxTasks), "one more"))
	wantFailure(t, err, wire.Failure_CLASS_FATAL, "more than 1000000 tasks")
}
