package browser

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestTheOverviewOfAServerThatBreaks(t *testing.T) {
	b, s := openTab(t), story.New(t, story.AsToken)
	s.Settings.AdminToken, s.Settings.SweepInterval = story.AdminToken, 200*time.Millisecond
	gate := s.Gate()
	s.Agent(story.Task("T002", gate.Action(), scripted.Write("app", "bye\n"), scripted.Write("tests/app", "grep bye app\n"),
		scripted.Leave("tests.json", `{"changed": "The app says bye now, as the task asks."}`)))
	s.OnMain("add the app", "app", "hello\n", "tests/app", "grep hello app\n")
	s.WithSpec("run:\n  verify: sh -e tests/app\n")
	s.Comment("A", "/harness run T002")
	gate.Await()
	b.visit(s.Server.URL + "/#token=" + story.AdminToken)
	b.sees("The bot is healthy", "Working on 1 job")

	// The link that has the focus moves to another list, and a warning comes above it.
	b.reach("T002 Paint it")
	gate.Open()
	s.UntilReply("A", "Done")
	lift := s.Forge.Inject(standin.Fault{Times: -1, Status: http.StatusBadGateway, Body: "upstream connect error"})
	b.refreshUntil("GitHub answers with an error", "Latest runs")
	require.Equal(t, "T002 Paint it", eval[string](b, "document.activeElement.innerText"))
	b.sees("Verified only with changed tests")
	b.inspect("overview-forge-down")
	lift()

	b.press("Enter")
	b.sees("Verified only with changed tests", "The agent's reason", "The app says bye now")
	b.inspect("run-changed-tests")

	b.visit(s.Server.URL + "/nowhere")
	b.choose("Go to the overview")
	b.sees("Latest runs")
	b.refreshUntil("The bot is healthy")
	s.Stop()
	b.sees("This page is out of date")
	require.NotContains(t, b.text(), "healthy")
}

// refreshUntil spares the wait between two refreshes.
func (b *tab) refreshUntil(texts ...string) {
	b.Helper()
	for _, text := range texts {
		for deadline := time.Now().Add(patience); !strings.Contains(b.text(), text); time.Sleep(100 * time.Millisecond) {
			require.True(b, time.Now().Before(deadline), "still waiting for %q on a page that says:\n%s", text, b.text())
			eval[bool](b, "refresh()")
		}
	}
}
