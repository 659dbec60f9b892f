package endpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/operator/dispatch"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxRequests bounds the requests that are answered at once, and so the pages in memory. Refused clients try again.
const maxRequests = 16

// WriteTimeout bounds a response, or one piece of it, so that a caller that stops reading cannot hold a connection for ever.
const WriteTimeout = time.Minute

// maxLookUps bounds the concurrent API requests for tickets that the cache lacks. Anyone can cause one, with a made-up secret.
const maxLookUps = 16

// Server answers the CLI for one term.
type Server struct {
	// Cached and Uncached read the API.
	Cached, Uncached client.Reader
	Dispatcher       *dispatch.Dispatcher
	Recorder         *events.Recorder
	Journals         *Journals
	Pods             podspec.Settings
	// Preauth limits the connections that have not yet shown a ticket.
	Preauth *preauth.Limiter

	lookUps atomic.Int32
}

// refusal is an error with an HTTP status. Any other error is taken as temporary, and answered with 503.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

// Handler serves the paths below JobPath.
func (s *Server) Handler() http.Handler {
	logTicket := func() client.Object { return &v1alpha1.LogTicket{} }
	debugTicket := func() client.Object { return &v1alpha1.DebugTicket{} }
	busy := make(chan struct{}, maxRequests)
	mux, job := http.NewServeMux(), "GET "+JobPath("{namespace}", "{name}", "{uid}")
	mux.Handle(job+"series", handle(s, busy, logTicket, s.series, asJSON))
	mux.Handle(job+"logs", handle(s, busy, logTicket, s.logs, asProto))
	mux.Handle(job+"events", handle(s, busy, logTicket, s.events, asProto))
	mux.Handle(job+"replay", handle(s, busy, debugTicket, s.replay, asJSON))
	// Output may take minutes to send, so it has a limit of its own and cannot hold up logs.
	mux.Handle(job+"output", s.guard(make(chan struct{}, maxRequests), logTicket, s.output))
	return mux
}

func asJSON[T any](value T) (body []byte, contentType string, err error) {
	body, err = json.Marshal(value)
	return body, "application/json", err
}

func asProto(page *wire.JournalPage) (body []byte, contentType string, err error) {
	body, err = proto.Marshal(page)
	return body, "application/x-protobuf", err
}

// handle answers with one encoded value.
func handle[T any](s *Server, busy chan struct{}, ticket func() client.Object, answer func(*http.Request, *v1alpha1.Job) (T, error),
	encode func(T) (body []byte, contentType string, err error),
) http.HandlerFunc {
	return s.guard(busy, ticket, func(w http.ResponseWriter, r *http.Request, job *v1alpha1.Job) error {
		value, err := answer(r, job)
		if err != nil {
			return err
		}
		body, contentType, err := encode(value)
		if err == nil {
			w.Header().Set("Content-Type", contentType)
			_, _ = w.Write(body) // It fails only if the caller has left.
		}
		return err
	})
}

// guard lets a request through only with a ticket of one kind in the Job's namespace. answer may return an error only
// before it has written anything.
func (s *Server) guard(busy chan struct{}, ticket func() client.Object, answer func(http.ResponseWriter, *http.Request, *v1alpha1.Job) error) http.HandlerFunc {
	serve := func(w http.ResponseWriter, r *http.Request) error {
		job, err := s.admit(r, ticket())
		if err != nil {
			return err
		}
		select {
		case busy <- struct{}{}:
			defer func() { <-busy }()
		default:
			return refuse(http.StatusTooManyRequests, "it is busy with other readers")
		}
		return answer(w, r, job)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, err.Error(), refused.status)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// admit checks the request's ticket, and only then looks up its Job, so that a caller with no ticket
// cannot learn whether the Job exists.
func (s *Server) admit(r *http.Request, ticket client.Object) (*v1alpha1.Job, error) {
	ctx, secret := r.Context(), r.Header.Get(SecretHeader)
	namespace, name := r.PathValue("namespace"), r.PathValue("name")
	noTicket := refuse(http.StatusForbidden, "it is not a current ticket of the right kind in that namespace")
	if secret == "" || len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, noTicket
	}
	key := client.ObjectKey{Namespace: namespace, Name: v1alpha1.TicketName(secret)}
	if s.Cached.Get(ctx, key, ticket) != nil {
		defer s.lookUps.Add(-1)
		if s.lookUps.Add(1) > maxLookUps {
			return nil, refuse(http.StatusTooManyRequests, "it is busy checking other tickets")
		}
		if err := s.Uncached.Get(ctx, key, ticket); err != nil {
			return nil, cmp.Or(client.IgnoreNotFound(err), noTicket)
		}
	}
	if timeLeft(ticket, time.Now()) <= 0 {
		return nil, noTicket
	}
	s.Preauth.Admit(r.RemoteAddr)
	var err error
	for _, reader := range []client.Reader{s.Cached, s.Uncached} { // The Job may be too new for the cache.
		job := &v1alpha1.Job{}
		if err = reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, job); err == nil && string(job.UID) == r.PathValue("uid") {
			return job, nil
		}
	}
	return nil, cmp.Or(client.IgnoreNotFound(err), refuse(http.StatusNotFound, "job %s has been deleted", name))
}
