package kafka

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchWait is how long a broker may take to find records.
	fetchWait = 500 * time.Millisecond
	// maxFetchBytes is the most that is asked for. A broker gives the first batch whole, however large it is.
	maxFetchBytes = 2 << 20
)

// fetched is the answer to a fetch from one partition.
type fetched struct {
	kmsg.FetchResponseTopicPartition
	throttle time.Duration
	err      error
}

// fetchByName keeps to the versions that name a topic, for one that has no id.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }

// sendFetch asks for batches from the one that holds offset, and does not wait for the answer.
func (s *scan) sendFetch(ctx context.Context, offset int64, wait time.Duration) <-chan fetched {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = s.Partition, s.leader.epoch, offset, s.fetchBytes
	fetch := kmsg.NewPtrFetchRequest()
	// The partition's limit is the only one. At the request's own, kfake leaves out the aborted transactions.
	fetch.IsolationLevel, fetch.MinBytes, fetch.MaxBytes = readCommitted, 1, math.MaxInt32
	fetch.MaxWaitMillis = int32(wait.Milliseconds())
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: s.source.GetTopic(), TopicID: s.topicID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	var request kmsg.Request = fetch
	if s.topicID == [16]byte{} {
		request = fetchByName{fetch}
	}
	result, leader := make(chan fetched, 1), s.leader
	go func() {
		answer, err := leader.Request(ctx, request)
		f := fetched{FetchResponseTopicPartition: kmsg.NewFetchResponseTopicPartition(), err: err}
		if whole, ok := answer.(*kmsg.FetchResponse); ok && err == nil {
			f.ErrorCode, f.throttle = whole.ErrorCode, time.Duration(whole.ThrottleMillis)*time.Millisecond
			if f.ErrorCode == 0 && len(whole.Topics) > 0 && len(whole.Topics[0].Partitions) > 0 { // A throttled answer has none.
				f.FetchResponseTopicPartition = whole.Topics[0].Partitions[0]
			}
		}
		result <- f
	}()
	return result
}

func (s *scan) receiveFetch(result <-chan fetched) (f fetched, err error) {
	s.await(s.leader.address, func() { f = <-result })
	switch {
	case f.err == nil:
		return f, s.check(f)
	case strings.Contains(f.err.Error(), "exceeds BrokerMaxReadBytes") && s.client.lastKey.Load() == int32(kmsg.Fetch): // kgo does not export it.
		return f, s.batchTooLarge(s.Start)
	}
	return f, s.client.explain(s.leader.address, f.err)
}
