package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// connectTimeout bounds the dial, and then the TLS handshake.
const connectTimeout = 10 * time.Second

// What it means when a broker hangs up at each point of a new connection.
const (
	hintNoTLS = "did not take up TLS, which " + keyCA + ", " + keyCert + " or the mechanism PLAIN in kafka.secret turns on; " +
		"this port may be for plain text"
	hintWantsTLS = "did not take up a connection in plain text; if this port is for TLS, give kafka.secret a " + keyCA +
		", which may be empty for a public authority"
	hintWantsCertificate = "hung up after the TLS handshake; check " + keyCert + " and " + keyKey + " in kafka.secret"
	hintWantsLogin       = "hung up at the first request; it may need a " + keyUsername + " and " + keyPassword + " in kafka.secret"
)

func (c *call) endpoint(address string) endpoint { return endpoint{address, c.source.GetSecret()} }

// withConn lends use a connection to a broker.
func (c *call) withConn(address string, use func(*conn) error) (err error) {
	idle := &c.clients.idle
	lent := idle.take(c.endpoint(address))
	if lent == nil {
		if lent, err = c.connect(address); err != nil {
			return err
		}
	}
	lent.call = c
	stop := context.AfterFunc(c.ctx, lent.close)
	err = use(lent)
	lent.call = nil
	// After a refusal the next try must read the Secret again, as it may name another user by then.
	if stop() && lent.reusable() && reasonOf(err) != wire.ReasonBrokerRefused {
		idle.put(lent)
		return err
	}
	lent.close()
	if lent.broken != nil && c.ctx.Err() == nil { // The broker's other connections are likely as dead.
		idle.drop(func(other *conn) bool { return other.endpoint == lent.endpoint })
	}
	return err
}

func (c *call) connect(address string) (*conn, error) {
	credentials, err := loadCredentials(c.clients.secretsDir, c.source.GetSecret())
	if err != nil {
		return nil, err
	}
	fresh := &conn{endpoint: c.endpoint(address), call: c, offered: map[int16]versionRange{kmsg.ApiVersions.Int16(): {}}}
	err = c.await(address, func() (err error) {
		fresh.socket, err = (&net.Dialer{Timeout: connectTimeout}).DialContext(c.ctx, "tcp", address)
		return err
	})
	if err != nil {
		return nil, fresh.fail(err)
	}
	defer context.AfterFunc(c.ctx, fresh.close)()
	if err := fresh.greet(credentials); err != nil {
		fresh.close()
		return nil, err
	}
	return fresh, nil
}

func (c *conn) greet(credentials credentials) error {
	c.stream, c.ifRebuffed = c.socket, hintWantsTLS
	if credentials.tls != nil {
		if err := c.startTLS(credentials.tls); err != nil {
			return err
		}
	}
	var versions kmsg.ApiVersionsResponse
	if err := c.ask(kmsg.NewPtrApiVersionsRequest(), &versions); err != nil {
		return err
	}
	for _, key := range versions.ApiKeys {
		c.offered[key.ApiKey] = versionRange{key.MinVersion, key.MaxVersion}
	}
	if credentials.login == nil {
		c.ifRebuffed = hintWantsLogin
		return nil
	}
	return c.logIn(credentials.login)
}

func (c *conn) startTLS(config *tls.Config) error {
	config.ServerName, _, _ = net.SplitHostPort(c.address) // The dial has checked the address.
	secured := tls.Client(c.socket, config)
	_ = secured.SetDeadline(time.Now().Add(connectTimeout)) // If this fails, so does the handshake.
	c.ifRebuffed = hintNoTLS
	if err := c.call.await(c.address, secured.Handshake); err != nil {
		return c.fail(err)
	}
	c.stream, c.ifRebuffed = secured, hintWantsCertificate
	return nil
}

// logIn does not renew a session. When one expires the broker hangs up, and the next try connects again.
func (c *conn) logIn(mechanism sasl.Mechanism) error {
	var handshake kmsg.SASLHandshakeResponse
	if err := c.ask(&kmsg.SASLHandshakeRequest{Mechanism: mechanism.Name()}, &handshake); err != nil {
		return err
	}
	if handshake.ErrorCode == kerr.UnsupportedSaslMechanism.Code {
		return refused("broker %s does not offer %s; set %s in Secret %s to one of: %s", c.address, mechanism.Name(),
			keyMechanism, c.secret, strings.Join(slices.Sorted(slices.Values(handshake.SupportedMechanisms)), ", "))
	} else if handshake.ErrorCode != 0 {
		return refused("broker %s takes no login on this port, but Secret %s has a %s", c.address, c.secret, keyUsername)
	}
	// The broker's own words are left out, as some put a new request id in them each time.
	rejection := fmt.Sprintf("rejected the %s and %s of Secret %s (%s %s)", keyUsername, keyPassword, c.secret, keyMechanism, mechanism.Name())
	session, message, err := mechanism.Authenticate(c.call.ctx, c.address)
	for done := false; err == nil && !done; {
		var answer kmsg.SASLAuthenticateResponse
		c.ifRebuffed = rejection
		if err := c.ask(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}, &answer); err != nil {
			return err
		}
		if err = kerr.ErrorForCode(answer.ErrorCode); err == nil {
			done, message, err = session.Challenge(answer.SASLAuthBytes)
		}
	}
	if err != nil {
		return refused("broker %s %s", c.address, rejection)
	}
	return nil
}
