package sandbox

import (
	"bytes"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxErrorBytes  = 1 << 20
	maxReasonBytes = 2 << 10
)

// Model is a provider's API, which a box finds at the proxy's URL under /Name.
type Model struct {
	Name     string
	Upstream *url.URL
	Key      string
	// OnFailure, if set, hears of each request that the provider fails or does not
	// answer, with any wait that it asks for. It must not block.
	OnFailure func(reason string, retryAfter time.Duration)
}

// keyHeaders are where providers expect a key, and what comes before it there.
var keyHeaders = map[string]string{"Authorization": "Bearer ", "X-Api-Key": "", "X-Goog-Api-Key": ""}

func (m Model) handler(route *Route, dummy string) http.Handler {
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(m.Upstream)
			// The transport then decompresses, so that an error can be read.
			r.Out.Header.Del("Accept-Encoding")
			for _, name := range headersWith(r.In.Header, dummy) {
				r.Out.Header.Set(name, keyHeaders[name]+m.Key)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			body, err := m.removeKey(response, dummy)
			if response.StatusCode >= http.StatusBadRequest {
				seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // providers send no dates
				m.failed(response.StatusCode, string(body), time.Duration(seconds)*time.Second)
			}
			return err
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			words := "the runner cannot reach the model: " + err.Error()
			if r.Context().Err() == nil {
				m.failed(http.StatusBadGateway, words, 0)
			}
			http.Error(w, words, http.StatusBadGateway)
		},
		Transport:     route,
		FlushInterval: -1,
		ErrorLog:      quiet,
	}
	return http.StripPrefix("/"+m.Name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case len(headersWith(r.Header, dummy)) == 0:
			http.Error(w, "this request lacks the job's dummy key", http.StatusUnauthorized)
		case r.Method != http.MethodGet && r.Method != http.MethodPost:
			// TRACE would echo the key, and no agent needs to delete the account's things.
			http.Error(w, "only GET and POST reach the model", http.StatusMethodNotAllowed)
		case slices.Contains(strings.Split(r.URL.Path, "/"), ".."):
			http.Error(w, "this path leaves the model's API", http.StatusBadRequest)
		default:
			// Without this, an answer that begins early cuts off the request's body.
			_ = http.NewResponseController(w).EnableFullDuplex()
			forward.ServeHTTP(w, r)
		}
	}))
}

func (m Model) failed(status int, words string, retryAfter time.Duration) {
	if m.OnFailure != nil {
		m.OnFailure(fmt.Sprintf("status %d: %s", status, words[:min(len(words), maxReasonBytes)]), retryAfter)
	}
}

func headersWith(header http.Header, key string) (names []string) {
	for name, prefix := range keyHeaders {
		if subtle.ConstantTimeCompare([]byte(header.Get(name)), []byte(prefix+key)) == 1 {
			names = append(names, name)
		}
	}
	return names
}

// removeKey mends the answers of gateways that quote a key when they refuse it.
// It returns the body of any answer but a success.
func (m Model) removeKey(response *http.Response, dummy string) ([]byte, error) {
	replaceInHeader(response.Header, m.Key, dummy)
	if response.StatusCode < http.StatusMultipleChoices {
		return nil, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	body = bytes.ReplaceAll(body, []byte(m.Key), []byte(dummy))
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Del("Content-Length")
	return body, err
}
