package kafkatest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"maps"
	"net"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Secret returns the data of a Secret that lets a client in right now. It is empty for a cluster that needs none.
func (c *Cluster) Secret() map[string][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.secret)
}

// RotatePassword gives a SCRAM user a new password, and closes every connection.
func (c *Cluster) RotatePassword(t testing.TB) {
	t.Helper()
	c.needFake(t)
	change := kadm.UpsertSCRAM{User: c.options.User, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: rand.Text()}
	if string(c.Secret()["mechanism"]) == "SCRAM-SHA-256" {
		change.Mechanism = kadm.ScramSha256
	}
	c.administer(t, func(admin *kadm.Client) error {
		altered, err := admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{change})
		return errors.Join(err, altered.Error())
	})
	c.mu.Lock()
	c.secret["password"] = []byte(change.Password)
	c.mu.Unlock()
	c.Disconnect(t)
}

// RotateCertificates replaces the authority and all that it has signed, and closes every connection.
func (c *Cluster) RotateCertificates(t testing.TB) {
	t.Helper()
	c.needFake(t)
	c.issueCertificates(t)
	c.Disconnect(t)
}

func (c *Cluster) issueCertificates(t testing.TB) {
	t.Helper()
	authority := issue(t, &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	server := &x509.Certificate{DNSNames: []string{c.options.Host}}
	if ip := net.ParseIP(c.options.Host); ip != nil {
		server = &x509.Certificate{IPAddresses: []net.IP{ip}}
	}
	config := &tls.Config{Certificates: []tls.Certificate{*issue(t, server, authority)}}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.secret["ca.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Leaf.Raw})
	if c.options.ClientCertificates {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(authority.Leaf)
		client := issue(t, &x509.Certificate{}, authority)
		key, err := x509.MarshalPKCS8PrivateKey(client.PrivateKey)
		must(t, err)
		c.secret["tls.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: client.Leaf.Raw})
		c.secret["tls.key"] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	}
	c.serverTLS.Store(config)
}

// issue makes a certificate that signs itself if there is no authority.
func issue(t testing.TB, template *x509.Certificate, authority *tls.Certificate) *tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template.Subject = pkix.Name{CommonName: "kafkatest " + rand.Text()}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
