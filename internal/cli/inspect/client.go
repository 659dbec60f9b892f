// Package inspect asks the operator's endpoint for a Job's logs, events and replays. Its entry point is [Client].
//
// Each request carries the secret of a ticket that the user has created. The operator keeps no state for a
// reader and returns one page of one store's journal at a time, so a [Reader] merges the pages here.
package inspect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	retryInterval  = 250 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// Errors that callers tell apart.
var (
	// ErrUnavailable means that no leader answered. A later request may succeed.
	ErrUnavailable = errors.New("the operator is not answering")
	// ErrBadRequest means that the Job has no such step or task.
	ErrBadRequest = errors.New("bad request")
	// ErrGone means that the Job has been deleted.
	ErrGone = errors.New("not found")
	// ErrRefused means that the operator found no valid ticket for the request.
	ErrRefused = errors.New("the operator refused the ticket")
)

// Route is a way to reach the operator's endpoint.
type Route struct {
	HTTP *http.Client
	URL  string
}

// ThroughProxy is the route by way of the API server, to an operator in this namespace.
func ThroughProxy(cluster *rest.Config, namespace string) (Route, error) {
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return Route{}, err
	}
	httpClient, err := rest.HTTPClientFor(cluster)
	proxy := server.JoinPath("api/v1/namespaces", namespace, "services", "https:"+config.Service+":api", "proxy")
	return Route{HTTP: httpClient, URL: proxy.String()}, err
}

// Direct is the route to an operator at this host:port, whose certificate the CA has signed.
func Direct(address string, ca []byte) (Route, error) {
	roots, err := auth.ParseCA(ca)
	transport := &http.Transport{TLSClientConfig: auth.ClientTLS(roots, wire.OperatorServerName), IdleConnTimeout: requestTimeout}
	return Route{HTTP: &http.Client{Transport: transport}, URL: "https://" + address}, err
}

// Client asks the operator on a user's behalf. It is safe for concurrent use.
type Client struct {
	Route Route
	// User creates the tickets.
	User client.Writer
	// Patience is how long a request is tried again while the operator is unavailable.
	Patience time.Duration

	mu sync.Mutex
	// secrets holds the secret of the current LogTicket of each namespace.
	secrets map[string]secret
}

type secret struct {
	text    string
	renewAt time.Time
}

// Replay fetches what is needed to run one task of a step again. It creates a DebugTicket.
func (c *Client) Replay(ctx context.Context, job *v1alpha1.Job, step string, index uint32) (endpoint.Replay, error) {
	text, err := c.createTicket(ctx, &v1alpha1.DebugTicket{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace}})
	if err != nil {
		return endpoint.Replay{}, fmt.Errorf("asking for the right to debug: %w", err)
	}
	return fromJSON[endpoint.Replay](c.get(ctx, job, "replay", url.Values{"step": {step}, "index": {fmt.Sprint(index)}}, text))
}

func (c *Client) createTicket(ctx context.Context, ticket client.Object) (string, error) {
	text := rand.Text()
	ticket.SetName(v1alpha1.TicketName(text))
	return text, c.User.Create(ctx, ticket)
}

func (c *Client) logSecret(ctx context.Context, namespace string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Drop the monotonic clock, which stops while this machine is suspended: tickets expire by the wall clock.
	now := time.Now().Round(0)
	if held := c.secrets[namespace]; now.Before(held.renewAt) {
		return held.text, nil
	}
	text, err := c.createTicket(ctx, &v1alpha1.LogTicket{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
	if err != nil {
		return "", fmt.Errorf("asking for the right to read logs and events: %w", err)
	}
	if c.secrets == nil {
		c.secrets = map[string]secret{}
	}
	c.secrets[namespace] = secret{text, now.Add(v1alpha1.TicketLifetime / 2)}
	return text, nil
}

// read makes a request that needs a LogTicket.
func (c *Client) read(ctx context.Context, job *v1alpha1.Job, what string, query url.Values) ([]byte, error) {
	text, err := c.logSecret(ctx, job.Namespace)
	if err != nil {
		return nil, err
	}
	return c.get(ctx, job, what, query, text)
}

func (c *Client) readPage(ctx context.Context, job *v1alpha1.Job, journal string, query url.Values) (*wire.JournalPage, error) {
	page := &wire.JournalPage{}
	body, err := c.read(ctx, job, journal, query)
	if err == nil && proto.Unmarshal(body, page) != nil {
		err = errors.New("the operator's answer cannot be read; use a CLI of the operator's version")
	}
	return page, err
}

func fromJSON[T any](body []byte, err error) (answer T, _ error) {
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

func (c *Client) get(ctx context.Context, job *v1alpha1.Job, what string, query url.Values, secret string) (body []byte, err error) {
	err = c.patiently(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return c.exchange(ctx, job, what, query, secret, func(answer io.Reader) error {
			body, err = io.ReadAll(answer)
			return unavailable(err)
		})
	})
	return body, err
}

// patiently tries again while the operator is unavailable, until Patience is spent.
func (c *Client) patiently(ctx context.Context, try func() error) error {
	for giveUp := time.Now().Add(c.Patience); ; {
		if err := try(); !errors.Is(err, ErrUnavailable) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}

// unavailable marks an error of the connection as one that a later request may not have.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// exchange makes one request, and gives read the body of a good answer.
func (c *Client) exchange(ctx context.Context, job *v1alpha1.Job, what string, query url.Values, secret string, read func(io.Reader) error) error {
	target := c.Route.URL + endpoint.JobPath(job.Namespace, job.Name, string(job.UID)) + what + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	request.Header.Set(endpoint.SecretHeader, secret)
	response, err := c.Route.HTTP.Do(request)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return read(response.Body)
	}
	body, err := io.ReadAll(response.Body)
	return cmp.Or(unavailable(err), refusal(response.StatusCode, body))
}

// refusal is the error for an answer other than OK, from the operator or from the API server's proxy.
func refusal(code int, body []byte) error {
	message := string(bytes.TrimSpace(body))
	var status metav1.Status
	fromProxy := json.Unmarshal(body, &status) == nil && status.Message != ""
	if fromProxy {
		message = status.Message
	}
	switch {
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %s", ErrUnavailable, message)
	case fromProxy:
		return fmt.Errorf("reaching the operator (is it in the namespace of --millrace-namespace?): %s", message)
	case code == http.StatusBadRequest:
		return fmt.Errorf("%w: %s", ErrBadRequest, message)
	case code == http.StatusNotFound:
		return fmt.Errorf("%w: %s", ErrGone, message)
	case code == http.StatusForbidden:
		return fmt.Errorf("%w: %s", ErrRefused, message)
	}
	return errors.New(message)
}
