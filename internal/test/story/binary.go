package story

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/stretchr/testify/require"
)

// Binary builds the program, once.
var Binary = sync.OnceValues(func() (string, error) {
	if err := os.MkdirAll(scratchDir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(scratchDir, "harness")
	return path, testenv.BuildHarness(path)
})

// Process is the program, started in the story's checkout.
type Process struct {
	*exec.Cmd
	Output testenv.LogBuffer
}

func (s *Story) Spawn(env []string, args ...string) *Process {
	s.T.Helper()
	path, err := Binary()
	s.Must(err)
	ctx, kill := context.WithCancel(context.Background())
	p := &Process{Cmd: exec.CommandContext(ctx, cmp.Or(s.Program, path), args...)}
	p.Dir, p.Stdout, p.Stderr = s.Path, &p.Output, &p.Output
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: s.JobControl}
	p.Env = append(append(s.environment(), "HARNESS_AGENT_CLAUDE="+s.Settings.Runner.AgentCommand["claude"]), env...)
	s.Must(p.Start())
	s.T.Cleanup(func() {
		kill()
		_ = p.Wait()
		if s.T.Failed() {
			s.T.Logf("harness %s:\n%s", strings.Join(args, " "), p.Output.String())
		}
	})
	return p
}

func (p *Process) ExitCode() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// Harness runs a command in the checkout, with the writer's token.
func (s *Story) Harness(wantExit int, args ...string) string {
	s.T.Helper()
	p := s.Spawn([]string{"GITHUB_TOKEN=" + s.Writer.Token, "HARNESS_GITHUB_API_URL=" + s.Forge.APIURL}, args...)
	require.Equal(s.T, wantExit, p.ExitCode(), p.Output.String())
	return p.Output.String()
}

var servingAt = regexp.MustCompile(`"url":"([^"]+)","data"`)

// Serve starts the server as an operator would, with variables and files.
func (s *Story) Serve(env ...string) (*Process, string) {
	s.T.Helper()
	s.external = true
	key := filepath.Join(s.Dir, "app.pem")
	s.Must(os.WriteFile(key, s.Forge.PrivateKey, 0o600))
	p := s.Spawn(append([]string{"HARNESS_LISTEN=127.0.0.1:0", "HARNESS_DATA_DIR=" + s.Settings.DataDir, "HARNESS_GITHUB_API_URL=" + s.Forge.APIURL,
		"HARNESS_GITHUB_APP_ID=" + strconv.FormatInt(s.Forge.AppID, 10), "HARNESS_GITHUB_PRIVATE_KEY_FILE=" + key,
		"HARNESS_GITHUB_WEBHOOK_SECRET=" + s.Forge.WebhookSecret, "HARNESS_LOG_LEVEL=debug", "HARNESS_SANDBOX=none"}, env...), "serve")
	s.Until("it serves", func() bool { return servingAt.MatchString(p.Output.String()) })
	url := servingAt.FindStringSubmatch(p.Output.String())[1]
	s.Forge.Hooks.SendTo(url + "/webhooks/github")
	return p, url
}

func (s *Story) UntilReply(branch, text string) {
	s.T.Helper()
	s.Until("a reply says "+text, func() bool { return strings.Contains(strings.Join(s.Replies(branch), ""), text) })
}

// WithoutServer makes the checkout one that a person has cloned from the forge.
func (s *Story) WithoutServer() {
	s.external = true
	s.Git("remote", "set-url", "origin", s.Repo.CloneURL())
	s.Git("config", "url."+s.Repo.Path+".insteadOf", s.Repo.CloneURL())
	s.Git("config", "user.name", "writer")
	s.Git("config", "user.email", "writer@example.com")
}
