// Package rest is the HTTP layer below each forge's own client library. It
// gives all of them the same time limits, conditional requests, rate limits,
// errors and check before a write.
package rest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

const (
	userAgent      = "agent-harness"
	requestTimeout = time.Minute
	maxReplyBytes  = 32 << 20
	maxRedirects   = 5
)

// API is one forge's REST endpoint.
type API struct {
	// URL ends in a slash.
	URL *url.URL

	name    string
	explain func(*Error)
	cache   *cache
}

// New describes the API at address. explain adds what only an adapter knows to
// an error: the remedy, and sometimes a better Kind.
func New(name, address string, explain func(*Error)) (*API, error) {
	base, ok := weburl.Parse(strings.TrimRight(strings.TrimSpace(address), "/") + "/")
	if !ok {
		return nil, fmt.Errorf("the address of %s must be a URL that starts with https:// or http://", name)
	}
	if base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, fmt.Errorf("the address of %s must hold no account, password or query", name)
	}
	return &API{URL: base, name: name, explain: explain, cache: newCache(cacheBytes)}, nil
}

// Client sends requests through transport, which may add credentials to any of
// them: no redirect leads it to another host.
func (a *API) Client(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: a.checkRedirect}
}

func (a *API) checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case next.URL.Scheme != a.URL.Scheme || !strings.EqualFold(next.URL.Host, a.URL.Host):
		return fmt.Errorf("%s redirects to %s://%s; set its address to the final one, or let the API past the sign-in page",
			a.name, next.URL.Scheme, next.URL.Host)
	case next.Method != via[0].Method:
		// Following would turn a write into a read that succeeds.
		return fmt.Errorf("%s redirects a write, so the repository was probably renamed or moved; use its new name", a.name)
	case len(via) > maxRedirects:
		return fmt.Errorf("%s redirects in a loop; check its address and any proxy before it", a.name)
	}
	return nil
}

// Transport charges requests to quota. It returns successes and redirects;
// any other reply becomes an *Error or a *forge.RateLimitError.
func (a *API) Transport(quota *Quota) http.RoundTripper {
	return TransportFunc(func(req *http.Request) (*http.Response, error) {
		if err := admit(req, quota); err != nil {
			if req.Body != nil {
				req.Body.Close()
			}
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Header.Set("User-Agent", userAgent)
		known := a.cache.prepare(req)
		resp, err := http.DefaultTransport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		body, err := readBody(resp)
		if err != nil {
			return nil, fmt.Errorf("reading the reply of %s: %w", a.name, err)
		}
		if err := quota.observe(resp.StatusCode, resp.Header, body); err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusNotModified && known != nil {
			return known.replay(resp), nil
		}
		if err := a.check(resp, body); err != nil {
			return nil, err
		}
		if resp.StatusCode == http.StatusOK {
			a.cache.store(req, resp.Header, body)
		}
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	})
}

// admit is the last step before the wire, so that the check of a write is fresh.
func admit(req *http.Request, quota *Quota) error {
	if err := quota.admit(); err != nil || req.Method == http.MethodGet {
		return err
	}
	return forge.MayWrite(req.Context())
}

func readBody(resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxReplyBytes>>20)
	}
	return body, err
}

// TransportFunc is a function that serves as an http.RoundTripper.
type TransportFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f TransportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Token returns a token without the white space that a file or a paste adds.
func Token(name, token string) (string, error) {
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if token == "" {
		return "", errors.New(name + " needs a token")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token for " + name + " holds a space, a line break or a character that no token has")
	}
	return token, nil
}
