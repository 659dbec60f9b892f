package store

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	maxQueryBytes = 1 << 20
	// maxUnauthenticated is how many connections may be waiting to send a grant. A stage's tasks can all dial at once.
	maxUnauthenticated = 4096
	// idleTimeout is longer than a client's, so that an upload never meets a connection that is closing.
	idleTimeout = 2 * time.Minute
)

var (
	errBadRequest = errors.New("bad request")
	errNotGranted = errors.New("the grant does not allow this in the scope")
)

// A Server serves one folder. It completes no handshake until it has credentials.
type Server struct {
	id        string
	disk      *disk
	key       *ecdsa.PrivateKey
	publicKey []byte
	http      *http.Server
	limiter   *preauth.Limiter
	maps      packMaps
	departure departure
	moves     moves
	// working counts the connections and the moves, since any of them may write to the disk.
	working sync.WaitGroup

	credentials atomic.Pointer[credentials]
	// epoch is the highest that an order has carried.
	epoch atomic.Uint64
}

// NewServer loads what a folder holds, and generates a new id and key for the store.
func NewServer(dir string, room Room, log *slog.Logger) (*Server, error) {
	s := &Server{id: newID(), limiter: preauth.NewLimiter(maxUnauthenticated)}
	var err error
	if s.disk, err = openDisk(dir, room, log); err != nil {
		return nil, fmt.Errorf("opening the store's folder: %w", err)
	}
	if s.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if s.publicKey, err = x509.MarshalPKIXPublicKey(s.key.Public()); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.Handle("PUT /v1/blocks/{scope}/{inputs}/{index}", s.granted(wire.RightWrite, s.departure.awaiting(s.putBlock)))
	mux.Handle("POST /v1/blocks/{scope}/{inputs}/"+blockquery.AdoptPath, s.granted(wire.RightWrite, s.departure.awaiting(s.adoptBlocks)))
	mux.Handle("POST /v1/blocks/{scope}/{inputs}/"+exportPath, s.granted(wire.RightRead, s.exportBlocks))
	mux.Handle("POST /v1/blocks/{scope}/{inputs}/{operation}", s.granted(wire.RightRead, s.departure.awaiting(s.queryBlocks)))
	mux.Handle("POST /v1/journals/{scope}/{name}", s.granted(wire.RightWrite, s.appendJournal))
	mux.Handle("GET /v1/journals/{scope}/{name}", s.granted(wire.RightRead, s.readJournal))
	// Bodies have no time limit, since commands set their pace. TCP keep-alives find peers that are gone.
	s.http = &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: wire.StallTimeout,
		MaxHeaderBytes:    preauth.MaxHeaderBytes,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnState:         s.countConnection,
	}
	return s, nil
}

// countConnection relies on net/http to report a connection as closed only once its handler has returned.
func (s *Server) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.working.Add(1)
	case http.StateClosed:
		s.working.Done()
	default:
	}
}

func newID() string { return strings.ToLower(rand.Text()) }

// Hello returns the store's first report, which has the id and the key that its certificate must be issued for.
func (s *Server) Hello(address string) *wire.StoreHello {
	return &wire.StoreHello{Id: s.id, Address: address, PublicKey: s.publicKey, Epoch: s.epoch.Load()}
}

// SetCredentials replaces the certificate for new connections, and the grant key for new requests.
func (s *Server) SetCredentials(c *wire.StoreCredentials) {
	s.credentials.Store(&credentials{
		certificate: tls.Certificate{Certificate: [][]byte{c.GetCertificate()}, PrivateKey: s.key},
		grantKey:    c.GetGrantKey(),
		verified:    map[string]auth.Grant{},
	})
}

// Serve serves HTTP/1.1 over TLS until Close, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	err := s.http.Serve(storeapi.Listener{Listener: s.limiter.Listener(listener), Config: &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if c := s.credentials.Load(); c != nil {
				return &c.certificate, nil
			}
			return nil, errors.New("the operator has not yet issued a certificate")
		},
	}})
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close ends all connections, and returns once nothing writes to the folder, so that it can be removed or served again.
func (s *Server) Close() error {
	defer s.working.Wait()
	return s.http.Close()
}

// A handler answers a request about a scope.
type handler func(w http.ResponseWriter, r *http.Request, scope string) error

