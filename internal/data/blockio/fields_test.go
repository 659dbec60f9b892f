package blockio_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func numeric(field uint32) *wire.SortField { return &wire.SortField{Field: field, Numeric: true} }

func keyed(how *wire.Shuffle, key ...uint32) *wire.Shuffle {
	how.Key = key
	return how
}

func separated(how *wire.Shuffle, separator string) *wire.Shuffle {
	how.Separator = separator
	return how
}

func joined(input *wire.Input) *wire.Input {
	input.Role = wire.Input_ROLE_JOIN
	return input
}

func wantSame(t *testing.T, got, want []string) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.2000s", diff)
	}
}

// wantRefusal checks that the first task of a shuffle cannot open its `from`.
func (r *rig) wantRefusal(t *testing.T, how *wire.Shuffle, inputs []*wire.Input, phrases ...string) {
	t.Helper()
	work, err := r.plan(how, inputs...)
	check(t, err)
	_, err = drain(r.task(work, 0).OpenFrom(t.Context()))
	for _, phrase := range phrases {
		if failure := asFailure(t, err, wire.Failure_CLASS_FATAL, phrase); failure.GetReason() != wire.ReasonBadInput {
			t.Errorf("the reason is %s", failure.GetReason())
		}
	}
}

func TestAFieldThatNoRecordHasFailsTheShuffle(t *testing.T) {
	const counts = "     10 b\n      9 a\n"
	single := func(sortBy *wire.SortField) *wire.Shuffle { return by(wire.Shuffle_BY_SINGLE, 0, sortBy) }
	commas := []string{"", "\n", "\nb,2\n", "a,1\n"}
	r := newRig(t, 2)
	for name, c := range map[string]struct {
		how              *wire.Shuffle
		outputs, phrases []string
	}{
		"Single":           {single(numeric(2)), commas, []string{"a number in field 2", `task 2 gave "b,2"`, `a tab ("\t")`, "shuffle.separator", "shuffle.sortBy"}},
		"text":             {single(&wire.SortField{Field: 2}), commas, []string{"has field 2", "shuffle.sortBy"}},
		"sized Hash":       {keyed(by(wire.Shuffle_BY_HASH, 0), 2), commas, []string{"has field 2", "shuffle.key"}},
		"fixed Hash":       {keyed(by(wire.Shuffle_BY_HASH, 50), 1, 2), commas, []string{"has field 2"}},
		"unsorted Hash":    {&wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: ";", Key: []uint32{2}, Unsorted: true}, commas, []string{`separator is ";"`}},
		"within a key":     {by(wire.Shuffle_BY_HASH, 2, numeric(2)), commas, []string{"a number in field 2"}},
		"Range key":        {keyed(by(wire.Shuffle_BY_RANGE, 0), 2), commas, []string{"has field 2"}},
		"Range sortBy":     {keyed(by(wire.Shuffle_BY_RANGE, 3, numeric(2))), commas, []string{"a number in field 2"}},
		"one too far":      {separated(single(&wire.SortField{Field: 3}), ","), commas, []string{"has field 3"}},
		"never a number":   {separated(single(numeric(1)), ","), commas, []string{"a number in field 1"}},
		"uniq -c":          {single(numeric(1)), []string{counts}, []string{`"     10 b"`, "awk"}},
		"uniq -c, blank":   {separated(single(numeric(1)), " "), []string{counts}, []string{`separator is " "`, "awk"}},
		"uniq -c, as text": {separated(single(&wire.SortField{Field: 1}), " "), []string{counts}, []string{"has field 1", "awk"}},
		"uniq -c, by word": {separated(keyed(by(wire.Shuffle_BY_HASH, 0), 2), " "), []string{counts}, []string{"has field 2", "awk"}},
		"uniq -c, wide":    {separated(single(numeric(1)), " "), []string{"1234567 c\n" + counts}, []string{"field 1 empty", `"     10 b"`, "awk"}},
		"thousands":        {single(numeric(2)), []string{"a\t950\n", "b\t7\nc\t1,200.50\n"}, []string{"comma", `task 1 gave "c\t1,200.50"`}},
		"decimal comma":    {by(wire.Shuffle_BY_HASH, 0, numeric(2)), []string{"a\t9\nb\t-1,5\r\n"}, []string{"comma"}},
		"currency":         {single(numeric(1)), []string{"0\n$30\n"}, []string{`"$30"`, "1234.5"}},
		"du -h":            {single(numeric(1)), []string{"900\ta\n1.5M\tb\n"}, []string{"a unit"}},
		"groups of three":  {single(numeric(1)), []string{"900\n1 200\n"}, []string{`"1 200"`}},
		"percent":          {single(numeric(1)), []string{"0\n12.5%\n"}, []string{`"12.5%"`}},
		"in quotes":        {separated(single(numeric(2)), ","), []string{"a,4\nb,\"30\"\n"}, []string{"other marks"}},
		"dates":            {single(numeric(2)), []string{"a\t2024-03-01\n"}, []string{`that field is "2024-03-01"`, "leave out numeric"}},
		"long and binary":  {single(numeric(2)), []string{"\xff\x1b" + strings.Repeat("x", 1<<20)}, []string{`"\xff\x1bxx`, `x"..., and`}},
	} {
		t.Run(name, func(t *testing.T) {
			input := r.produce(t, c.how, c.outputs...)
			r.wantRefusal(t, c.how, []*wire.Input{input}, append(c.phrases, fmt.Sprintf("step %q", input.GetStep()))...)
		})
	}
}

