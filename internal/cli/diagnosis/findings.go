package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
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
	// Summary names the input and its size, from Largest and Message. Remedy says what to change.
	Summary string `json:"summary"`
	Remedy  string `json:"remedy"`
}

func findSkew(stage *Stage, object *v1alpha1.Stage, job *v1alpha1.JobSpec) (Skew, bool) {
	skew := Skew{Stage: stage.ID, MedianBytes: stage.medianInputBytes}
	if skewed := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionSkewed); skewed != nil && skewed.Status == metav1.ConditionTrue {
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
	if skew.Tasks == 0 && skew.Message == "" {
		return skew, false
	}
	skew.Remedy = coordinator.SkewRemedy(job, &object.Spec)
	skew.Summary = skew.summarize()
	return skew, true
}

func (s *Skew) summarize() string {
	reported := strings.TrimSuffix(s.Message, "; "+s.Remedy)
	if s.Largest == nil {
		return reported
	}
	input := cmp.Or(s.Largest.Input, wire.NameTask(s.Largest.Index, ""))
	measured := fmt.Sprintf("%s read %s in %s, against a median of %s", input, bytesize.Format(s.Largest.InputBytes), Millis(s.Largest.Millis), bytesize.Format(s.MedianBytes))
	if s.Tasks > 1 {
		measured += fmt.Sprintf(" (%d tasks this large)", s.Tasks)
	}
	if reported == "" || strings.HasPrefix(reported, input+" ") {
		return measured
	}
	return reported + "; " + measured // The condition names another task, which may still be running.
}

// SlowNode is a node whose tasks take longer than their input explains, or that the scheduler avoids.
type SlowNode struct {
	Node string `json:"node"`
	// Factor is the median, over the node's Tasks, of a task's time divided by its expected time.
	Factor float64 `json:"factor"`
	Tasks  int     `json:"tasks"`
	// Avoided is true if tasks that failed on the node have succeeded elsewhere, which says nothing of its speed.
	Avoided bool `json:"avoided,omitempty"`
	// Message is from the operator's event, if the scheduler found the node slow or avoided it.
	Message string `json:"message,omitempty"`
}

func findSlowNodes(stages []Stage, incidents []events.Event) (slow []SlowNode) {
	factors, messages, avoided := map[string][]float64{}, map[string]string{}, map[string]bool{}
	for _, stage := range stages {
		for _, a := range stage.done {
			size := max(float64(a.InputBytes)/float64(max(stage.medianInputBytes, 1)), 1)
			expected := max(float64(stage.MedianMillis)*size, leastSlowMillis)
			factors[a.Node] = append(factors[a.Node], float64(a.Millis)/expected)
		}
	}
	for _, incident := range incidents {
		if incident.Type == events.NodeSlow || incident.Type == events.NodeAvoided {
			if !avoided[incident.Node] {
				messages[incident.Node], avoided[incident.Node] = incident.Message, incident.Type == events.NodeAvoided
			}
			if factors[incident.Node] == nil {
				factors[incident.Node] = []float64{}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(factors)) {
		node := SlowNode{Node: name, Factor: median(factors[name]), Tasks: len(factors[name]), Avoided: avoided[name], Message: messages[name]}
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
