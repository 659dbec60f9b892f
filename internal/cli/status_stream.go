package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
)

// maxFailedTimeRows is how many of the latest failed times are shown. -o json has them all.
const maxFailedTimeRows = 10

// streamText shows when batches started in the Stream's zone.
func streamText(r diagnosis.StreamReport, zone *time.Location) string {
	var p page
	fmt.Fprintf(&p.Buffer, "Stream %s: %s, batches published: %d\n", r.Name, r.Phase, r.Batches)
	p.cause(r.Reason, r.Message)
	lag := ""
	if r.Lag != nil {
		lag = fmt.Sprint(*r.Lag)
	}
	facts := [][2]string{{"Next time", r.NextTime}, {"Lag", lag}, {"Checkpoint", r.Checkpoint}, {"Latest job", r.LatestJob}}
	p.WriteString("\n" + alignColumns(rowsOf(slices.Insert(facts, 0, [2]string{"Runs", r.Schedule}), func(fact [2]string) string {
		if fact[1] == "" {
			return ""
		}
		return fact[0] + "\t" + cell(fact[1])
	})))
	p.section("BATCH\tSTARTED\tRECORDS\tINPUT\tTIME\tLISTING\tWAITING\tRUNNING\tPUBLISHING", rowsOf(r.Recent, func(b diagnosis.Batch) string {
		cells := []string{fmt.Sprint(b.Batch), b.Started.In(zone).Format(time.DateTime), fmt.Sprint(b.Records), bytesize.Format(b.Bytes)}
		for _, part := range []int64{b.Millis, b.ListingMillis, b.WaitingMillis, b.RunningMillis, b.PublishingMillis} {
			cells = append(cells, diagnosis.Millis(part))
		}
		return strings.Join(cells, "\t")
	}))
	var slow []string
	for _, b := range r.Recent {
		slow = append(slow, slowRows(b)...)
	}
	p.section("Slow batches", slow)
	p.section("Gaps", rowsOf(r.Recent, func(b diagnosis.Batch) string {
		var lacks []string
		if b.FailedTasks > 0 {
			lacks = append(lacks, fmt.Sprintf("%s of job %s failed for good", count(int(b.FailedTasks), "task"), b.Job))
		}
		if b.BadRecords > 0 {
			lacks = append(lacks, count(int(b.BadRecords), "bad record")+" left out")
		}
		if lacks == nil {
			return ""
		}
		return fmt.Sprintf("  %d\t%s", b.Batch, strings.Join(lacks, "; "))
	}))
	failed := rowsOf(r.FailedTimes, func(when string) string { return "  " + when })
	if earlier := len(failed) - maxFailedTimeRows; earlier > 0 {
		failed = append(failed[earlier:], fmt.Sprintf("  and %d before those", earlier))
	}
	p.section(fmt.Sprintf("Failed times: millrace run -n %s %s%s --time TIME runs one again", r.Namespace, streamPrefix, r.Name), failed)
	if r.Ignored != "" {
		p.section("Ignored files", rowsOf(strings.Split(r.Ignored, "\n"), func(report string) string { return "  " + oneLine(report) }))
	}
	return p.String()
}

func slowRows(b diagnosis.Batch) (rows []string) {
	if b.Slow == nil {
		return nil
	}
	lead := fmt.Sprintf("  %d\t%s, against %s", b.Batch, diagnosis.Millis(b.Millis), diagnosis.Millis(b.Slow.UsualMillis))
	for _, cause := range b.Slow.Causes {
		rows, lead = append(rows, lead+"\t"+oneLine(cause.Message)), "\t"
	}
	return rows
}
