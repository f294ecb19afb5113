package hook

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestADeliveryHoldsATurnOnlyWhileItIsRead(t *testing.T) {
	held := map[string]int{}
	protocol := Protocol{
		Verify: func(_ string, _ http.Header, body []byte) error {
			held["checking"] = len(turns)
			if string(body) != "real" {
				return ErrForged
			}
			return nil
		},
		Parse: func(http.Header, []byte) ([]forge.Event, error) {
			return []forge.Event{{Repo: forge.Repo{ID: 1, Name: "team/r"}}}, nil
		},
	}
	handler := protocol.Handler("secret", func(context.Context, forge.Event) error { held["storing"] = len(turns); return nil })
	for status, body := range map[int]io.Reader{
		http.StatusOK:           strings.NewReader("real"),
		http.StatusUnauthorized: strings.NewReader("forged"),
		http.StatusBadRequest:   iotest.ErrReader(io.ErrUnexpectedEOF),
	} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body))
		require.Equal(t, status, reply.Code)
		require.Empty(t, turns)
	}
	require.Equal(t, map[string]int{"checking": 1, "storing": 0}, held)
}
