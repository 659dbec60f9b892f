package blockio_test

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func aggregating(how *wire.Shuffle, key []uint32, field uint32) *wire.Shuffle {
	how.Key, how.Aggregate = key, []*wire.Aggregate{
		{}, {Field: field}, {Op: wire.Aggregate_OP_SUM, Field: field}, {Op: wire.Aggregate_OP_MIN, Field: field}, {Op: wire.Aggregate_OP_MAX, Field: field},
	}
	return how
}

// expected works out an aggregate with fractions, which share nothing with the code under test.
type expected struct {
	rows, values  int
	sum, min, max *big.Rat
}

func (e *expected) add(text string) {
	e.rows++
	n, isNumber := new(big.Rat).SetString(strings.TrimSpace(text))
	if !isNumber {
		return
	}
	if e.values++; e.values == 1 {
		e.sum, e.min, e.max = new(big.Rat), n, n
	}
	e.sum.Add(e.sum, n)
	e.min, e.max = slices.MinFunc([]*big.Rat{e.min, n}, (*big.Rat).Cmp), slices.MaxFunc([]*big.Rat{e.max, n}, (*big.Rat).Cmp)
}

func TestAggregateIsExactWhateverTheMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	numbers := []string{`\N`, "", "0", "-7", " 12 ", "0.1", "1.50", "1.5", "-2.25e-3", "3E2", "9223372036854775807", "-9223372036854775808", "999999999999999999", "1e30", ".5"}
	outputs, want := make([]string, 3), map[string]*expected{}
	for i := range outputs {
		var text strings.Builder
		for range 15_000 {
			first, second, value := fmt.Sprint(random.IntN(2000)), strings.Repeat("k\x00", random.IntN(4)*4), numbers[random.IntN(len(numbers))]
			fmt.Fprintf(&text, "%s\t%s\t%s\tignored\n", second, value, first)
			if want[first+"\t"+second] == nil {
				want[first+"\t"+second] = &expected{}
			}
			want[first+"\t"+second].add(value)
		}
		outputs[i] = text.String() + "\n"
	}
	r := newRig(t, 2)
	for _, how := range []*wire.Shuffle{by(wire.Shuffle_BY_HASH, 3), by(wire.Shuffle_BY_HASH, 0), by(wire.Shuffle_BY_RANGE, 3), by(wire.Shuffle_BY_SINGLE, 0)} {
		aggregating(how, []uint32{3, 1}, 2)
		r.memory = 64 << 20
		roomy := r.produce(t, how, outputs...)
		parts := r.shuffle(t, how, roomy)
		r.memory = 100 << 10
		tight := r.produce(t, how, outputs...)
		if tight.Digest() != roomy.Digest() || !slices.Equal(r.shuffle(t, how, tight), parts) {
			t.Fatalf("%s: the result depends on the memory", how.GetBy())
		}
		var keys []string
		for _, line := range lines(parts...) {
			fields := strings.Split(line, "\t")
			key := fields[0] + "\t" + fields[1]
			keys = append(keys, key)
			e := want[key]
			same := fields[2] == fmt.Sprint(e.rows) && fields[3] == fmt.Sprint(e.values)
			for i, n := range []*big.Rat{e.sum, e.min, e.max} {
				got, _ := new(big.Rat).SetString(fields[4+i])
				same = same && (n == nil && fields[4+i] == `\N` || n != nil && got != nil && got.Cmp(n) == 0)
			}
			if !same {
				t.Fatalf("%s: got %q, want %+v", how.GetBy(), line, e)
			}
		}
		if how.GetBy() == wire.Shuffle_BY_HASH {
			slices.Sort(keys)
		}
		if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), keys); diff != "" {
			t.Fatalf("%s: keys (-want +got):\n%s", how.GetBy(), diff)
		}
	}
}

