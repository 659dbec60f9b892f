// Package endpoint is the operator's HTTP API, from which the CLI gets a Job's logs, events, replays and
// kept output. [Server.Handler] serves it.
//
// Every request is a GET under [JobPath], with a ticket's secret in [SecretHeader]. The operator keeps
// no state for a reader. It passes on one page of one series at a time, and the client merges them.
package endpoint

import (
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
)

// SecretHeader carries a ticket's secret. The API server's proxy does not pass on Authorization.
const SecretHeader = "Millrace-Ticket"

// JobPath is the path of a Job. Below it are:
//
//	series                                       []Series
//	logs?series=&cursor=[&step=&index=&failed=]  wire.JournalPage, for storeapi.DecodeLogs
//	events?series=&cursor=                       wire.JournalPage, for events.Decode
//	replay?step=&index=                          Replay
//	output?step=&skip=                           wire.OutputPiece after wire.OutputPiece, each led by its length
//
// The types of package wire are sent as protocol buffers, and the rest as JSON.
func JobPath(namespace, name, uid string) string {
	return "/v1/namespaces/" + namespace + "/jobs/" + name + "/" + uid + "/"
}

// Series is some of a Job's journals, and the node that keeps them now. It is listed twice while it is being handed off.
type Series struct {
	ID   string `json:"id"`
	Node string `json:"node"`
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
