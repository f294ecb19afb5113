package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
)

// open begins to read a file, which can be far larger than any other reply.
// Forges redirect to a file store, which does not get the credentials.
func (a *API) open(ctx context.Context, address string, credentials http.Header) (*http.Response, error) {
	client := &http.Client{Timeout: requestTimeout, Transport: TransportFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("User-Agent", userAgent)
		if strings.HasPrefix(req.URL.String(), a.URL.String()) {
			maps.Copy(req.Header, credentials)
		}
		return http.DefaultTransport.RoundTrip(req)
	})}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the file store's address is a credential too
	}
	return resp, err
}

// Download reads an upload at an address that the adapter has chosen.
func (a *API) Download(ctx context.Context, address string, credentials http.Header, limit int) ([]byte, error) {
	resp, err := a.open(ctx, address, credentials)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusNotFound:
		return nil, forge.ErrNoUpload
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %d", a.name, resp.StatusCode)
	case resp.ContentLength > int64(limit):
		return nil, forge.ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1))
	if len(data) > limit {
		return nil, forge.ErrTooLarge
	}
	return data, err
}
