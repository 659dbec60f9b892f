package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// OOMCounter counts the processes that the kernel has killed in this cgroup because memory ran out.
type OOMCounter struct{ file *os.File }

// OpenOOMCounter finds the counter of cgroup v1 or v2 in the file system at root. If there is no
// counter, the count stays 0.
func OpenOOMCounter(root string) OOMCounter {
	memberships, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(memberships)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		name := map[string]string{"": "memory.events", "memory": "memory.oom_control"}[controller]
		if name == "" {
			continue
		}
		// A container may see its own group mounted in place of the whole tree.
		for _, dir := range []string{group, "/"} {
			if file, err := os.Open(filepath.Join(root, "sys/fs/cgroup", controller, dir, name)); err == nil {
				return OOMCounter{file}
			}
		}
	}
	return OOMCounter{}
}

// Kills returns the count so far.
func (c OOMCounter) Kills() int {
	if c.file == nil {
		return 0
	}
	var text [256]byte
	n, _ := c.file.ReadAt(text[:], 0) // The file is shorter than the buffer, so the error is io.EOF.
	_, rest, _ := bytes.Cut(text[:n], []byte("\noom_kill "))
	count, _, _ := bytes.Cut(rest, []byte("\n"))
	kills, _ := strconv.Atoi(string(count))
	return kills
}
