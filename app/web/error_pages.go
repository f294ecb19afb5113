package web

import (
	"net/http"
	"strings"
)

// WithErrorPages answers with a page where mux has no route for what a browser may have sent. Programs keep the plain answer.
func WithErrorPages(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || strings.Contains(r.Header.Get("Accept"), "text/html") {
			if plain, pattern := mux.Handler(r); pattern == "" {
				asPage(plain).ServeHTTP(w, r)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}

// asPage keeps the status and headers of the mux's own 404 or 405, and its redirect to a cleaner path.
func asPage(plain http.Handler) handler {
	return func(x *exchange) error {
		refusal := &statusOnly{ResponseWriter: x.ResponseWriter}
		plain.ServeHTTP(refusal, x.Request)
		return x.noSuchPage(refusal.status)
	}
}

type statusOnly struct {
	http.ResponseWriter
	status int
}

func (w *statusOnly) WriteHeader(status int) { w.status = status }

func (w *statusOnly) Write(body []byte) (int, error) { return len(body), nil }

func (x *exchange) noSuchPage(status int) error {
	return x.showNotice(status, notice{Heading: "No such page", Text: "There is nothing to see at this address. It may be mistyped, or cut short."})
}
