package runner

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awayUntil answers as a server does whose forge is away until a time.
type awayUntil time.Time

func (back awayUntil) RoundTrip(*http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	if time.Now().Before(time.Time(back)) {
		answer.WriteHeader(http.StatusInternalServerError)
	}
	return answer.Result(), nil
}

func TestAnUploadWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	for outage, status := range map[time.Duration]int{24 * time.Minute: 0, time.Hour: http.StatusInternalServerError} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), lfsTime)
			defer cancel()
			server := &client{url: "http://127.0.0.1", http: &http.Client{Transport: awayUntil(time.Now().Add(outage))}}
			err := serverSupplier{client: server, job: t.Context()}.Upload(ctx, pointerTo(""), nil)
			require.Equal(t, status == 0, err == nil, "%s: %v", outage, err)
			assert.Equal(t, status, statusOf(err))
			assert.NoError(t, ctx.Err(), "time is left for the other files")
		})
	}
}
