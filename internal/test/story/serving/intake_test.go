package serving

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// These stories are about how events arrive: by webhook, or by the sweep.

// held returns the deliveries that act causes, and sends none.
func held(s *story.Story, act func()) (deliveries []standin.Delivery) {
	s.Settle()
	s.Forge.Hooks.Hold()
	act()
	s.Forge.Hooks.Release(func(held []standin.Delivery) []standin.Delivery { deliveries = held; return nil })
	return deliveries
}

func TestBadDeliveries(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	help := held(s, func() { s.Comment("A", "/harness help") })[0]
	post := func(header http.Header, body io.Reader) int {
		return s.Request("POST", "/webhooks/github", header, body)
	}

	require.Equal(t, 4, post(story.Signed("issue_comment", "wrong", help.Body), bytes.NewReader(help.Body))/100)
	unsigned := help.Header.Clone()
	unsigned.Del("X-Hub-Signature-256")
	unsigned.Del("X-Hub-Signature")
	require.Equal(t, 4, post(unsigned, bytes.NewReader(help.Body))/100)
	require.Equal(t, 2, post(story.Signed("sponsorship", s.Forge.WebhookSecret, []byte("{}")), strings.NewReader("{}"))/100)
	var huge story.Endless
	require.Equal(t, http.StatusRequestEntityTooLarge, post(help.Header, io.LimitReader(&huge, 1<<30)))
	require.Less(t, huge.Given.Load(), int64(100<<20))
	s.Settle()
	require.Empty(t, s.Replies("A"))

	for _, id := range []string{"first", "first", "another delivery of the same comment"} {
		help.Header.Set("X-Github-Delivery", id)
		require.Equal(t, 2, post(help.Header, bytes.NewReader(help.Body))/100)
		s.Settle()
	}
	require.Len(t, s.Replies("A"), 1)
	require.Equal(t, 1, strings.Count(s.Log.String(), "Carrying out a command"))
}

func TestRealDeliveriesAreTaken(t *testing.T) {
	folder := testenv.Sample(t, "webhooks", "github")
	s := story.OnGitHub(t)
	s.Settings.Repos = []string{"team/*"}
	s.Start()
	files, err := filepath.Glob(filepath.Join(folder, "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		event, _, _ := strings.Cut(filepath.Base(file), ".")
		require.Equal(t, 2, s.Request("POST", "/webhooks/github", story.Signed(event, s.Forge.WebhookSecret, body), bytes.NewReader(body))/100, file)
	}
	s.Says(s.Log.String(), "HARNESS_REPOS does not name")
}

func TestWithoutASecretTheWebhookRouteIsOff(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.GitHub.WebhookSecret = ""
	s.Start()
	require.Equal(t, http.StatusNotFound, s.Request("POST", "/webhooks/github", story.Signed("ping", "", []byte("{}")), strings.NewReader("{}")))
	s.Says(s.Log.String(), "HARNESS_GITHUB_WEBHOOK_SECRET is not set")
	for _, path := range []string{"/healthz", "/readyz"} {
		require.Equal(t, http.StatusOK, s.Request("GET", path, nil, nil))
	}
}

func TestTheSweepFindsWhatNoWebhookTold(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Settings.SweepInterval = 100 * time.Millisecond
		s.Repo.SetRules(standin.Rules{AutoDelete: true})
		s.Chain()
		s.Say("B", "/harness help") // which the sweep sees too
		s.Forge.Hooks.SendTo("")
		s.Merge("A", standin.Squash)
		s.Comment("C", "/harness help")
		s.Until("the command is answered", func() bool { return len(s.Replies("C")) == 1 })
		s.Settle()
		s.Restacked()
		require.Len(s.T, s.Replies("B"), 1)
	})
}

func TestFromALaptopWithATokenAlone(t *testing.T) {
	story.OnEachForgeWithAToken(t, func(s *story.Story) {
		s.Settings.Repos = []string{"nobody/*"}
		s.Agent(story.Diligent()...)
		s.WithSpec("")
		s.Grow("B", "A")
		s.Comment("A", "/harness run T002") // before the bot's time
		s.Settle()
		s.Stop()

		s.Settings.Repos, s.Settings.SweepInterval = []string{"Team/*"}, 100*time.Millisecond
		s.Settings.GitHub.WebhookSecret, s.Settings.GitLab.WebhookSecret = "", ""
		s.Start()
		s.Forge.Hooks.SendTo("")
		s.Until("the chain is seen", func() bool { return len(s.BotComments("B", "chain")) == 1 })

		s.CommentAs(s.Forge.Bot, "A", "/harness run T003") // the token is the person's own
		s.Until("the run is done", func() bool { return strings.Contains(strings.Join(s.Replies("A"), ""), "Done") })
		s.Settle()
		s.Merge("A", standin.Squash)
		s.Until("B is retargeted", func() bool { return s.Pull("B").Base == "main" })
		s.Settle()
		s.Shows("B", "main", "b1", "b2")
		require.Contains(s.T, s.Files("B"), "T003")
		require.Len(s.T, s.Replies("A"), 1)
	})
}

func TestAnIdleSweepIsFreeAndLeavesAReserve(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.SweepInterval = 20 * time.Millisecond
	s.Chain()
	s.Until("ten requests in a row find nothing new", func() bool {
		requests := s.Forge.Requests()
		for _, request := range requests[max(0, len(requests)-10):] {
			if request.Status != http.StatusNotModified {
				return false
			}
		}
		return true
	})

	s.Forge.SetRateLimit(40, time.Now().Add(time.Hour))
	s.Squash("A") // which may use the reserve
	s.Restacked()
	db := openDatabase(s)
	s.Until("the next sweep waits for the new limit", func() bool {
		var next int64
		s.Must(db.QueryRowContext(t.Context(), `SELECT sweep_at FROM repos`).Scan(&next))
		return time.Until(time.UnixMilli(next)) > 30*time.Minute
	})
	s.Settle()
	s.Forge.ClearLogs()
	time.Sleep(500 * time.Millisecond)
	require.Empty(t, s.Forge.Requests())
}
