package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

const (
	// A node is slow if it ran at least leastSlowTasks, and their median time is slowFactor times what their stage
	// and input explain.
	slowFactor     = 2
	leastSlowTasks = 3
	// leastSlowMillis keeps the noise in very short tasks from blaming a node.
	leastSlowMillis = 100
)

// Skew is a stage in which some tasks have far more input than most.
type Skew struct {
	Stage int32 `json:"stage"`
	// Tasks is how many such tasks have ended. Largest is the one with the most input.
	Tasks       int      `json:"tasks"`
	Largest     *Attempt `json:"largest,omitempty"`
	MedianBytes int64    `json:"medianBytes"`
	// Message is from the Stage's Skewed condition, which also covers tasks that are still running.
	Message string `json:"message,omitempty"`
}

func findSkew(stage *Stage, skewed *metav1.Condition) (Skew, bool) {
	skew := Skew{Stage: stage.ID, MedianBytes: stage.medianInputBytes}
	if skewed != nil && skewed.Status == metav1.ConditionTrue {
		skew.Message = skewed.Message
	}
	for i, a := range stage.done {
		if !scheduler.HasSkewedInput(a.InputBytes, skew.MedianBytes) {
			continue
		}
		if skew.Tasks++; skew.Largest == nil || a.InputBytes > skew.Largest.InputBytes {
			skew.Largest = &stage.done[i]
		}
	}
	return skew, skew.Tasks > 0 || skew.Message != ""
}

// SlowNode is a node whose tasks take longer than their input explains, or that the scheduler avoids.
type SlowNode struct {
	Node string `json:"node"`
	// Factor is the median, over the node's Tasks, of a task's time divided by its expected time.
	Factor float64 `json:"factor"`
	Tasks  int     `json:"tasks"`
	// Message is from the operator's event, if the scheduler found the node slow or avoided it.
	Message string `json:"message,omitempty"`
}

func findSlowNodes(stages []Stage, incidents []events.Event) (slow []SlowNode) {
	factors, messages := map[string][]float64{}, map[string]string{}
	for _, stage := range stages {
		for _, a := range stage.done {
			size := max(float64(a.InputBytes)/float64(max(stage.medianInputBytes, 1)), 1)
			expected := max(float64(stage.MedianMillis)*size, leastSlowMillis)
			factors[a.Node] = append(factors[a.Node], float64(a.Millis)/expected)
		}
	}
	for _, incident := range incidents {
		if incident.Type == events.NodeSlow || incident.Type == events.NodeAvoided {
			messages[incident.Node] = incident.Message
			if factors[incident.Node] == nil {
				factors[incident.Node] = []float64{}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(factors)) {
		node := SlowNode{Node: name, Factor: median(factors[name]), Tasks: len(factors[name]), Message: messages[name]}
		if node.Message != "" || (node.Tasks >= leastSlowTasks && node.Factor >= slowFactor) {
			slow = append(slow, node)
		}
	}
	return slow
}

// Redone is the Outcome of a Retry for attempts that succeeded, but whose task had to run again.
const Redone = "Redone"

// Retry totals the wasted attempts of a stage that have the same outcome and reason.
type Retry struct {
	Stage int32 `json:"stage"`
	// Outcome is that of an attempt, or Redone.
	Outcome  string `json:"outcome"`
	Reason   string `json:"reason,omitempty"`
	Attempts int    `json:"attempts"`
	Millis   int64  `json:"millis"`
	// Last is the latest of those attempts.
	Last Attempt `json:"last"`
}

// findRetries groups the wasted attempts, and returns the group that took the most time first.
func findRetries(ended []Attempt, incidents []events.Event) (retries []Retry) {
	type cause struct {
		stage           int32
		outcome, reason string
	}
	type task struct {
		stage int32
		index uint32
	}
	positions, succeeded, losses := map[cause]int{}, map[task]int{}, map[int32]string{}
	for _, incident := range incidents {
		if incident.Type == events.OutputLost {
			losses[*incident.Stage] = incident.Message
		}
	}
	waste := func(a Attempt, outcome string) {
		key := cause{a.Stage, outcome, a.Reason}
		if _, known := positions[key]; !known {
			positions[key], retries = len(retries), append(retries, Retry{Stage: a.Stage, Outcome: outcome, Reason: a.Reason})
		}
		retry := &retries[positions[key]]
		retry.Attempts, retry.Millis, retry.Last = retry.Attempts+1, retry.Millis+a.Millis, a
	}
	for i, a := range ended {
		if a.Outcome != events.Succeeded {
			waste(a, a.Outcome)
		} else if a.isCommandSuccess() {
			if earlier, again := succeeded[task{a.Stage, a.Index}]; again {
				void := ended[earlier]
				if void.Reason, void.Message = "OutputLost", losses[a.Stage]; void.Message == "" {
					void.Reason = "OutputVoid"
				}
				waste(void, Redone)
			}
			succeeded[task{a.Stage, a.Index}] = i
		}
	}
	slices.SortStableFunc(retries, func(a, b Retry) int { return cmp.Compare(b.Millis, a.Millis) })
	return retries
}
