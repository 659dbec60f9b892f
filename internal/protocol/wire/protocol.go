package wire

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	// Revision goes up with each release in which a runner must do a task differently, or know a new field.
	// A pod keeps its runner through an upgrade, so the operator replaces pods of any other revision.
	Revision = 6

	// Audience is the only audience whose tokens the operator accepts.
	Audience = "millrace.dev"
	// OperatorServerName is the name in the operator's certificate, whatever its address.
	OperatorServerName = "operator.millrace.internal"

	// HeartbeatInterval is how often runners and stores report.
	HeartbeatInterval = time.Second
	// StallTimeout is how long a transfer waits for a store that sends nothing.
	StallTimeout = 10 * time.Second
	// StandbyPatience is how long a runner holds a task that it cannot start.
	StandbyPatience = 500 * time.Millisecond
	// PodGrace is how long a task pod has to end, unless its template says otherwise.
	PodGrace = 5 * time.Second

	// MaxMessageBytes bounds one message on a stream.
	MaxMessageBytes = 64 << 20
	// MaxRecordBytes bounds one line.
	MaxRecordBytes = 64 << 20
	// MaxTasks bounds the tasks of one stage.
	MaxTasks = 1_000_000
	// MaxCollectedBytes bounds all of a Job's collected results.
	MaxCollectedBytes = 256 << 10

	// CacheScopePrefix starts the scopes that outlive their Job.
	CacheScopePrefix = "cache-"
)

// StoreServerName is the name in the certificate of the store with this id.
func StoreServerName(id string) string { return id + ".store.millrace.internal" }

// IsCacheScope reports whether a scope holds cached output.
func IsCacheScope(scope string) bool { return strings.HasPrefix(scope, CacheScopePrefix) }

// A cache that is kept by input has a scope for each Job that fills it. Their names are equal up to familyEnd.
const familyEnd = "_"

// FamilyScope names one Job's scope of the cache by input that has this key.
func FamilyScope(key, job string) string { return CacheScopePrefix + key + familyEnd + job }

// SeriesScope names the journals that one store took for a Job between two seals. They keep that name on any store.
func SeriesScope(job, series string) string { return job + familyEnd + series }

// SeriesOf returns the id in a SeriesScope.
func SeriesOf(scope string) string {
	_, series, _ := strings.Cut(scope, familyEnd)
	return series
}

// Family returns what a grant must name to cover a scope. One entry covers all the scopes of a cache by input,
// or all the series of a Job, which may be too many to list.
func Family(scope string) string {
	family, _, _ := strings.Cut(scope, familyEnd)
	return family
}

// DigestTerm is one block's share of its dataset's digest, which is the wrapping sum of them all.
// A sum can be kept up to date block by block, in any order.
func DigestTerm(index uint32, blockDigest uint64) uint64 {
	var term [12]byte
	binary.LittleEndian.PutUint32(term[:], index)
	binary.LittleEndian.PutUint64(term[4:], blockDigest)
	return xxh3.Hash(term[:])
}

// StagingPrefix starts the name of every staging area. The dot hides the folder from wildcards.
const StagingPrefix = ".millrace-"

// StagingName names the folder in which a stage's output waits to be published.
func StagingName(jobUID string, stage int32) string {
	return fmt.Sprintf("%s%s-%d", StagingPrefix, jobUID, stage)
}
