package serving

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about commands that meet a 404.

func notFound(path string) standin.Fault {
	return standin.Fault{Method: http.MethodGet, Path: path, Times: -1, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`}
}

// stuckCommand gives a command on A while a fault lasts, and stops the server once a pass has failed at it.
func stuckCommand(s *story.Story, fault standin.Fault) (lift func()) {
	s.Grow("A", "main")
	s.Settle()
	lift = s.Forge.Inject(fault)
	s.Comment("A", "/harness help")
	s.Until("a pass has failed", func() bool { return failedPasses(s) > 0 })
	s.Stop()
	return lift
}

func failedPasses(s *story.Story) int { return strings.Count(s.Log.String(), "A pass failed") }

// age moves all that is known of the waiting commands years into the past.
func age(s *story.Story) {
	_, err := openDatabase(s).ExecContext(context.Background(), `UPDATE events SET received_at = 1, missed_at = min(missed_at, 1),
		payload = replace(payload, '"createdAt":"2', '"createdAt":"1') WHERE payload IS NOT NULL; UPDATE repos SET failures = 1`)
	s.Must(err)
}

func TestAnOldCommandOutlasts404s(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]standin.Fault{
		"after an outage":                 {Path: "/repos/team/shelf", Times: -1, Status: http.StatusBadGateway},
		"after its repository was hidden": notFound("/repos/team/shelf"),
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			stuckCommand(s, outage)()
			age(s)
			mistake := notFound("/permission$")
			mistake.Times = 2
			s.Forge.Inject(mistake)
			s.Settle()
			require.Len(t, s.Replies("A"), 1)
			s.Says(s.Replies("A")[0], "What it does")
		})
	}
}

func TestACommandThatMeets404sForAnHourIsAnswered(t *testing.T) {
	s := story.OnGitHub(t)
	lift := stuckCommand(s, notFound("/permission$"))
	age(s)
	s.Settle()
	require.Len(t, s.Replies("A"), 1)
	s.Says(s.Replies("A")[0], "This command was given up", "Not Found", "give it again")
	s.Says(s.Log.String(), fmt.Sprintf(`"pr":%d,"by":"writer"`, s.Pulls["A"]), "A command was given up")
	lift()
	s.Says(s.Say("A", "/harness help"), "What it does")
}

func TestCommandsOverTheLimitAreAnsweredOnceTheTokenWorks(t *testing.T) {
	s := story.On(t, story.AsToken)
	s.Grow("A", "main")
	s.Settle()
	s.Forge.SetRevoked(s.Forge.Bot, true)
	for range 51 {
		s.Comment("A", "/harness help")
	}
	s.Must(s.Forge.Hooks.Wait(t.Context()))
	other := s.Forge.AddUser("other", standin.Writer)
	for range 2 { // the first pass to fail may have begun before the last of them
		before := failedPasses(s)
		s.CommentAs(other, "A", "/harness help") // a command cuts the back-off short
		s.Until("another pass has failed", func() bool { return failedPasses(s) > before })
	}
	s.Forge.SetRevoked(s.Forge.Bot, false)
	s.CommentAs(other, "A", "/harness help")
	s.Settle()
	s.Says(strings.Join(s.Replies("A"), ""), "`writer` has reached the limit of 50 commands")
}
