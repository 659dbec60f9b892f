package diagnosis_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
)

func TestNumbersInInputsAreSortedByValue(t *testing.T) {
	inOrder := []string{"", "a1.csv", "a1b", "a2.csv", "a10.csv", "a19.csv", "a100.csv", "ab", "partition 9", "partition 10"}
	var tasks []diagnosis.Task
	for _, input := range slices.Backward(inOrder) {
		tasks = append(tasks, diagnosis.Task{Input: input})
	}
	g := NewWithT(t)
	sorted, err := diagnosis.SortTasks(tasks, "input", false)
	g.Expect(err).NotTo(HaveOccurred())
	for i, input := range inOrder {
		g.Expect(sorted[i].Input).To(Equal(input))
	}
}

func TestASearchLooksAtAllOfATasksFiles(t *testing.T) {
	tasks := []diagnosis.Task{{Input: "a.csv"}, {Input: "b.csv and 1 more", Parts: []string{"b.csv", "Hidden.csv"}}}
	NewWithT(t).Expect(diagnosis.Search(tasks, "hidden")).To(Equal(tasks[1:]))
}
