package endpoint

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// grantLifetime allows for a store whose clock is ahead.
	grantLifetime = 10 * time.Minute
	// heartbeatLag is how long after a Job's end the stores' heartbeats may not yet name its journals.
	heartbeatLag = 10 * wire.HeartbeatInterval
	probeTimeout = 2 * time.Second
	probesAtOnce = 32
)

var errRollCall = errors.New("it is still waiting for the stores to report")

// Journals reaches any Job's journals, with the operator's own authority.
type Journals struct {
	authority *auth.Authority
	client    *storeapi.Client
}

// NewJournals does not dial.
func NewJournals(authority *auth.Authority) (*Journals, error) {
	roots, err := auth.ParseCA(authority.CAPEM())
	return &Journals{authority, storeapi.NewClient(storeapi.Config{Roots: roots})}, err
}

// Close closes the connections that are not in use.
func (j *Journals) Close() { j.client.Close() }

func (j *Journals) of(jobUID string) *storeapi.Client {
	return j.client.WithGrant(j.authority.Grant([]string{jobUID}, time.Now().Add(grantLifetime)))
}

// AppendEvents is for events.Config.
func (j *Journals) AppendEvents(ctx context.Context, store *wire.Store, jobUID string, records [][]byte) error {
	return j.of(jobUID).Append(ctx, store, jobUID, storeapi.JournalEvents, records)
}

func (s *Server) connected() (stores []coordinator.StoreUse, err error) {
	s.Dispatcher.Do(func(d *coordinator.Coordinator) {
		if stores = d.StoreUses(); !d.Settled() {
			err = errRollCall
		}
	})
	return stores, err
}

// stores lists those with journals of a Job, once all its events so far are in them.
func (s *Server) stores(r *http.Request, job *v1alpha1.Job) ([]Store, error) {
	all, err := s.connected()
	if err != nil {
		return nil, err
	}
	uid, ended := string(job.UID), job.Status.CompletionTime
	s.Recorder.Flush(r.Context(), uid)

	holds, journals := make([]bool, len(all)), s.Journals.of(uid)
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for i, store := range all {
		if holds[i] = slices.Contains(store.GetJournalScopes(), uid); !holds[i] && (ended == nil || time.Since(ended.Time) < heartbeatLag) {
			probes.Go(func() error {
				holds[i] = mayHold(r.Context(), journals, store.Store, uid)
				return nil
			})
		}
	}
	err = probes.Wait()
	var stores []Store
	for i, store := range all {
		if holds[i] {
			stores = append(stores, Store{ID: store.GetId(), Node: store.GetNode()})
		}
	}
	return stores, err
}

// mayHold looks for a journal that is newer than the store's last heartbeat.
func mayHold(ctx context.Context, journals *storeapi.Client, store *wire.Store, uid string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return slices.ContainsFunc([]string{storeapi.JournalEvents, storeapi.JournalLogs, storeapi.JournalFailures}, func(name string) bool {
		page, err := journals.ReadJournal(ctx, store, uid, name, 0)
		return err != nil || page.Next > 0
	})
}

func (s *Server) events(r *http.Request, job *v1alpha1.Job) (Page[[]byte], error) {
	uid := string(job.UID)
	return readPage(s, r, func(store *wire.Store, cursor int64) (Page[[]byte], error) {
		page, err := s.Journals.of(uid).ReadJournal(r.Context(), store, uid, storeapi.JournalEvents, cursor)
		return Page[[]byte]{Records: page.Records, Next: page.Next, Dropped: page.Dropped}, err
	})
}

func (s *Server) logs(r *http.Request, job *v1alpha1.Job) (Page[LogRecord], error) {
	uid, query := string(job.UID), r.URL.Query()
	filter := LogFilter{Step: query.Get("step"), Failed: query.Get("failed") == "true"}
	if query.Has("index") {
		index, err := taskIndex(r)
		if err != nil {
			return Page[LogRecord]{}, err
		}
		filter.Index = &index
	}
	return readPage(s, r, func(store *wire.Store, cursor int64) (Page[LogRecord], error) {
		logs, err := s.Journals.of(uid).ReadLogs(r.Context(), store, uid, filter, cursor)
		return Page[LogRecord]{Records: logs.Records, Next: logs.Next, Dropped: logs.Dropped}, err
	})
}

// readPage reads from the store and cursor that a request names. One store's trouble is not the request's.
func readPage[T any](s *Server, r *http.Request, read func(*wire.Store, int64) (Page[T], error)) (page Page[T], err error) {
	query := r.URL.Query()
	cursor, err := strconv.ParseInt(query.Get("cursor"), 10, 64)
	if err != nil || cursor < 0 {
		return page, refuse(http.StatusBadRequest, "the cursor must be a whole number")
	}
	stores, err := s.connected()
	i := slices.IndexFunc(stores, func(store coordinator.StoreUse) bool { return store.GetId() == query.Get("store") })
	if i < 0 {
		return Page[T]{Trouble: "its store is not connected"}, err
	}
	if page, err = read(stores[i].Store, cursor); err != nil {
		page = Page[T]{Trouble: err.Error()}
	}
	return page, nil
}

func taskIndex(r *http.Request) (uint32, error) {
	index, err := strconv.ParseUint(r.URL.Query().Get("index"), 10, 32)
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "the index must be a whole number")
	}
	return uint32(index), nil
}
