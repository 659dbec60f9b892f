package store

import (
	"crypto/tls"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
)

const maxVerifiedGrants = 1024

// credentials are what the operator gives a store to serve with.
type credentials struct {
	certificate tls.Certificate
	grantKey    []byte

	// Checking a signature costs more than serving a small block, so it is done once for each grant.
	mu       sync.Mutex
	verified map[string]auth.Grant
}

func (c *credentials) verify(signed string, now time.Time) (auth.Grant, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if grant, ok := c.verified[signed]; ok && now.Before(grant.Expires) {
		return grant, nil
	}
	grant, err := auth.VerifyGrant(c.grantKey, signed, now)
	if err != nil {
		return auth.Grant{}, err
	}
	if len(c.verified) == maxVerifiedGrants {
		clear(c.verified)
	}
	c.verified[signed] = grant
	return grant, nil
}
