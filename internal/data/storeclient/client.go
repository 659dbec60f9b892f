// Package storeclient is a task's whole data path: it stores the task's output as a block, plans
// shuffles, and gathers the task's input from the stores. It also writes and reads journals.
//
// An error that a store is to blame for is a *wire.Failure that names the store.
package storeclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/data/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Config says who a client is and whom it trusts.
type Config struct {
	// Roots holds the CA of the stores' certificates.
	Roots *x509.CertPool
	// Grant returns the current grant. It is called for each request.
	Grant func() string
	// Node is where the client runs. Bytes from that node's store count as local.
	Node string
	// StallTimeout defaults to wire.StallTimeout.
	StallTimeout time.Duration
}

// A Client talks to any number of stores, and keeps its connections. It is safe for concurrent use.
type Client struct {
	config    Config
	transport *http.Transport
}

// addressKey carries a store's address to the dialer. A URL has the name in the store's certificate
// instead, so that neither a handshake nor a kept connection can take one store for another.
type addressKey struct{}

// New returns a client. It does not dial.
func New(config Config) *Client {
	config.StallTimeout = cmp.Or(config.StallTimeout, wire.StallTimeout)
	return &Client{config: config, transport: &http.Transport{
		DialTLSContext:      config.dial,
		DisableCompression:  true,
		MaxIdleConns:        128,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     30 * time.Second,
	}}
}

func (c Config) dial(ctx context.Context, network, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.StallTimeout)
	defer cancel()
	address, _ := ctx.Value(addressKey{}).(string)
	plain, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	name := (&url.URL{Host: host}).Hostname()
	conn := storeapi.NewConn(tls.Client, plain, &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: c.Roots, ServerName: name})
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close() // Nothing was sent on it.
		return nil, err
	}
	return conn, nil
}

// WithGrant returns a client that shows this grant, over the same connections.
func (c *Client) WithGrant(grant string) *Client {
	granted := *c
	granted.config.Grant = func() string { return grant }
	return &granted
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// A call is one request to a store, and the body of its response.
//
// Its watchdog runs only while the caller waits for the store, so a slow command is never a stall.
type call struct {
	client   *Client
	store    *wire.Store
	caller   context.Context
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	body     io.ReadCloser
}

var errStalled = errors.New("stalled")

func (c *Client) newCall(ctx context.Context, store *wire.Store) *call {
	k := &call{client: c, store: store, caller: ctx}
	k.ctx, k.cancel = context.WithCancelCause(context.WithValue(ctx, addressKey{}, store.GetAddress()))
	k.watchdog = time.AfterFunc(c.config.StallTimeout, func() { k.cancel(errStalled) })
	return k
}

func (k *call) watch() { k.watchdog.Reset(k.client.config.StallTimeout) }

// send returns once the store has accepted the request.
func (k *call) send(method, target string, body io.Reader) error {
	if k.store == nil {
		return k.fail(errors.New("no store was assigned"))
	}
	ctx := httptrace.WithClientTrace(k.ctx, &httptrace.ClientTrace{
		Got1xxResponse: func(int, textproto.MIMEHeader) error {
			k.watch()
			return nil
		},
	})
	path, query, _ := strings.Cut(target, "?")
	location := url.URL{Scheme: "https", Host: wire.StoreServerName(k.store.GetId()), Path: path, RawQuery: query}
	request, err := http.NewRequestWithContext(ctx, method, location.String(), body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+k.client.config.Grant())
	response, err := k.client.transport.RoundTrip(request)
	if err != nil {
		return k.fail(err)
	}
	k.body = response.Body
	if response.StatusCode == http.StatusOK {
		return nil
	}

	text, _ := io.ReadAll(io.LimitReader(k, 1024)) // The status matters more than the text.
	text = bytes.TrimSpace(text)
	switch response.StatusCode {
	case http.StatusInsufficientStorage:
		return storeFailure(k.store, wire.Failure_CLASS_STORE_FULL, wire.ReasonStoreFull, "has no room: %s", text)
	case http.StatusBadRequest:
		return fmt.Errorf("the store on node %s refused a request: %s", k.store.GetNode(), text)
	default:
		return k.fail(fmt.Errorf("%s: %s", response.Status, text))
	}
}

// Read reads the body of the response.
func (k *call) Read(p []byte) (int, error) {
	k.watch()
	n, err := k.body.Read(p)
	k.watchdog.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = k.fail(err)
	}
	return n, err
}

// fail blames the store for a broken call, unless the caller gave up.
func (k *call) fail(err error) error {
	var failure *wire.Failure
	switch {
	case k.caller.Err() != nil:
		return k.caller.Err()
	case errors.As(err, &failure):
		return err
	case errors.Is(context.Cause(k.ctx), errStalled):
		err = fmt.Errorf("it was silent for %s", k.client.config.StallTimeout)
	}
	return storeFailure(k.store, wire.Failure_CLASS_STORE_UNREACHABLE, wire.ReasonStoreUnreachable, "cannot be used: %v", err)
}

// close keeps the connection only if the body has been read to its end.
func (k *call) close() {
	k.watchdog.Stop()
	if k.body != nil {
		_ = k.body.Close() // Nothing more is wanted of it.
	}
	k.cancel(nil)
}

func storeFailure(store *wire.Store, class wire.Failure_Class, reason, format string, args ...any) *wire.Failure {
	message := fmt.Sprintf("the store on node %s (%s) ", store.GetNode(), store.GetAddress()) + fmt.Sprintf(format, args...)
	return &wire.Failure{Class: class, Reason: reason, Store: store.GetId(), Message: strings.ToValidUTF8(message, "?")}
}

// exchange makes a request whose response is small.
func (c *Client) exchange(ctx context.Context, store *wire.Store, method, target string, body []byte) ([]byte, error) {
	k := c.newCall(ctx, store)
	defer k.close()
	if err := k.send(method, target, bytes.NewReader(body)); err != nil {
		return nil, err
	}
	return io.ReadAll(k)
}
