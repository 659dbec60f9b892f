package kafka

import (
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

func (r *reader) survey(e Extent, parallelism int, isolateBad bool) (entries [][]byte, tasks [][]Range) {
	r.t.Helper()
	entries, err := r.Survey(r.ctx, e, parallelism, isolateBad)
	r.Expect(err).NotTo(HaveOccurred())
	for _, entry := range entries {
		task, err := decodeEntry(entry)
		r.Expect(err).NotTo(HaveOccurred())
		tasks = append(tasks, task.Ranges)
	}
	return entries, tasks
}

func TestSurveySplitsAndPacks(t *testing.T) {
	for name, c := range map[string]struct {
		ranges      []Range
		parallelism int
		gaps        bool
		want        [][]Range
	}{
		"nothing":      {ranges: []Range{{0, 5, 5}}, parallelism: 4},
		"small":        {[]Range{{2, 0, 9}, {1, 4, 4}, {0, 1, 3}}, 8, false, [][]Range{{{0, 1, 3}, {2, 0, 9}}}},
		"with gaps":    {[]Range{{0, 1, 3}, {2, 0, 9}}, 1, true, [][]Range{{{0, 1, 3}}, {{2, 0, 9}}}},
		"large":        {[]Range{{0, 100, 60_101}}, 3, false, [][]Range{{{0, 100, 20_100}}, {{0, 20_100, 40_100}}, {{0, 40_100, 60_101}}}},
		"the least":    {[]Range{{0, 0, 29_000}}, 100, false, [][]Range{{{0, 0, 14_500}}, {{0, 14_500, 29_000}}}},
		"the most":     {[]Range{{0, 0, 1_200_000}}, 0, false, [][]Range{{{0, 0, 600_000}}, {{0, 600_000, 1_200_000}}}},
		"not overfull": {[]Range{{0, 0, 5}, {1, 0, 1_000_000}}, 1, false, [][]Range{{{0, 0, 5}}, {{1, 0, 1_000_000}}}},
		"nearly even":  {[]Range{{0, 0, 50_100}, {1, 0, 49_900}}, 2, false, [][]Range{{{0, 0, 50_100}}, {{1, 0, 49_900}}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReader(t, nil, "clicks")
			r.source.AllowsGaps = c.gaps
			_, tasks := r.survey(Extent{Ranges: c.ranges}, c.parallelism, false)
			r.Expect(tasks).To(Equal(c.want))
		})
	}
}

func TestSurveyRefusesTooManyTasks(t *testing.T) {
	r := newReader(t, nil, "clicks")
	_, err := r.Survey(r.ctx, span(0, wire.MaxTasks*maxTaskOffsets+1), 1, false)
	r.Expect(err).To(beFatal(wire.ReasonLimitExceeded, "clicks"))
}

func TestAnEntrysNamesAndContent(t *testing.T) {
	r := newReader(t, nil, "clicks")
	contentOf := func(id string, end int64) uint64 {
		entries, _ := r.survey(Extent{id, []Range{{3, 100, 200}, {4, 0, end}}}, 1, false)
		names, content, err := ParseEntry(entries[0])
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(names).To(HaveExactElements("kafka://clicks/3 (offsets 100 to 199)", HavePrefix("kafka://clicks/4 ")))
		return content
	}
	r.Expect(contentOf("ab", 1)).To(And(Equal(contentOf("ab", 1)), Not(BeElementOf(contentOf("ac", 1), contentOf("ab", 2)))))
	_, _, err := ParseEntry([]byte("junk"))
	r.Expect(err).To(HaveOccurred())
}

func TestSurveyGivesEachBadRecordItsOwnTask(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 2)
	r.source.AllowsGaps = true
	cluster.Produce(t, topic, 0, "x\ny", "a", "b\n", "x\ny", "x\ny", "c")
	cluster.Produce(t, topic, 1, "d", "x\ny")
	entries, tasks := r.survey(r.extent(), 1, true)
	r.Expect(tasks).To(Equal([][]Range{{{0, 0, 1}}, {{0, 1, 3}}, {{0, 3, 4}}, {{0, 4, 5}}, {{0, 5, 6}}, {{1, 0, 1}}, {{1, 1, 2}}}))
	var good strings.Builder
	for _, i := range []int{1, 4, 5} {
		r.Expect(r.Copy(r.ctx, &good, entries[i], &r.stats, nil)).To(Succeed())
	}
	r.Expect(good.String()).To(Equal("a\nb\nc\nd\n"))
	r.Expect(r.Copy(r.ctx, io.Discard, entries[6], &r.stats, nil)).To(beFatal(wire.ReasonBadInput, "offset 1 of partition 1"))
}
