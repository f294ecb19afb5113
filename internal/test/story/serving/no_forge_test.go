package serving

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func aServerWithoutAForgeTurnsWorkAway(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "join"
	settings := s.Settings
	settings.GitHub, settings.Repos = config.GitHub{}, nil
	bare := startPeer(s, "bare", settings).URL
	ask := func(method, url string, header http.Header, body string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		s.Must(err)
		request.Header = header
		reply, err := http.DefaultClient.Do(request)
		s.Must(err)
		s.Must(reply.Body.Close())
		return reply.StatusCode
	}
	require.Equal(t, http.StatusOK, ask("GET", bare+"/readyz", nil, ""), "an ingress must reach the set-up page of the first server")

	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "T003")
	require.Equal(t, http.StatusServiceUnavailable, ask("POST", bare+job.ClaimPath, http.Header{"Authorization": {"Bearer join"}}, "{}"))
	require.Equal(t, http.StatusServiceUnavailable, ask("POST", bare+"/webhooks/github", story.Signed("ping", s.Forge.WebhookSecret, []byte("{}")), "{}"))
	require.Equal(t, http.StatusServiceUnavailable, ask("GET", bare+"/readyz", nil, ""))
	require.Equal(t, http.StatusOK, ask("GET", bare+"/healthz", nil, ""))
	require.Equal(t, http.StatusOK, ask("GET", s.Server.URL+"/readyz", nil, ""))
	require.Equal(t, http.StatusOK, ask("POST", s.Server.URL+job.ClaimPath, http.Header{"Authorization": {"Bearer join"}}, fmt.Sprintf(`{"version": %d}`, job.Version)), "the job is still to be had")
}
