package kafka

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchWait is how long a broker may take to find records.
	fetchWait = 500 * time.Millisecond
	// maxFetchBytes is the most that is asked for. A broker gives the first batch whole, however large it is.
	maxFetchBytes = 2 << 20
	// heldBytes is how much of an answer is held in memory. A larger batch is decoded as it arrives.
	heldBytes = 2 * maxFetchBytes

	// The versions of Fetch that added something to the answer.
	fetchWithLogStart, fetchWithSessions, fetchWithReplica, fetchWithTopicID = 5, 7, 11, 13
)

// fetched is the answer to a fetch from one partition.
type fetched struct {
	code     int16
	throttle time.Duration
	// stableEnd and logStart are -1 if the broker does not give them.
	stableEnd, logStart int64
	// aborted is sorted by first offset.
	aborted []transaction
	// batches is the part that is in memory, and unheld more bytes of them are still in the connection.
	batches []byte
	unheld  int
}

type transaction struct{ producer, firstOffset int64 }

// sendFetch asks for the batches of one partition, from the one that holds offset.
func (t *Topic) sendFetch(broker *conn, l layout, partition int32, offset int64, maxBytes int32, wait time.Duration) (*kmsg.FetchRequest, error) {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = partition, l.leaders[partition].epoch, offset, maxBytes
	request := kmsg.NewPtrFetchRequest()
	// The partition's limit is the only one. At the request's own, kfake leaves out the aborted transactions.
	request.IsolationLevel, request.MinBytes, request.MaxBytes = readCommitted, 1, math.MaxInt32
	request.MaxWaitMillis = int32(wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.source.GetTopic(), TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	if err := broker.setVersion(request); err != nil {
		return nil, err
	}
	if l.hexID() == "" {
		request.Version = min(request.Version, fetchWithTopicID-1)
	}
	return request, broker.send(request)
}

// receiveFetch decodes an answer up to its batches. kmsg cannot, because it needs them all in memory.
func receiveFetch(broker *conn, request *kmsg.FetchRequest, buffer *[]byte) (fetched, error) {
	body, err := broker.receive(request, buffer, heldBytes)
	if err != nil {
		return fetched{}, err
	}
	r := fieldReader{Reader: kbin.Reader{Src: body}, flexible: request.IsFlexible()}
	f := fetched{throttle: time.Duration(r.Int32()) * time.Millisecond, stableEnd: -1, logStart: -1}
	if request.Version >= fetchWithSessions {
		f.code = r.Int16()
		r.Int32() // The session.
	}
	size := 0
	if f.code == 0 && r.enterPartition(request.Version) {
		size = f.decodePartition(&r, request.Version)
	}
	f.batches = r.Src[:min(size, len(r.Src))]
	if f.unheld = size - len(f.batches); !r.Ok() || f.unheld > broker.unread {
		return fetched{}, broker.fail(errNotKafka)
	}
	broker.ifRebuffed = ""
	return f, nil
}

// decodePartition returns the size of the batches, which come next.
func (f *fetched) decodePartition(r *fieldReader, version int16) int {
	r.Int32() // The partition.
	f.code = r.Int16()
	r.Int64() // The high watermark.
	f.stableEnd = r.Int64()
	if version >= fetchWithLogStart {
		f.logStart = r.Int64()
	}
	for n := r.length(); n > 0 && r.Ok(); n-- {
		f.aborted = append(f.aborted, transaction{producer: r.Int64(), firstOffset: r.Int64()})
		if r.flexible {
			kmsg.SkipTags(&r.Reader)
		}
	}
	slices.SortFunc(f.aborted, func(a, b transaction) int { return cmp.Compare(a.firstOffset, b.firstOffset) })
	if version >= fetchWithReplica {
		r.Int32() // Another replica to read from, which is named only to a client that gives its rack.
	}
	return r.length()
}

// fieldReader hides that flexible versions write lengths in another way.
type fieldReader struct {
	kbin.Reader
	flexible bool
}

// length reads that of an array or of bytes, and gives 0 for null.
func (r *fieldReader) length() int {
	if r.flexible {
		return max(int(r.Uvarint())-1, 0)
	}
	return max(int(r.Int32()), 0)
}

// enterPartition skips to the only partition. A throttled answer has none.
func (r *fieldReader) enterPartition(version int16) bool {
	switch {
	case r.length() == 0:
		return false
	case version >= fetchWithTopicID:
		r.Uuid()
	case r.flexible:
		r.Span(r.length())
	default:
		r.Span(int(r.Int16()))
	}
	return r.length() > 0
}
