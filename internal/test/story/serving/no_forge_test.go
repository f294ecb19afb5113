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
	require.Equal(t, http.StatusOK, s.Request("GET", bare+"/readyz", nil, nil), "an ingress must reach the set-up page of the first server")

	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "T003")
	require.Equal(t, http.StatusServiceUnavailable, s.Request("POST", bare+job.ClaimPath, http.Header{"Authorization": {"Bearer join"}}, strings.NewReader("{}")))
	require.Equal(t, http.StatusServiceUnavailable, s.Request("POST", bare+"/webhooks/github", story.Signed("ping", s.Forge.WebhookSecret, []byte("{}")), strings.NewReader("{}")))
	require.Equal(t, http.StatusServiceUnavailable, s.Request("GET", bare+"/readyz", nil, nil))
	require.Equal(t, http.StatusOK, s.Request("GET", bare+"/healthz", nil, nil))
	require.Equal(t, http.StatusOK, s.Request("GET", s.Server.URL+"/readyz", nil, nil))
	require.Equal(t, http.StatusOK, s.Request("POST", s.Server.URL+job.ClaimPath, http.Header{"Authorization": {"Bearer join"}}, strings.NewReader(fmt.Sprintf(`{"version": %d}`, job.Version))), "the job is still to be had")
}
