package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/operator/events"
)

// Search returns the tasks with this text in an item, a file or a hot key, in either case. If there are none, it
// takes the text as a glob, as [WithInput] does.
func Search(tasks []Task, text string) []Task {
	if text == "" {
		return tasks
	}
	wanted := strings.ToLower(text)
	has := func(input string) bool { return strings.Contains(strings.ToLower(input), wanted) }
	var found []Task
	for _, task := range tasks {
		if has(events.DescribeInput(task.Input, task.HotKey)) || slices.ContainsFunc(task.Parts, has) {
			found = append(found, task)
		}
	}
	if found == nil {
		found, _ = WithInput(tasks, text) // A glob that is still being typed matches nothing.
	}
	return found
}

var taskOrders = map[string]func(a, b *Task) int{
	"stage":    func(a, b *Task) int { return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Index, b.Index)) },
	"index":    func(a, b *Task) int { return cmp.Compare(a.Index, b.Index) },
	"input":    func(a, b *Task) int { return compareNames(a.Input, b.Input) },
	"outcome":  func(a, b *Task) int { return cmp.Compare(a.urgency(), b.urgency()) },
	"attempts": func(a, b *Task) int { return cmp.Compare(a.Attempts, b.Attempts) },
	"node":     func(a, b *Task) int { return compareNames(a.Node, b.Node) },
	"millis":   func(a, b *Task) int { return cmp.Compare(a.Millis, b.Millis) },
}

// compareNames orders the numbers in names by value, so that "partition 9" comes before "partition 10".
func compareNames(a, b string) int {
	isDigit := func(text string, i int) bool { return i < len(text) && '0' <= text[i] && text[i] <= '9' }
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if (same > 0 && isDigit(a, same-1)) || (isDigit(a, same) && isDigit(b, same)) {
		digitsLeft := func(text string) (n int) {
			for isDigit(text, same+n) {
				n++
			}
			return n
		}
		if order := cmp.Compare(digitsLeft(a), digitsLeft(b)); order != 0 {
			return order
		}
	}
	return cmp.Compare(a[same:], b[same:])
}

// outcomesByUrgency puts first what a user most likely looks for.
var outcomesByUrgency = []string{events.Failed, events.Disrupted, Running, Unknown, events.Killed, events.Succeeded}

func (t *Task) urgency() int { return slices.Index(outcomesByUrgency, t.Outcome) }

// SortTasks orders tasks by the field with this name in JSON, and those that are alike by stage and index.
func SortTasks(tasks []Task, field string, descending bool) ([]*Task, error) {
	order, byStage := taskOrders[field], taskOrders["stage"]
	if order == nil {
		return nil, fmt.Errorf("tasks cannot be sorted by %q", field)
	}
	sorted := make([]*Task, len(tasks))
	for i := range tasks {
		sorted[i] = &tasks[i]
	}
	slices.SortFunc(sorted, func(a, b *Task) int {
		if descending {
			return cmp.Or(order(b, a), byStage(a, b))
		}
		return cmp.Or(order(a, b), byStage(a, b))
	})
	return sorted, nil
}
