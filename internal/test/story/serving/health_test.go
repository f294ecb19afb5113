package serving

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	healthy = "The bot is healthy"
	down    = "The bot cannot do its job"
	noRuns  = "can do no runs"
)

// watched gives a story a server that is healthy, and quick to see a change.
func watched(s *story.Story) *story.Visitor {
	s.Settings.AdminToken, s.Settings.SweepInterval = story.AdminToken, 50*time.Millisecond
	s.Agent()
	return s.Admin()
}

// says waits for a warning, which must stand above all else.
func says(s *story.Story, admin *story.Visitor, headline string, parts ...string) {
	s.T.Helper()
	top, _, _ := strings.Cut(admin.Await("/", parts[0]).Text(), "Runners online")
	s.Says(top, append(parts, headline)...)
	require.NotContains(s.T, top, healthy)
}

func TestTheOverviewTellsOfAForgeThatFails(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		admin := watched(s)
		s.Settings.Repos = []string{"team/shelf"}
		fail := func(status int, body string) func() {
			return s.Forge.Inject(standin.Fault{Times: -1, Status: status, Body: body})
		}
		lift := fail(http.StatusNotFound, `{"message": "Not Found"}`)
		s.Start()
		says(s, admin, down, "answers 404", "any proxy")
		lift()
		s.Says(admin.Await("/", healthy).Text(), "1 repository is served")

		s.Grow("A", "main")
		s.Settle()
		lift = fail(http.StatusInternalServerError, "no route for "+s.Forge.WebhookSecret)
		says(s, admin, down, "answers with an error", "500 (no route for [redacted])")
		s.Says(admin.Get("/").Text(), "It answers with an error Last webhook")
		require.NotContains(s.T, admin.Await("/repos/1", "It cannot be polled").HTML, s.Forge.WebhookSecret)
		lift()
		admin.Await("/", healthy)
	})
}

func TestTheOverviewTellsOfSettingsThatAreWrong(t *testing.T) {
	s := story.On(t, story.AsToken)
	admin, good := watched(s), s.Settings
	with := func(change func(*config.Server)) {
		s.Stop()
		s.Settings = good
		change(&s.Settings)
		s.Start()
	}
	with(func(c *config.Server) { c.GitHub.Token, c.GitHub.WebhookSecret = "never-good", "" })
	says(s, admin, down, "GitHub refuses the bot's credentials", "401", "HARNESS_GITHUB_TOKEN")
	with(func(c *config.Server) { c.Repos = []string{"team/shlef"} })
	says(s, admin, down, "No repository matches team/shlef", "404", "HARNESS_REPOS")
	with(func(c *config.Server) { c.GitHub.WebhookSecret = "another" })
	admin.Await("/", healthy)
	require.Equal(t, http.StatusUnauthorized, s.Request("POST", "/webhooks/github", story.Signed("ping", s.Forge.WebhookSecret, []byte("{}")), strings.NewReader("{}")))
	says(s, admin, "not fully", "did not match the secret", "HARNESS_GITHUB_WEBHOOK_SECRET")

	path := onlyGit(s)
	with(func(c *config.Server) { c.Runner.AgentCommand, c.Runner.Environ = nil, []string{"PATH=" + path} })
	says(s, admin, noRuns, "The built-in runner has no agent", "npm install")
	require.NotContains(t, admin.Get("/").Text(), "Ready")
	with(func(c *config.Server) { c.Runner.Sandbox, c.Runner.Environ = "bubblewrap", []string{"PATH=" + path} })
	says(s, admin, noRuns, "The built-in runner has no sandbox", "HARNESS_SANDBOX=none")

	// With an hour between two probes, it is the failed pass that has the forge asked.
	with(func(c *config.Server) { c.SweepInterval = time.Hour })
	admin.Await("/", healthy)
	s.Forge.SetRevoked(s.Forge.Bot, true)
	s.Grow("A", "main")
	says(s, admin, down, "GitHub refuses the bot's credentials")
}

// onlyGit is a PATH with no agent, and with a bubblewrap that fails.
func onlyGit(s *story.Story) string {
	dir := filepath.Join(s.Dir, "bin")
	git, err := exec.LookPath("git")
	s.Must(errors.Join(err, os.Mkdir(dir, 0o755), os.Symlink(git, filepath.Join(dir, "git")),
		os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"), 0o755)))
	return dir
}

func TestTheOverviewTellsOfRunnersOnOtherHostsAndOfTheDaysTokens(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.AdminToken, s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.DailyTokens = story.AdminToken, 0, "join", 1000
	s.Agent(story.Task("T002", scripted.NeedsPerson("Which colour?")))
	s.WithSpec("run:\n  labels: [gpu]\n")
	s.Start()
	admin := s.Admin()
	join := func(name string, env ...string) *story.Process {
		return s.Spawn(append([]string{"HARNESS_SERVER_URL=" + s.Server.URL, "HARNESS_RUNNER_TOKEN=join", "HARNESS_SANDBOX=none"}, env...), "runner", "--data-dir", filepath.Join(s.Dir, name))
	}
	says(s, admin, noRuns, "No runner is online", "harness runner")
	require.Equal(t, 1, join("bare", "PATH="+onlyGit(s), "HARNESS_SANDBOX=bubblewrap").ExitCode())
	says(s, admin, noRuns, "has no sandbox", "HARNESS_SANDBOX=none")

	join("plain")
	admin.Await("/", healthy)
	s.Comment("A", "/harness run T002")
	says(s, admin, "not fully", "1 job waits for a runner with the label gpu", "HARNESS_LABELS=gpu")
	join("gpu", "HARNESS_LABELS=gpu")
	page := admin.Await("/", "Which colour?").Text()
	s.Says(page, healthy, "2 runners are online")
	require.Less(t, strings.Index(page, "Which colour?"), strings.Index(page, "Queue"), "what needs a person comes before the queue")

	s.Agent(story.Task("T002", scripted.Write("paint", "red\n"), scripted.Use(1200, 0)))
	s.Say("A", "/harness retry\nRed.")
	says(s, admin, noRuns, "The day's 1,000 tokens are spent", "HARNESS_DAILY_TOKENS")
	require.NotContains(t, admin.Get("/").Text(), "Which colour?", "a run that was retried needs nobody")
}

func aSecondServerTellsOfTheFirst(t *testing.T) {
	s := story.On(t, story.AsToken)
	admin := watched(s)
	second := startPeer(s, "second", s.Settings).URL
	admin.Await(second, healthy)
	s.Settings.GitHub.Token = "never-good"
	s.Start()
	s.Says(admin.Await(second, "GitHub refuses the bot's credentials, on the server").Text(), "HARNESS_GITHUB_TOKEN")
	s.Stop()
	admin.Await(second, healthy)
}