func TestSomeRecordsMayLackAField(t *testing.T) {
	r := newRig(t, 2)
	for name, c := range map[string]struct {
		how     *wire.Shuffle
		outputs []string
		want    string
	}{
		"a header in a task of its own": {by(wire.Shuffle_BY_SINGLE, 0, numeric(2)), []string{"title\n", "b\t2\na\t1\n", "\n"}, "a\t1\nb\t2\ntitle\n\n"},
		"each field in another task":    {by(wire.Shuffle_BY_SINGLE, 0, numeric(1), numeric(2)), []string{"x\t1\n", "1\tx\n", "x\n"}, "1\tx\nx\t1\nx\n"},
		"in a task with none of them":   {keyed(by(wire.Shuffle_BY_HASH, 5), 2), []string{"a\n", "b\tk\n"}, ""},
		"no records":                    {keyed(by(wire.Shuffle_BY_HASH, 1, numeric(3)), 2), []string{"", ""}, ""},
		"only blank lines":              {by(wire.Shuffle_BY_SINGLE, 0, numeric(2)), []string{"\n", "\r\n"}, "\n\r\n"},
		"whole lines are keys":          {by(wire.Shuffle_BY_HASH, 0), []string{"b,2\n a\n"}, " a\nb,2\n"},
		"a field that is always empty":  {keyed(by(wire.Shuffle_BY_HASH, 0), 2, 1), []string{"b\t\na\t\n"}, "a\t\nb\t\n"},
		"blanks and CR around numbers":  {by(wire.Shuffle_BY_SINGLE, 0, numeric(2)), []string{"a\t 10\r\nb\t9 \r\n"}, "b\t9 \r\na\t 10\r\n"},
		"commas in other places":        {by(wire.Shuffle_BY_SINGLE, 0, numeric(2)), []string{"1,000\tno, none\n2,000\t1\n"}, "2,000\t1\n1,000\tno, none\n"},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(r.shuffle(t, c.how, r.produce(t, c.how, c.outputs...)), "")
			if len(lines(got)) != len(lines(c.outputs...)) || (c.want != "" && got != c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEachParentNeedsItsOwnKey(t *testing.T) {
	r, how := newRig(t, 2), keyed(by(wire.Shuffle_BY_HASH, 1, numeric(3)), 2)
	good, bad := r.produce(t, how, "a\tk\t1\n"), r.produce(t, how, "a,k,1\n")
	r.wantRefusal(t, how, []*wire.Input{good, bad}, fmt.Sprintf("step %q has field 2", bad.GetStep()))

	narrow := joined(r.produce(t, how, "b\tk\t1,5\nc\tk\n"))
	work, err := r.plan(how, good, joined(bad), narrow)
	check(t, err)
	_, err = drain(r.task(work, 0).OpenJoin(t.Context(), bad))
	wantFailure(t, err, wire.Failure_CLASS_FATAL, "shuffle.joinKeys")
	// The sort fields are those of `from`.
	text, err := drain(r.task(work, 0).OpenJoin(t.Context(), narrow))
	check(t, err)
	wantSame(t, lines(text), []string{"b\tk\t1,5", "c\tk"})
}

func TestAJoinThatNamesNoSeparatorRefusesRecordsThatAllHaveAnother(t *testing.T) {
	r, how := newRig(t, 2), by(wire.Shuffle_BY_HASH, 1)
	how.CheckSeparator = true
	for _, other := range []string{",", ";", "|", " "} {
		input := r.produce(t, how, "", "\n", "1"+other+"a b\n2"+other+"c\n")
		r.wantRefusal(t, how, []*wire.Input{input}, fmt.Sprintf("set shuffle.separator to %q", other))
	}
	from, names, commas := r.produce(t, how, "a,b\n", "c\n"), joined(r.produce(t, how, "Jo Doe\n")), joined(r.produce(t, how, "1,a\n"))
	work, err := r.plan(how, from, r.produce(t, how, "d,e\tf\n"), names, commas)
	check(t, err)
	text, err := drain(r.task(work, 0).OpenFrom(t.Context()))
	check(t, err)
	wantSame(t, lines(text), []string{"a,b", "c", "d,e\tf"})
	_, err = drain(r.task(work, 0).OpenJoin(t.Context(), names))
	check(t, err)
	_, err = drain(r.task(work, 0).OpenJoin(t.Context(), commas))
	wantFailure(t, err, wire.Failure_CLASS_FATAL, "whole line")
}

func TestJoinedSidesMeetOnTheirOwnKeys(t *testing.T) {
	const customers = 30_000
	var orders, names strings.Builder
	for id := range customers {
		fmt.Fprintf(&orders, "order%d\t%d\t%d\t%40s\n", id*7919%customers, id/100, id%100, "")
		fmt.Fprintf(&names, "%d\t%d\t%40s\n", id%100, id/100, "")
	}
	for name, c := range map[string]struct {
		partitions uint32
		unsorted   bool
	}{"sized": {}, "fixed": {partitions: 3}, "unsorted": {unsorted: true}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			how, theirs := keyed(by(wire.Shuffle_BY_HASH, c.partitions), 2, 3), keyed(by(wire.Shuffle_BY_HASH, c.partitions), 2, 1)
			from, join := r.produce(t, how, orders.String()), joined(r.produce(t, theirs, names.String()))
			how.Unsorted, how.JoinKeys = c.unsorted, map[string]*wire.JoinKey{join.GetStep(): {Fields: theirs.GetKey()}}
			work, err := r.plan(how, from, join)
			check(t, err)
			keysOf := func(side *wire.Shuffle, text string) (keys []string) {
				for _, line := range lines(text) {
					keys = append(keys, fieldOf(side, line, side.GetKey()[0])+" "+fieldOf(side, line, side.GetKey()[1]))
				}
				if c.unsorted {
					slices.Sort(keys)
				}
				return keys
			}
			met := 0
			for i := range int(work.GetTasks()) {
				left, err := drain(r.task(work, i).OpenFrom(t.Context()))
				check(t, err)
				right, err := drain(r.task(work, i).OpenJoin(t.Context(), join))
				check(t, err)
				if keys := keysOf(how, left); slices.IsSorted(keys) && slices.Equal(keys, keysOf(theirs, right)) {
					met += len(keys)
				}
			}
			if met != customers || work.GetTasks() < 2 {
				t.Errorf("in %d tasks, %d of %d records met their partner in order", work.GetTasks(), met, customers)
			}
		})
	}
}

func TestRangesOfLongNumbersAreExact(t *testing.T) {
	r, how := newRig(t, 2), keyed(by(wire.Shuffle_BY_RANGE, 3, numeric(1)))
	const stem = "170000000000000000"
	input := r.produce(t, how, stem+"3\n"+stem+"1\n", stem+"2\n")
	wantSame(t, r.shuffle(t, how, input), []string{stem + "1\n", stem + "2\n", stem + "3\n"})
}

func TestARangeOrdersByKeyAndThenSortBy(t *testing.T) {
	r := newRig(t, 2)
	how := by(wire.Shuffle_BY_RANGE, 4, numeric(2))
	outputs := []string{"9\t1\n10\t10\n9\t4\n", "10\t9\n9\t3\n9\t2\n"}
	wantSame(t, r.shuffle(t, how, r.produce(t, how, outputs...)), []string{"10\t9\n10\t10\n", "9\t1\n9\t2\n9\t3\n9\t4\n", "", ""})

	how = by(wire.Shuffle_BY_RANGE, 2, numeric(1), numeric(2))
	wantSame(t, r.shuffle(t, how, r.produce(t, how, outputs...)), []string{"9\t1\n9\t2\n9\t3\n9\t4\n", "10\t9\n10\t10\n"})
}

func TestBlocksInAnEarlierOrderAreNotMerged(t *testing.T) {
	r, how := newRig(t, 1), by(wire.Shuffle_BY_SINGLE, 0, numeric(1))
	earlier := r.produce(t, how, "2\n1\n")
	how.OrderVersion = 1
	current := r.produce(t, how, "4\n3\n")
	wantSame(t, r.shuffle(t, how, current), []string{"3\n4\n"})
	r.wantRefusal(t, how, []*wire.Input{current, earlier}, "another order")
}

func TestTheNamesOfFilesNeedTheirSortFields(t *testing.T) {
	r, how := newRig(t, 1), by(wire.Shuffle_BY_SINGLE, 0, numeric(2))
	input := r.produceFiles(t, how, folderOf(t, "part-10/a", "part-9/a"))
	r.wantRefusal(t, how, []*wire.Input{input}, "a number in field 2", `"part-10"`)
}
