// Package roots supplies CA certificates for images that have none.
package roots

import (
	"crypto/x509"
	"sync"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// UseFallback makes Mozilla's certificates stand in for the image's. Importing x509roots/fallback would do the same,
// but every runner would then parse them at start-up, whether it uses TLS or not.
var UseFallback = sync.OnceFunc(func() {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if cert, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(cert, root.Constraint)
		}
	}
	x509.SetFallbackRoots(pool)
})
