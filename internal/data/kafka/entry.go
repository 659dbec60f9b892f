package kafka

import (
	"encoding/json"
	"fmt"

	"github.com/zeebo/xxh3"
)

// taskInput is what an entry says. It names its topic, so that it can be described without its source.
type taskInput struct {
	Topic string `json:"topic"`
	Extent
}

func decodeEntry(entry []byte) (task taskInput, err error) {
	if err := json.Unmarshal(entry, &task); err != nil {
		return taskInput{}, fmt.Errorf("decoding a task's offsets: %w", err)
	}
	return task, nil
}

// ParseEntry reads one of the entries that Survey returned. It gives a name for each range, and a hash that differs
// if the task would read other records.
func ParseEntry(entry []byte) (names []string, content uint64, err error) {
	task, err := decodeEntry(entry)
	if err != nil {
		return nil, 0, err
	}
	for _, r := range task.Ranges {
		names = append(names, fmt.Sprintf("kafka://%s/%d (offsets %d to %d)", task.Topic, r.Partition, r.Start, r.End-1))
	}
	return names, xxh3.Hash(entry), nil
}
