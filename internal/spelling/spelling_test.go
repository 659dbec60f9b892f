package spelling

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestHint(t *testing.T) {
	for written, want := range map[string]string{
		"naem":    "did you mean name?",
		"COMMAND": "did you mean command?",
		"comand":  "did you mean command?",
		"x":       "write name, command or by",
		"shuffle": "write name, command or by",
	} {
		NewWithT(t).Expect(Hint(written, []string{"name", "command", "by"})).To(Equal(want), written)
	}
}
