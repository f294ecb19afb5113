package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestModelsFailuresAreOverheard(t *testing.T) {
	upstream := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/busy" {
			w.Header().Set("Retry-After", "20")
			http.Error(w, "too much from "+realKey, http.StatusTooManyRequests)
		}
	})
	address, err := url.Parse(upstream.URL)
	require.NoError(t, err)
	var heard []string
	handler := Model{Name: "model", Upstream: address, Key: realKey, OnFailure: func(reason string, retryAfter time.Duration) {
		heard = append(heard, fmt.Sprint(retryAfter, " ", reason))
	}}.handler(direct(t), "dummy")
	get := func(path string) int {
		request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/model"+path, nil), httptest.NewRecorder()
		request.Header.Set("X-Api-Key", "dummy")
		handler.ServeHTTP(response, request)
		return response.Code
	}

	assert.Equal(t, http.StatusOK, get("/fine"))
	assert.Equal(t, http.StatusTooManyRequests, get("/busy"))
	upstream.Close()
	assert.Equal(t, http.StatusBadGateway, get("/fine"))

	require.Len(t, heard, 2)
	assert.Equal(t, "20s status 429: too much from dummy\n", heard[0])
	assert.Contains(t, heard[1], "0s status 502: the runner cannot reach the model")
}
