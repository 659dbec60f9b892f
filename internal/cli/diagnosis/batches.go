package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
)

const (
	// Neighbours is how many batches are compared with one another. A stream's pace changes over the hours.
	Neighbours = 20
	// A batch is slow if it takes slowBatchFactor times the median of at least leastOthers, and leastSlowMillis more.
	slowBatchFactor = 1.5
	leastOthers     = 2
	// A part of a batch's time is to blame if it has one in blameShare of the delay. There are four parts.
	blameShare = 4
)

// The reasons for a slow batch.
const (
	MoreInput      = "MoreInput"
	PodStarted     = "PodStarted"
	Retried        = "Retried"
	NodeWasSlow    = "SlowNode"
	BrokerWasSlow  = "SlowBroker"
	SlowListing    = "SlowListing"
	SlowPublishing = "SlowPublishing"
	Unexplained    = "Unexplained"
)

// Batch is a published batch.
type Batch struct {
	v1alpha1.BatchReport
	// Slow is nil unless the batch was slow beside its neighbours.
	Slow *Slowness `json:"slow,omitempty"`
}

// Slowness says why a batch was slow. It has at least one cause.
type Slowness struct {
	// UsualMillis is the median time of the batch's neighbours.
	UsualMillis int64            `json:"usualMillis"`
	Causes      []v1alpha1.Cause `json:"causes"`
}

// ExplainBatches compares each batch with those nearest to it. The reports must be in order of time.
func ExplainBatches(reports []v1alpha1.BatchReport) []Batch {
	batches := make([]Batch, len(reports))
	for i, report := range reports {
		from := max(min(i-Neighbours/2, len(reports)-Neighbours), 0)
		others := slices.Concat(reports[from:i], reports[i+1:min(from+Neighbours, len(reports))])
		batches[i] = Batch{report, findSlowness(figuresOf(&report), usualOf(others), len(others))}
	}
	return batches
}

// figures are what batches are compared by.
type figures struct {
	millis, listing, waiting, running, publishing, broker, longest int64
	records, bytes, retries                                        int64
	slowest                                                        *v1alpha1.SlowestTask
}

func figuresOf(r *v1alpha1.BatchReport) figures {
	f := figures{
		millis: r.Millis, listing: r.ListingMillis, waiting: r.WaitingMillis, running: r.RunningMillis, publishing: r.PublishingMillis,
		broker: r.BrokerMillis, records: r.Records, bytes: r.Bytes, retries: int64(r.Retries), slowest: r.Slowest,
	}
	if r.Slowest != nil {
		f.longest = r.Slowest.Millis
	}
	return f
}

func (f *figures) all() []*int64 {
	return []*int64{&f.millis, &f.listing, &f.waiting, &f.running, &f.publishing, &f.broker, &f.longest, &f.records, &f.bytes, &f.retries}
}

// usualOf returns the median of each figure.
func usualOf(reports []v1alpha1.BatchReport) (usual figures) {
	columns := make([][]int64, len(usual.all()))
	for i := range reports {
		f := figuresOf(&reports[i])
		for column, value := range f.all() {
			columns[column] = append(columns[column], *value)
		}
	}
	for column, value := range usual.all() {
		*value = median(columns[column])
	}
	return usual
}

func findSlowness(this, usual figures, others int) *Slowness {
	delay := this.millis - usual.millis
	if others < leastOthers || delay < leastSlowMillis || ratio(this.millis, usual.millis) < slowBatchFactor {
		return nil
	}
	c := comparison{this: this, usual: usual, delay: delay}
	if c.blames(this.waiting, usual.waiting) {
		c.add(PodStarted, "a pod that started: it waited "+against(this.waiting, usual.waiting))
	}
	if this.retries > usual.retries {
		c.add(Retried, fmt.Sprintf("a retry: %d of its attempts failed or were disrupted", this.retries))
	}
	if c.blames(this.running, usual.running) {
		c.explainRunning()
	}
	if c.blames(this.listing, usual.listing) {
		c.add(SlowListing, "slow listing: finding and recording its input took "+against(this.listing, usual.listing))
	}
	if c.blames(this.publishing, usual.publishing) {
		c.add(SlowPublishing, "slow publishing: its commit took "+against(this.publishing, usual.publishing))
	}
	if len(c.causes) == 0 {
		c.add(Unexplained, "no single cause: it ran for "+against(this.running, usual.running)+", which neither its input nor any one task explains")
	}
	return &Slowness{UsualMillis: usual.millis, Causes: c.causes}
}

// comparison collects the causes of one batch's delay.
type comparison struct {
	this, usual figures
	delay       int64
	causes      []v1alpha1.Cause
}

func (c *comparison) add(reason, message string) {
	c.causes = append(c.causes, v1alpha1.Cause{Reason: reason, Message: message})
}

func (c *comparison) blames(took, expected int64) bool { return (took-expected)*blameShare >= c.delay }

// explainRunning blames a broker or a node only for the time that more input does not account for.
func (c *comparison) explainRunning() {
	this, usual := c.this, c.usual
	growth := max(ratio(this.records, usual.records), ratio(this.bytes, usual.bytes), 1)
	if growth >= slowBatchFactor && c.blames(int64(float64(usual.running)*growth), usual.running) {
		c.add(MoreInput, fmt.Sprintf("more input: %s, against %s; records: %d, against %d",
			bytesize.Format(this.bytes), bytesize.Format(usual.bytes), this.records, usual.records))
	}
	exceeds := func(took, usually int64) bool {
		expected := int64(float64(max(usually, 1)) * growth)
		return c.blames(took, expected) && ratio(took, expected) >= slowBatchFactor
	}
	if exceeds(this.broker, usual.broker) {
		c.add(BrokerWasSlow, "a slow broker: a task waited for Kafka for "+against(this.broker, usual.broker))
	}
	// A task's time includes its wait for Kafka.
	if task := this.slowest; task != nil && exceeds(this.longest-max(this.broker-usual.broker, 0), usual.longest) {
		c.add(NodeWasSlow, fmt.Sprintf("a slow node: on %s, a task of %s took %s", task.Node, task.Steps, against(this.longest, usual.longest)))
	}
}

func ratio(value, usual int64) float64 { return float64(value) / float64(max(usual, 1)) }

func against(took, usual int64) string { return Millis(took) + ", against " + Millis(usual) }

// Millis formats a time for people.
func Millis(n int64) string {
	duration := time.Duration(n) * time.Millisecond
	switch {
	case duration >= time.Minute:
		duration = duration.Round(time.Second)
	case duration >= time.Second:
		duration = duration.Round(100 * time.Millisecond)
	}
	return duration.String()
}