func TestAggregateOfAllRecordsIsOneLine(t *testing.T) {
	r, how := newRig(t, 1), aggregating(by(wire.Shuffle_BY_SINGLE, 0), nil, 1)
	for want, outputs := range map[string][]string{
		"4\t3\t3.10\t0.1\t1.50\n": {"1.5\n0.1", "", "\\N\n1.50\n"}, "0\t0\t\\N\t\\N\t\\N\n": {""},
	} {
		if got := r.shuffle(t, how, r.produce(t, how, outputs...)); got[0] != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAggregateRefusesWhatIsNoNumber(t *testing.T) {
	r := newRig(t, 1)
	for record, mention := range map[string]string{
		"a\tn/a": `line 2, field 2: "n/a" is not a number`, "a\t1,200": "not a number", "a\tNaN": "not a number", "a\tinf": "not a number", "a\t-": "not a number",
		"a\t1.2.3": "not a number", "a\t1e1001": "1,000 digits", "a,1": `line 2, which starts with "a,1", has no field 2`,
	} {
		work := r.newWork()
		work.Layouts = []*wire.Shuffle{aggregating(by(wire.Shuffle_BY_HASH, 1), []uint32{1}, 2)}
		_, err := r.commit(r.task(work, 0), nil, "a\t1\n"+record+"\n")
		wantFailure(t, err, wire.Failure_CLASS_FATAL, mention)
	}
	how := by(wire.Shuffle_BY_HASH, 1)
	how.Key, how.Aggregate = []uint32{2}, []*wire.Aggregate{{}}
	work, err := r.plan(how, r.produce(t, how, "a,1\nb,2\n"))
	check(t, err)
	_, err = drain(r.task(work, 0).OpenFrom(t.Context()))
	wantFailure(t, err, wire.Failure_CLASS_FATAL, "has field 2")
}

func TestOnlyAHotKeyIsSplitAndEachOfItsTasksGetsAllThatItJoins(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	// One task has most of the hot key, as where the input is in order.
	outputs := make([]string, 3)
	for i, hotOfTen := range []int{9, 0, 2} {
		var text strings.Builder
		for n := range 50_000 {
			key := fmt.Sprint("k", random.IntN(3000))
			if random.IntN(10) < hotOfTen {
				key = "k1500"
			}
			fmt.Fprintf(&text, "%s\t%d-%d\t%s\n", key, i, n, strings.Repeat("x", random.IntN(100)))
		}
		outputs[i] = text.String()
	}
	var names strings.Builder
	for key := range 3000 {
		fmt.Fprintf(&names, "k%d\tfirst\nk%[1]d\tsecond\n", key)
	}
	r := newRig(t, 2)
	for _, how := range []*wire.Shuffle{by(wire.Shuffle_BY_HASH, 0), {By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}, Unsorted: true}, by(wire.Shuffle_BY_RANGE, 0)} {
		how.SplitHotKeys = true
		inputs := []*wire.Input{r.produce(t, how, outputs[0]), r.produce(t, how, outputs[1:]...), r.produce(t, how, names.String())}
		inputs[2].Role = wire.Input_ROLE_JOIN
		work := r.newWork()
		work.Parallelism = 8
		work, err := r.planWork(work, how, inputs...)
		check(t, err)
		tasksOf, all := map[string][]int{}, []string{}
		for task := range int(work.GetTasks()) {
			from, err := drain(r.task(work, task).OpenFrom(t.Context()))
			check(t, err)
			joined, err := drain(r.task(work, task).OpenJoin(t.Context(), inputs[2]))
			check(t, err)
			if len(from) > 2<<20 {
				t.Errorf("%s: task %d has %d bytes", how.GetBy(), task, len(from))
			}
			for _, line := range lines(from) {
				key, _, _ := strings.Cut(line, "\t")
				if all = append(all, line); slices.Contains(tasksOf[key], task) {
					continue
				}
				if tasksOf[key] = append(tasksOf[key], task); !strings.Contains(joined, key+"\tfirst\n"+key+"\tsecond\n") {
					t.Fatalf("%s: task %d lacks what %s joins", how.GetBy(), task, key)
				}
			}
		}
		for key, tasks := range tasksOf {
			if (len(tasks) > 1) != (key == "k1500") {
				t.Errorf("%s: %s went to the tasks %v", how.GetBy(), key, tasks)
			}
		}
		byKey := func(a, b string) int {
			return strings.Compare(a[:strings.IndexByte(a, '\t')], b[:strings.IndexByte(b, '\t')])
		}
		want := lines(outputs...)
		if slices.SortStableFunc(want, byKey); how.GetBy() == wire.Shuffle_BY_HASH {
			slices.SortStableFunc(all, byKey)
		}
		if !slices.Equal(all, want) {
			t.Errorf("%s: the tasks have %d records, or in another order than the %d of the input", how.GetBy(), len(all), len(want))
		}
	}
}
