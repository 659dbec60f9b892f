package auth

import (
	"crypto/hmac"
	"crypto/sha256"
)

// Salt returns a secret of one namespace, which lasts as long as the installation. The namespace's
// runners hash Secrets with it, so that someone who can read a cache key cannot test guesses at a Secret.
func (a *Authority) Salt(namespace string) []byte {
	mac := hmac.New(sha256.New, a.grantKey.Seed())
	mac.Write([]byte("salt " + namespace))
	return mac.Sum(nil)
}