// granted calls handle only if the request's grant has this right in its scope, and turns errors into statuses.
func (s *Server) granted(right wire.Right, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		grant, err := s.grantOf(r)
		if err != nil {
			w.Header().Set("Connection", "close") // Otherwise net/http would wait for the body before it answers.
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		s.limiter.Admit(r.RemoteAddr)
		scope := r.PathValue("scope")
		if err := checkScope(grant, right, scope); err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		if err := handle(w, r, scope); err != nil {
			// Read the whole body, or a client that is still sending may see a reset instead of the status.
			_, _ = io.Copy(io.Discard, r.Body)
			http.Error(w, err.Error(), statusOf(err))
		}
	}
}

func (s *Server) grantOf(r *http.Request) (auth.Grant, error) {
	signed, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return s.credentials.Load().verify(signed, time.Now())
}

func checkScope(grant auth.Grant, right wire.Right, scope string) error {
	if !grant.Allows(right, scope) || !validName.MatchString(scope) {
		return fmt.Errorf("%w %.140q", errNotGranted, scope)
	}
	return nil
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNotGranted):
		return http.StatusForbidden
	case errors.Is(err, errFull), errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return http.StatusInsufficientStorage
	case errors.Is(err, errBadRequest), errors.Is(err, shuffle.ErrDamaged):
		return http.StatusBadRequest
	default:
		return http.StatusInternalServerError
	}
}

func datasetIn(r *http.Request, scope string) (datasetID, error) {
	inputs, err := strconv.ParseUint(r.PathValue("inputs"), 16, 64)
	if err != nil {
		return datasetID{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return datasetID{scope, inputs}, nil
}

func (s *Server) putBlock(w http.ResponseWriter, r *http.Request, scope string) error {
	id, err := datasetIn(r, scope)
	if err != nil {
		return err
	}
	index, err := strconv.ParseUint(r.PathValue("index"), 10, 32)
	if err != nil || index >= wire.MaxTasks {
		return fmt.Errorf("%w: the index is not a number below %d", errBadRequest, wire.MaxTasks)
	}
	kept, err := s.disk.put(id, uint32(index), r.Body)
	if err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(kept)
}

func (s *Server) queryBlocks(w http.ResponseWriter, r *http.Request, scope string) error {
	id, err := datasetIn(r, scope)
	if err != nil {
		return err
	}
	q := &query{disk: s.disk, id: id}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxQueryBytes))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, &q.Query); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	if q.from, err = openDataset(s.disk.datasetDir(id)); err != nil {
		return err
	}
	defer q.from.close()
	q.from.maps = &s.maps
	s.disk.touch(scope)

	operation := blockquery.Operation(r.PathValue("operation"))
	if err := q.prepare(operation, stillWorking(r.Context(), w)); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := q.send(w); err != nil {
		// The status has already been sent, so only breaking the connection can report the failure.
		panic(http.ErrAbortHandler)
	}
	return nil
}

func journalIn(r *http.Request) (string, error) {
	name := r.PathValue("name")
	if !validName.MatchString(name) {
		return "", fmt.Errorf("%w: %.140q cannot name a journal", errBadRequest, name)
	}
	return name, nil
}

func (s *Server) appendJournal(_ http.ResponseWriter, r *http.Request, scope string) error {
	name, err := journalIn(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, storeapi.MaxAppendBytes+1))
	if err != nil {
		return err
	}
	if _, length := storeapi.ParseRecords(body); length == 0 || length < len(body) || length > storeapi.MaxAppendBytes {
		return fmt.Errorf("%w: the body is not up to %d bytes of records", errBadRequest, storeapi.MaxAppendBytes)
	}
	return s.disk.appendRecords(scope, name, body)
}

func (s *Server) readJournal(w http.ResponseWriter, r *http.Request, scope string) error {
	name, err := journalIn(r)
	if err != nil {
		return err
	}
	cursor, err := strconv.ParseUint(r.URL.Query().Get("cursor"), 10, 63)
	if err != nil {
		return fmt.Errorf("%w: the cursor: %w", errBadRequest, err)
	}
	page, err := s.disk.readJournal(scope, name, int64(cursor))
	if err != nil {
		return err
	}
	encoded, err := proto.Marshal(page)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}
