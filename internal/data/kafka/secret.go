package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/millrace-dev/millrace/internal/data/roots"
)

const (
	keyCA, keyCert, keyKey                 = "ca.crt", "tls.crt", "tls.key"
	keyMechanism, keyUsername, keyPassword = "mechanism", "username", "password"

	mechanismPlain, mechanismSHA256, mechanismSHA512 = "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"
)

var secretKeys = []string{keyCA, keyCert, keyKey, keyMechanism, keyUsername, keyPassword}

// credentials say how to connect. The zero value is plain text with no login.
type credentials struct {
	tls   *tls.Config
	login sasl.Mechanism
}

// secret is one version of a Secret.
type secret struct {
	name   string
	values map[string]string
}

func (s secret) credentials() (c credentials, err error) {
	if s.name == "" {
		return c, nil
	}
	if len(s.values) == 0 {
		return credentials{}, refused("Secret %s is missing, or has none of the keys %s", s.name, strings.Join(secretKeys, ", "))
	}
	if c.login, err = s.login(); err != nil {
		return credentials{}, err
	}
	// PLAIN sends the password itself, so it never goes without TLS.
	if s.has(keyCA) || s.has(keyCert) || s.has(keyKey) || c.login != nil && c.login.Name() == mechanismPlain {
		c.tls, err = s.tlsConfig()
	}
	return c, err
}

// readSecret starts again if the kubelet swaps its ..data link meanwhile, so that it never mixes two versions.
func readSecret(secretsDir, name string) (secret, error) {
	if name == "" {
		return secret{}, nil
	}
	dir := filepath.Join(secretsDir, name)
	version := func() string {
		target, _ := os.Readlink(filepath.Join(dir, "..data")) // A plain folder has no link, and only one version.
		return target
	}
	for {
		before, s := version(), secret{name: name, values: map[string]string{}}
		var failed error
		for _, key := range secretKeys {
			if value, err := os.ReadFile(filepath.Join(dir, key)); err == nil {
				s.values[key] = strings.TrimRight(string(value), "\r\n")
			} else if !errors.Is(err, fs.ErrNotExist) {
				failed = refused("%s of Secret %s cannot be read: %s", key, name, steadyCause(err))
			}
		}
		if version() == before {
			return s, failed
		}
	}
}

func (s secret) has(key string) bool {
	_, ok := s.values[key]
	return ok
}

func (s secret) require(keys ...string) error {
	for _, key := range keys {
		if s.values[key] == "" {
			return refused("%s of Secret %s is missing or empty; %s are needed together", key, s.name, strings.Join(keys, " and "))
		}
	}
	return nil
}

func (s secret) login() (sasl.Mechanism, error) {
	if !s.has(keyMechanism) && !s.has(keyUsername) && !s.has(keyPassword) {
		return nil, nil
	}
	if err := s.require(keyUsername, keyPassword); err != nil {
		return nil, err
	}
	user, password := s.values[keyUsername], s.values[keyPassword]
	switch cmp.Or(strings.ToUpper(strings.TrimSpace(s.values[keyMechanism])), mechanismSHA512) {
	case mechanismPlain:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case mechanismSHA256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case mechanismSHA512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	// The value is not shown: it could be a password under the wrong key.
	return nil, refused("%s of Secret %s must be %s, %s or %s", keyMechanism, s.name, mechanismPlain, mechanismSHA256, mechanismSHA512)
}

func (s secret) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if authorities := s.values[keyCA]; authorities == "" {
		roots.UseFallback()
		config.RootCAs = nil
	} else if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
		return nil, refused("%s of Secret %s holds no certificate in PEM form", keyCA, s.name)
	}
	if !s.has(keyCert) && !s.has(keyKey) {
		return config, nil
	}
	if err := s.require(keyCert, keyKey); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(s.values[keyCert]), []byte(s.values[keyKey]))
	if err != nil {
		return nil, refused("%s and %s of Secret %s are not a certificate and its key: %v", keyCert, keyKey, s.name, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
