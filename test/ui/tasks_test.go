//go:build ui

package ui

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/operator/events"
)

func TestTasksCanBeSortedAndSearchedByInput(t *testing.T) {
	const slowest, failed, firstInput = 2718, 3141, "#tasks tbody tr:first-child .input"
	source := &madeUpJob{}
	for index := range uint32(5000) {
		switch index {
		case slowest:
			source.addTask(events.TaskEnded, index, 9000, events.Succeeded)
		case failed:
			source.addTask(events.TaskEnded, index, 50, events.Failed)
		default:
			source.addTask(events.TaskEnded, index, 100+int64(index%70), events.Succeeded)
		}
	}
	b := openBrowser(t, serveSource(t, source)+"#default/job")
	b.shows("#task-count", Equal("5,000 tasks"))
	b.shows(firstInput, HaveSuffix("3141.jpg"))
	b.click("[data-sort=millis]")
	b.shows(firstInput, HaveSuffix("2718.jpg"))
	b.click("[data-sort=input]")
	b.shows(firstInput, HaveSuffix("0000.jpg"))
	b.click(".pager button:last-child")
	b.shows(firstInput, HaveSuffix("0012.jpg"))
	b.click("[data-sort=input]")
	b.shows(firstInput, HaveSuffix("4999.jpg"))
	b.looksRight("tasks")

	b.fill("#tasks input", "IN/499")
	b.shows("#task-count", Equal("10 tasks"))
	b.fill("#tasks input", "*77.jpg")
	b.shows("#task-count", Equal("50 tasks"))
	// The search and the focus outlast new events.
	source.addTask(events.TaskStarted, 5077, 0, "")
	b.shows(firstInput, HaveSuffix("5077.jpg"))
	b.holds(`document.activeElement.value === "*77.jpg"`)
	b.click(firstInput)
	b.shows("#task-details", And(ContainSubstring("Task 5077 of resize"), ContainSubstring("Running")))
}
