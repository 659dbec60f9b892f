package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// dnsLabel keeps a store from choosing an id, such as "*", that would match other stores' names.
var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// StoreCertificate returns a DER certificate for wire.StoreServerName(id) and a PKIX public key.
func (a *Authority) StoreCertificate(id string, publicKey []byte, now time.Time, lifetime time.Duration) ([]byte, error) {
	if !dnsLabel.MatchString(id) {
		return nil, fmt.Errorf("store id %.64q is not a DNS label", id)
	}
	key, err := x509.ParsePKIXPublicKey(publicKey)
	if err != nil {
		return nil, fmt.Errorf("parsing the public key of store %s: %w", id, err)
	}
	return a.issue(wire.StoreServerName(id), key, now, lifetime)
}

func (a *Authority) issue(name string, key crypto.PublicKey, now time.Time, lifetime time.Duration) ([]byte, error) {
	template := &x509.Certificate{
		DNSNames:    []string{name},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.ca, key, a.caKey)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate for %s: %w", name, err)
	}
	return der, nil
}

// ServerTLS serves wire.OperatorServerName. Its key and certificate are replaced halfway through
// their lifetime, by the clock that now reads.
func (a *Authority) ServerTLS(now func() time.Time, lifetime time.Duration) *tls.Config {
	var mu sync.Mutex
	var current *tls.Certificate
	var renewAt time.Time
	get := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		// Round drops the monotonic reading. Certificates expire by the wall clock, which keeps running
		// while a machine is suspended.
		at := now().Round(0)
		if at.Before(renewAt) {
			return current, nil
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, fmt.Errorf("generating the operator's key: %w", err)
		}
		der, err := a.issue(wire.OperatorServerName, key.Public(), at, lifetime)
		if err != nil {
			return nil, err
		}
		current = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
		renewAt = at.Add(lifetime / 2)
		return current, nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: get}
}

// ParseCA returns a pool that trusts only the given PEM certificate.
func ParseCA(caPEM []byte) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(caPEM) {
		return nil, errors.New("the CA holds no PEM certificate")
	}
	return roots, nil
}

// ClientTLS accepts only the server with this name: wire.OperatorServerName or a wire.StoreServerName.
func ClientTLS(roots *x509.CertPool, serverName string) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: serverName}
}
