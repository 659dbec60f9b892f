// Package auth issues and checks the credentials of the operator, runners and stores: certificates
// from the operator's own CA, and signed grants of access to blocks. The operator issues both through
// an [Authority]. Service account tokens need Kubernetes, so package review checks them instead.
package auth

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// authorityLifetime outlasts any installation: pods pin the CA when they are created.
	authorityLifetime = 100 * 365 * 24 * time.Hour
	// clockSkew is how far a peer's clock may be behind the issuer's.
	clockSkew = time.Hour

	certificateBlock = "CERTIFICATE"
	keyBlock         = "PRIVATE KEY"
)

// Authority holds the two secrets of an installation: the key of its CA and the key that signs
// grants. It is safe for concurrent use.
type Authority struct {
	ca       *x509.Certificate
	caKey    *ecdsa.PrivateKey
	grantKey ed25519.PrivateKey
}

// NewAuthority generates an Authority that is valid from now on.
func NewAuthority(now time.Time) (*Authority, error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating the CA's key: %w", err)
	}
	_, grantKey, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating the grant key: %w", err)
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Millrace CA"},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, caKey.Public(), caKey)
	if err != nil {
		return nil, fmt.Errorf("signing the CA's certificate: %w", err)
	}
	ca, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("parsing the CA's certificate: %w", err)
	}
	return &Authority{ca: ca, caKey: caKey, grantKey: grantKey}, nil
}

// Marshal returns three PEM blocks: the CA's certificate, its key and the grant key.
func (a *Authority) Marshal() ([]byte, error) {
	caKey, err := x509.MarshalPKCS8PrivateKey(a.caKey)
	if err != nil {
		return nil, fmt.Errorf("encoding the CA's key: %w", err)
	}
	grantKey, err := x509.MarshalPKCS8PrivateKey(a.grantKey)
	if err != nil {
		return nil, fmt.Errorf("encoding the grant key: %w", err)
	}
	return slices.Concat(
		a.CAPEM(),
		pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: caKey}),
		pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: grantKey}),
	), nil
}

// LoadAuthority reverses Marshal.
func LoadAuthority(data []byte) (*Authority, error) {
	var blocks [3]*pem.Block
	for i := range blocks {
		if blocks[i], data = pem.Decode(data); blocks[i] == nil {
			return nil, fmt.Errorf("an authority has %d PEM blocks, found %d", len(blocks), i)
		}
	}
	ca, err := x509.ParseCertificate(blocks[0].Bytes)
	if err != nil {
		return nil, fmt.Errorf("parsing the CA's certificate: %w", err)
	}
	caKey, err := parseKey[*ecdsa.PrivateKey](blocks[1].Bytes)
	if err != nil {
		return nil, fmt.Errorf("parsing the CA's key: %w", err)
	}
	if !caKey.PublicKey.Equal(ca.PublicKey) {
		return nil, errors.New("the CA's key does not belong to its certificate")
	}
	grantKey, err := parseKey[ed25519.PrivateKey](blocks[2].Bytes)
	if err != nil {
		return nil, fmt.Errorf("parsing the grant key: %w", err)
	}
	return &Authority{ca: ca, caKey: caKey, grantKey: grantKey}, nil
}

func parseKey[K *ecdsa.PrivateKey | ed25519.PrivateKey](der []byte) (K, error) {
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		return nil, err
	}
	key, ok := parsed.(K)
	if !ok {
		return nil, fmt.Errorf("found %T, want %T", parsed, key)
	}
	return key, nil
}

// CAPEM returns the certificate that the operator's and the stores' certificates chain to.
func (a *Authority) CAPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: a.ca.Raw})
}

// Salt returns a secret of one namespace, which lasts as long as the installation. The namespace's
// runners hash Secrets with it, so that someone who can read a cache key cannot test guesses at a Secret.
func (a *Authority) Salt(namespace string) []byte {
	mac := hmac.New(sha256.New, a.grantKey.Seed())
	mac.Write([]byte("salt " + namespace))
	return mac.Sum(nil)
}
