// Package kafka turns ranges of a topic's offsets into its tasks' standard input. [Topic.Extent] says which offsets
// there are, [Topic.Survey] divides them among tasks, and [Topic.Copy] reads one task's share.
//
// It joins no group, commits no offset and reads only committed records. franz-go's client speaks the protocol.
// Its consumer is not used, because it does not tell how far it has got where offsets hold no record.
// From the bottom up: client.go and connect.go get a client, call.go tries again and reports what it waits for,
// fetch.go and decode.go get records, scan.go reads a range to its end, and lines.go writes it out.
//
// An error that no retry can mend is a fatal *wire.Failure. Any other is worth another attempt.
// Trouble with a broker is no error: it is waited out.
package kafka

import (
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Clients keeps idle clients between tasks. It is safe for concurrent use.
type Clients struct {
	secretsDir string
	// silenceGrace is a field so that a test on a busy machine need not take its own broker for silent.
	silenceGrace time.Duration

	mu   sync.Mutex
	idle map[destination][]*client
}

// NewClients returns Clients that find a source's Secret in the folder of its name under secretsDir.
func NewClients(secretsDir string) *Clients {
	return &Clients{secretsDir: secretsDir, silenceGrace: silenceGrace, idle: map[destination][]*client{}}
}

// Topic reads one source. It is safe for concurrent use if its obstacle function is.
type Topic struct {
	clients    *Clients
	source     *wire.Kafka
	awaitTopic bool
	obstacle   func(*wire.Failure)
}

// Topic does no I/O. With awaitTopic, a topic that does not exist is waited for. Otherwise that is fatal.
//
// A method that has waited for about a second calls obstacle with the cause, again if the cause changes, and with nil
// when the wait ends, at the latest before it returns. Those calls do not overlap, but may come from another goroutine.
func (c *Clients) Topic(source *wire.Kafka, awaitTopic bool, obstacle func(*wire.Failure)) *Topic {
	if obstacle == nil {
		obstacle = func(*wire.Failure) {}
	}
	return &Topic{clients: c, source: source, awaitTopic: awaitTopic, obstacle: obstacle}
}
