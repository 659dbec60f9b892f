// Package endpoint is the operator's HTTP API, from which the CLI gets a Job's logs, events and
// replays. [Server.Handler] serves it.
//
// Every request is a GET under [JobPath], with a ticket's secret in [SecretHeader]. The operator keeps
// no state for a reader. It passes on one page of one store at a time, and the client merges them.
package endpoint

import (
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
)

// SecretHeader carries a ticket's secret. The API server's proxy does not pass on Authorization.
const SecretHeader = "Millrace-Ticket"

// JobPath is the path of a Job. Below it are:
//
//	stores                                       []Store
//	logs?store=&cursor=[&step=&index=&failed=]   Page[LogRecord]
//	events?store=&cursor=                        Page[[]byte], for events.Decode
//	replay?step=&index=                          Replay
func JobPath(namespace, name, uid string) string {
	return "/v1/namespaces/" + namespace + "/jobs/" + name + "/" + uid + "/"
}

// Store is a store that may have journals of a Job.
type Store struct {
	ID   string `json:"id"`
	Node string `json:"node"`
}

// Page is the next part of a journal. It is the last if Next is the cursor that was asked for.
type Page[T any] struct {
	Records []T   `json:"records"`
	Next    int64 `json:"next"`
	// Dropped is how many bytes before these records the journal no longer has.
	Dropped int64 `json:"dropped,omitempty"`
	// Trouble says why the store could not be read.
	Trouble string `json:"trouble,omitempty"`
}

// Logs are passed on in the stores' own types.
type (
	// LogRecord is some of what one step of one attempt printed.
	LogRecord = storeapi.LogRecord
	// LogFilter chooses log records.
	LogFilter = storeapi.LogFilter
)

// Replay is what it takes to make a pod in which a task can be run by hand.
type Replay struct {
	// Order is an encoded wire.Replay. It holds a grant.
	Order []byte           `json:"order"`
	Stage int32            `json:"stage"`
	Pods  podspec.Settings `json:"pods"`
}
