package kafka

import (
	"encoding/binary"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// answerTimeout is the longest silence, as in Kafka's own client.
	answerTimeout = 30 * time.Second
	// maxAnswerBytes bounds every answer but a fetch's.
	maxAnswerBytes = 32 << 20
)

// versionRange has the lowest and highest version of a request.
type versionRange struct{ min, max int16 }

// spokenVersions start where Kafka 1.0 does, or lower. Fetch's highest is the last whose answer fetch.go can decode.
// Maps are not keyed by kmsg.Key, whose methods would link every request that Kafka has into the runner.
var spokenVersions = map[int16]versionRange{
	kmsg.ApiVersions.Int16():      {0, 0},
	kmsg.SASLHandshake.Int16():    {1, 1},
	kmsg.SASLAuthenticate.Int16(): {0, 1},
	kmsg.Metadata.Int16():         {1, 12},
	kmsg.ListOffsets.Int16():      {2, 3},
	kmsg.Fetch.Int16():            {4, 13},
}

var requestFormatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("millrace"))

// A conn is a connection to one broker, with at most one request in flight. Its errors are hindrances.
type conn struct {
	endpoint
	// socket is closed directly, since closing a TLS stream may block.
	socket, stream net.Conn
	offered        map[int16]versionRange
	// ifRebuffed says what it would mean if the broker hung up now.
	ifRebuffed  string
	correlation int32

	// call is the one that uses the connection, and idleTimer runs while none does.
	call      *call
	idleTimer *time.Timer

	// inFlight is set from a request until its answer starts, and unread is how much of that answer is left.
	inFlight bool
	unread   int
	broken   error
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) reusable() bool { return c.broken == nil && !c.inFlight && c.unread == 0 }

func (c *conn) fail(err error) error {
	c.broken = connectionTrouble(c.address, err, c.ifRebuffed)
	return c.broken
}

// setVersion gives a request the highest version that both sides have.
func (c *conn) setVersion(request kmsg.Request) error {
	key := request.Key()
	spoken := spokenVersions[key]
	offered, ok := c.offered[key]
	version := min(spoken.max, offered.max)
	if !ok || version < max(spoken.min, offered.min) {
		return refused("broker %s takes no %s request of versions %d to %d", c.address, kmsg.NameForKey(key), spoken.min, spoken.max)
	}
	request.SetVersion(version)
	return nil
}

func (c *conn) send(request kmsg.Request) error {
	c.correlation++
	c.inFlight = true
	_ = c.stream.SetWriteDeadline(time.Now().Add(answerTimeout)) // If this fails, so does the write.
	if _, err := c.stream.Write(requestFormatter.AppendRequest(nil, request, c.correlation)); err != nil {
		return c.fail(err)
	}
	return nil
}

// Read gives the rest of the current answer.
func (c *conn) Read(p []byte) (n int, err error) {
	if c.unread == 0 {
		return 0, io.EOF
	}
	_ = c.stream.SetReadDeadline(time.Now().Add(answerTimeout)) // If this fails, so does the read.
	err = c.call.await(c.address, func() error {
		n, err = c.stream.Read(p[:min(len(p), c.unread)])
		return err
	})
	if c.unread -= n; err != nil {
		return n, c.fail(err)
	}
	return n, nil
}

// receive reads the answer to request, up to limit bytes, into buffer. It returns what follows the header.
func (c *conn) receive(request kmsg.Request, buffer *[]byte, limit int) ([]byte, error) {
	var head [8]byte
	c.inFlight, c.unread = false, len(head)
	if _, err := io.ReadFull(c, head[:]); err != nil {
		return nil, err
	}
	size, correlation := int32(binary.BigEndian.Uint32(head[:])), int32(binary.BigEndian.Uint32(head[4:]))
	if size < 4 || correlation != c.correlation {
		return nil, c.fail(errNotKafka)
	}
	c.unread = int(size) - 4
	body := kbin.Reader{Src: resize(buffer, min(c.unread, limit))}
	if _, err := io.ReadFull(c, body.Src); err != nil {
		return nil, err
	}
	if request.IsFlexible() {
		kmsg.SkipTags(&body)
	}
	return body.Src, nil
}

// resize makes a buffer n bytes long, and does not keep its content.
func resize(buffer *[]byte, n int) []byte {
	if cap(*buffer) < n {
		*buffer = nil // The collector may need the old one's room for the new.
		*buffer = make([]byte, n, n+min(n/4, 1<<20))
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// ask sends a request and decodes its answer.
func (c *conn) ask(request kmsg.Request, answer kmsg.Response) error {
	if err := c.setVersion(request); err != nil {
		return err
	}
	if err := c.send(request); err != nil {
		return err
	}
	body, err := c.receive(request, new([]byte), maxAnswerBytes)
	if err != nil {
		return err
	}
	if answer.SetVersion(request.GetVersion()); answer.ReadFrom(body) != nil {
		return c.fail(errNotKafka)
	}
	c.ifRebuffed = ""
	return nil
}
