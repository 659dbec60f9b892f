package preauth

import (
	"net/http"
	"time"
)

// requestTimeout is how long a request that has no body of its own may take to arrive.
const requestTimeout = 10 * time.Second

// HTTPServer returns a server for small requests that bounds their headers and how long it waits for
// them. It speaks only HTTP/1.1, so that a connection carries one request at a time.
func HTTPServer(handler http.Handler) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler: handler, Protocols: &protocols,
		MaxHeaderBytes: MaxHeaderBytes, ReadTimeout: requestTimeout, IdleTimeout: time.Minute,
	}
}
