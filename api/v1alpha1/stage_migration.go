package v1alpha1

import (
	"encoding/json"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// UnmarshalJSON also reads the status that release 0.1 stored, in which `reused: true` meant what cached means now.
func (s *StageStatus) UnmarshalJSON(text []byte) error {
	type plain StageStatus
	stored := struct {
		*plain
		Reused json.RawMessage `json:"reused"`
	}{plain: (*plain)(s)}
	if err := kjson.Unmarshal(text, &stored); err != nil || stored.Reused == nil {
		return err
	}
	switch string(stored.Reused) {
	case "true":
		s.Cached, s.Reused = true, s.Tasks
	case "false":
	default:
		return json.Unmarshal(stored.Reused, &s.Reused)
	}
	return nil
}
