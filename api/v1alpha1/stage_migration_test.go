package v1alpha1

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestStagesOfTheReleaseAreStillRead(t *testing.T) {
	for stored, want := range map[string]StageStatus{
		`{"reused": true, "tasks": 3, "key": "k"}`:  {Cached: true, Reused: 3, Tasks: 3, Key: "k"},
		`{"reused": false, "tasks": 3}`:             {Tasks: 3},
		`{"reused": 2, "tasks": 3}`:                 {Reused: 2, Tasks: 3},
		`{"cached": true, "reused": 3, "tasks": 3}`: {Cached: true, Reused: 3, Tasks: 3},
		`{"reused": null}`:                          {},
		`{"tasks": 3}`:                              {Tasks: 3},
	} {
		text := []byte(`{"status": ` + stored + `}`)
		for range 2 { // The second time, it reads what this version writes.
			var stage Stage
			err := json.Unmarshal(text, &stage)
			if err != nil || !reflect.DeepEqual(stage.Status, want) {
				t.Fatalf("%s is read as %+v: %v", text, stage.Status, err)
			}
			if text, err = json.Marshal(stage); err != nil {
				t.Fatal(err)
			}
		}
	}
}
