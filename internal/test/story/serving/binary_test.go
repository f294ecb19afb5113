package serving

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories use the program as it is built.

func TestDemo(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Says(s.Harness(0, "demo", "--forge", string(s.Forge.Kind())), "is a stand-in, and so is the agent",
			"Closes #1.", "it now greets a friend", "It prints `Hello, friend`", "Done: `T003`",
			"The commit graph before", "Restacked onto `main`", "The commit graph after", "Done: 3 tasks in 2 pull requests", "Landed 2 pull requests",
			"The tea now steeps.", "It now names the unit.", "The watch has merged pull requests")
	})
}

func TestAnAnsweredWebhookSurvivesAKill(t *testing.T) {
	s := story.OnGitHub(t)
	server, _ := s.Serve()
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Grow("C", "B")
	lift := s.Forge.Inject(standin.Fault{Times: -1, Status: 503})
	s.Merge("A", standin.Squash)
	s.Comment("B", "/harness help")
	s.Must(s.Forge.Hooks.Wait(t.Context()))
	s.Must(server.Process.Kill())
	server.ExitCode()
	lift()

	s.Forge.Inject(standin.Fault{Path: `state=all|issues/comments\?`, Times: -1, Status: 503}) // so that no sweep helps
	server, _ = s.Serve()
	s.UntilReply("B", "What it does")
	s.Until("C is told", func() bool { return strings.Contains(strings.Join(s.BotComments("C", "chain"), ""), "Restacked") })
	s.Restacked()
	s.Must(server.Process.Signal(syscall.SIGTERM))
	require.Zero(t, server.ExitCode())
}

// beforeGit returns a PATH setting under which each git command first runs a line of shell.
func beforeGit(s *story.Story, line string) string {
	realGit, err := exec.LookPath("git")
	s.Must(err)
	bin := filepath.Join(s.Dir, "bin")
	s.Must(errors.Join(os.Mkdir(bin, 0o700), os.WriteFile(filepath.Join(bin, "git"), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s \"$@\"\n", line, realGit), 0o700)))
	return "PATH=" + bin + ":" + os.Getenv("PATH")
}

// ctrlCAt interrupts the program's whole process group, as a terminal does, while it runs a git command for the first time.
func ctrlCAt(s *story.Story, command string) string {
	s.JobControl = true
	return beforeGit(s, fmt.Sprintf(`case "$*" in *"%s"*) mkdir %s/interrupted 2>/dev/null && kill -INT -$PPID;; esac`, command, s.Dir))
}

func TestCtrlCLetsARunnersJobFinish(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	_, url := s.Serve("HARNESS_RUNNER_SLOTS=0", "HARNESS_RUNNER_TOKEN=join")
	s.WithSpec("")
	runner := s.Spawn([]string{ctrlCAt(s, "fetch "), "HARNESS_SERVER_URL=" + url, "HARNESS_RUNNER_TOKEN=join"},
		"runner", "--sandbox", "none", "--data-dir", filepath.Join(s.Dir, "runner"))
	s.Comment("A", "/harness run T003")
	require.Zero(t, runner.ExitCode())
	s.Says(runner.Output.String(), "Draining")
	s.UntilReply("A", "Done: `T003`")
}

func TestCtrlCLetsAServersPushFinish(t *testing.T) {
	s := story.OnGitHub(t)
	server, _ := s.Serve(ctrlCAt(s, "push --porcelain"))
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Merge("A", standin.Squash)
	require.Zero(t, server.ExitCode())
	s.Shows("B", "main", "b1", "b2")
}

func TestNoTokenIsInAnArgumentALogOrAFile(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T003", scripted.Run("env > environment")))
	server, _ := s.Serve(beforeGit(s, `echo "$@" >> `+filepath.Join(s.Settings.DataDir, "arguments")))
	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "Done")
	s.Must(server.Process.Signal(syscall.SIGTERM))
	require.Zero(t, server.ExitCode())

	everything := server.Output.String() + s.File("A", "environment") + fmt.Sprint(s.Forge.Requests())
	s.Must(filepath.WalkDir(s.Settings.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			everything += string(data)
		}
		return err
	}))
	s.Says(everything, "push --porcelain")
	// Installation tokens start with ghs_, and the last is how x-access-token starts in base64.
	for _, secret := range []string{"ghs_", s.Forge.WebhookSecret, "PRIVATE KEY", "eC1hY2Nlc3MtdG9rZW4"} {
		require.False(t, strings.Contains(everything, secret), secret)
	}
}

func TestAKilledRunnersJobGoesToAnother(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", working.Action(), scripted.Write("count", "3\n")))
	_, url := s.Serve("HARNESS_RUNNER_SLOTS=0", "HARNESS_RUNNER_TOKEN=join")
	s.WithSpec("run:\n  labels: [big]\n")
	join := func(name, labels string) *story.Process {
		return s.Spawn([]string{"HARNESS_SERVER_URL=" + url, "HARNESS_RUNNER_TOKEN=join", "HARNESS_LABELS=" + labels},
			"runner", "--sandbox", "none", "--once", "--data-dir", filepath.Join(s.Dir, name))
	}
	small := join("small", "small")
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "needs a runner with the labels `big`")
	first := join("first", "big")
	working.Await()
	s.Must(first.Process.Kill())
	working.Open()

	require.Zero(t, join("second", "big").ExitCode())
	s.UntilReply("A", "Done")
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
	require.NoError(t, small.Process.Signal(syscall.Signal(0)), "it is still waiting")
}

func TestServeNamesWhatIsWrongWithItsSettings(t *testing.T) {
	s := story.OnGitHub(t)
	for want, args := range map[string][]string{
		"set HARNESS_REPOS":            {"--github-token", "t"},
		"owner/name":                   {"--github-token", "t", "--repos", "https://example.com/team/shelf"},
		"HARNESS_GITHUB_TOKEN_FILE":    {"--github-token-file", "missing", "--repos", "a/b"},
		"not an SSH private key":       {"--signing-key", "nonsense"},
		"or sqlite:PATH":               {"--database-url", "mysql://db"},
		"choose another address":       {"--listen", strings.TrimPrefix(s.Forge.URL, "http://")},
		"choose another with --data-d": {"--data-dir", "README/data"},
	} {
		s.Says(s.Harness(1, append([]string{"serve"}, args...)...), want)
	}
	s.Says(s.Harness(2, "serve", "--sandbox", "docker"), "bubblewrap")
}
