package serving

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about a repository that the forge no longer has.

const forgotten = "A repository that stayed missing is forgotten"

// longMissing has a chain go missing by a fault, and stops the server years later.
func longMissing(s *story.Story, fault standin.Fault) {
	s.Settings.AdminToken = story.AdminToken
	s.Chain()
	s.Stop()
	lift := s.Forge.Inject(fault)
	s.Start()
	s.Admin().Await("/", "It is missing, and will be forgotten after")
	s.Stop()
	lift()
	require.NotContains(s.T, s.Log.String(), forgotten)
	_, err := openDatabase(s).ExecContext(context.Background(), `UPDATE repos SET active_at = 1, sweep_cursor = json_set(sweep_cursor, '$.missingSince', '2001-01-01T00:00:00Z')`)
	s.Must(err)
}

func TestARepositoryThatStaysMissingIsForgotten(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]standin.Fault{
		"deleted": notFound("/repos/team/shelf"),
		"taken out of the installation": {Path: "/access_tokens$", Times: -1, Status: http.StatusUnprocessableEntity,
			Body: `{"message":"There is at least one repository that does not exist or is not accessible to the parent installation."}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			longMissing(s, fault)
			lift, unlist := s.Forge.Inject(fault), s.Forge.Inject(standin.Fault{Path: "/installation/repositories", Times: -1,
				Status: http.StatusOK, Body: `{"total_count":0,"repositories":[]}`})
			s.Start()
			s.Until("it is forgotten", func() bool { return strings.Contains(s.Log.String(), forgotten) })
			require.NotContains(t, s.Admin().Get("/").Text(), "team/shelf")
			s.Stop()

			lift()
			unlist()
			s.Start()
			s.Settle()
			s.Squash("A")
			s.Restacked()
		})
	}
}

func TestARepositoryIsNotForgottenOnOtherEvidence(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]standin.Fault{
		"an outage":              {Path: "/repos/team/shelf", Times: -1, Status: http.StatusBadGateway},
		"a revoked token":        {Path: "/repos/team/shelf", Times: -1, Status: http.StatusUnauthorized, Body: `{"message":"Bad credentials"}`},
		"a part that is missing": notFound("/issues/comments"),
		"no pull requests":       notFound("/pulls"),
	} {
		t.Run(name, func(t *testing.T) {
			s := story.On(t, story.AsToken) // an App would wait for its new token to work
			longMissing(s, notFound("/repos/team/shelf"))
			failedSweeps := func() int { return strings.Count(s.Log.String(), "The sweep failed") }
			before := failedSweeps()
			s.Forge.Inject(fault)
			s.Start()
			s.Until("a sweep has failed", func() bool { return failedSweeps() > before || strings.Contains(s.Log.String(), forgotten) })
			require.NotContains(t, s.Log.String(), forgotten)
			require.Equal(t, fault.Status == http.StatusNotFound, strings.Contains(s.Log.String(), "pull requests or issues turned off"))
			if fault.Status != http.StatusBadGateway {
				s.Admin().Await("/", "It cannot be polled") // so its 30 days have ended
			}
		})
	}
}
