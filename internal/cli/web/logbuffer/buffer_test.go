package logbuffer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
)

func TestAViewHasTheMatchingLinesAsTheyCome(t *testing.T) {
	g := NewWithT(t)
	var b Buffer
	var wanted []string
	for i := range 1000 {
		line := inspect.LogLine{Step: []string{"a", "b"}[i/300%2], Attempt: uint32(1 + i/900), Text: fmt.Sprintf("\x1b[1mÉ\x1b[0m%d", i)}
		b.Add(line)
		if shown := fmt.Sprint("É", i); line.Step == "b" && line.Attempt == 1 && strings.HasPrefix(shown, "É4") {
			wanted = append(wanted, shown)
		}
		g.Expect(b.View(Filter{Step: "b", Attempt: 1, Text: "é4"}).Rows()).To(BeEquivalentTo(len(wanted)))
	}
	view := b.View(Filter{Step: "b", Attempt: 1, Text: "é4"})
	for row, line := range view.Around(0).Lines {
		g.Expect(line.Text).To(Equal(wanted[row]))
		g.Expect(view.RowOf(line.Number)).To(BeEquivalentTo(row))
	}
	g.Expect(b.Parts()).To(Equal([]Part{{"b", 1, 300}, {"a", 1, 600}, {"b", 2, 100}}))
	g.Expect(b.View(Filter{}).Around(500)).To(And(
		HaveField("Before", BeEquivalentTo(500-reachLines)), HaveField("Lines", HaveLen(2*reachLines)), HaveField("After", BeEquivalentTo(500-reachLines))))
}

func TestMemoryIsBounded(t *testing.T) {
	const lineBytes = 16 << 10
	const lines = maxBytes/lineBytes + 100
	g, text := NewWithT(t), strings.Repeat("x", lineBytes)
	var b Buffer
	for i := range lines {
		b.Add(inspect.LogLine{Time: time.Unix(int64(i), 0), Text: text})
		b.View(Filter{})
	}
	view := b.View(Filter{})
	g.Expect(view.Rows() * lineBytes).To(BeNumerically("~", maxBytes*3/4, maxBytes/4))
	g.Expect(b.Dropped() + view.Rows()).To(BeEquivalentTo(lines))
	g.Expect(view.Line(view.RowOf(0)).Number).To(Equal(b.Dropped()))
	g.Expect(len(view.Around(1000).Lines)).To(Equal(2 * reachBytes / lineBytes))
	for i := range 2 * maxViews {
		b.View(Filter{Step: fmt.Sprint(i)})
	}
	g.Expect(len(b.views)).To(Equal(maxViews))
}
