// Package web is the web view of `millrace ui`: embedded static files, and the JSON that they show. [New] returns
// its handler.
//
// The view acts with its user's credentials, so it answers only that user's browser. Other users of the machine lack
// the secret in its path, and other sites send the wrong Host or Origin.
package web

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"io"
	"net/http"
	"strings"
)

//go:embed assets
var assets embed.FS

//go:embed refused.html
var refusedPage string

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// Server is the web view at one address.
type Server struct {
	host, secret string
	mux          *http.ServeMux
}

// New returns the view for a listener at this host:port.
func New(host string, source Source) *Server {
	s := &Server{host: host, secret: rand.Text(), mux: http.NewServeMux()}
	v := &viewer{source: source}
	s.mux.Handle("GET /{secret}/api/jobs", asJSON(polled(v.jobs)))
	s.mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}", asJSON(polled(v.job)))
	s.mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}/tasks", asJSON(polled(v.tasks)))
	s.mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}/task", asJSON(polled(v.task)))
	s.mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}/outputs", asJSON(polled(v.outputs)))
	serveLogs(s.mux, source)
	s.mux.Handle("GET /{secret}/api/streams", asJSON(polled(v.streams)))
	s.mux.Handle("GET /{secret}/api/streams/{namespace}/{name}", asJSON(polled(v.stream)))
	s.mux.HandleFunc("GET /{secret}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+cmp.Or(r.PathValue("file"), "index.html"))
	})
	return s
}

// URL returns the view's address, which includes the secret that every request needs.
func (s *Server) URL() string { return "http://" + s.host + "/" + s.secret + "/" }

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range securityHeaders {
		w.Header().Set(name, value)
	}
	secret, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	foreign := r.Host != s.host || (origin != "" && origin != "http://"+s.host) || site == "cross-site" || site == "same-site"
	if foreign || subtle.ConstantTimeCompare([]byte(secret), []byte(s.secret)) != 1 {
		refuse(w)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// refuse says how to get in. The page is the same for everyone, and loads nothing.
func refuse(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, refusedPage) // A failure means that the browser has gone.
}
