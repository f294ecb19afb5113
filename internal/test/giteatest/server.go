// Package giteatest runs a real Gitea on loopback for tests.
package giteatest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// Patience is how long to wait for what Gitea does in the background.
const Patience = 2 * time.Minute

// Server is a Gitea with an organisation named "team".
type Server struct {
	URL string
	// Admin owns the organisation. In each repository, Bot and Writer may write and Reader may read.
	Admin, Bot, Writer, Reader *Account

	dir string
}

// Account is a user with a token.
type Account struct {
	forge.User
	Token string
	API   *sdk.Client

	password string
}

// Credentials let git act as the account.
func (a *Account) Credentials() forge.Credentials {
	return forge.Credentials{Username: a.Login, Password: a.Token}
}

const settings = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
`

// Start runs the gitea on PATH until the test ends. It takes some seconds, so
// subtests should share it. extraSettings are lines to add to its app.ini.
func Start(t testing.TB, extraSettings ...string) *Server {
	t.Helper()
	testenv.Slow(t, "starts Gitea")
	program := testenv.Program(t, "gitea")
	// The parent of t.TempDir is closed to other users.
	dir, err := os.MkdirTemp("", "gitea")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	port := testenv.FreePort(t)
	config := filepath.Join(dir, "app.ini")
	require.NoError(t, os.WriteFile(config, []byte(fmt.Sprintf(settings, dir, port)+strings.Join(extraSettings, "\n")), 0o600))
	process := &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		process.Credential = &syscall.Credential{Uid: testenv.Nobody, Gid: testenv.Nobody}
		require.NoError(t, os.Chown(dir, testenv.Nobody, testenv.Nobody))
		require.NoError(t, os.Chown(config, testenv.Nobody, testenv.Nobody))
	}
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"--config", config}, args...)...)
		// Each git hook starts the whole program, and would spend much of its time collecting garbage.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GOGC=off", "GOMEMLIMIT=400MiB"}
		cmd.Dir, cmd.SysProcAttr = dir, process
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // with its git processes
		return cmd
	}

	s := &Server{URL: fmt.Sprintf("http://127.0.0.1:%d", port), dir: dir}
	s.serve(t, gitea("web"), filepath.Join(dir, "output"))
	password := rand.Text()
	out, err := gitea("admin", "user", "create", "--admin", "--username=owner", "--email=owner@forge.invalid",
		"--password="+password, "--must-change-password=false").CombinedOutput()
	require.NoError(t, err, "%s", out)
	s.Admin = s.signIn(t, "owner", password, sdk.AccessTokenScopeAll)
	s.Bot = s.AddUser(t, "harness-bot", BotScopes...)
	s.Writer, s.Reader = s.AddUser(t, "writer", sdk.AccessTokenScopeAll), s.AddUser(t, "reader", sdk.AccessTokenScopeAll)
	_, _, err = s.Admin.API.CreateOrg(sdk.CreateOrgOption{Name: owner})
	require.NoError(t, err)
	return s
}

// BotScopes are those that docs/gitea.md asks for.
var BotScopes = []sdk.AccessTokenScope{"write:repository", "write:issue", "read:user", "read:organization"}

func (s *Server) serve(t testing.TB, web *exec.Cmd, logPath string) {
	t.Helper()
	log, err := os.Create(logPath)
	require.NoError(t, err)
	defer log.Close()
	web.Stdout, web.Stderr = log, log
	require.NoError(t, web.Start())
	ended := make(chan struct{})
	go func() {
		_ = web.Wait() // it ends only by a signal, or before it is ready
		close(ended)
	}()
	t.Cleanup(func() {
		<-ended
		if output, _ := os.ReadFile(logPath); t.Failed() {
			t.Logf("Gitea's output:\n%s", strings.TrimSpace(string(output)))
		}
	})
	for deadline := time.After(Patience); !s.ready(t); {
		select {
		case <-ended:
			t.Fatal("Gitea ended before it was ready")
		case <-deadline:
			t.Fatal("Gitea did not get ready")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Server) ready(t testing.TB) bool {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/healthz", nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// AddUser creates an account that belongs to no repository, with a token of these scopes.
func (s *Server) AddUser(t testing.TB, login string, scopes ...sdk.AccessTokenScope) *Account {
	t.Helper()
	password := rand.Text()
	_, _, err := s.Admin.API.AdminCreateUser(sdk.CreateUserOption{
		Username: login, Email: login + "@forge.invalid", Password: password, MustChangePassword: new(false),
	})
	require.NoError(t, err)
	return s.signIn(t, login, password, scopes...)
}

// WithScopes returns the account with another token.
func (s *Server) WithScopes(t testing.TB, a *Account, scopes ...sdk.AccessTokenScope) *Account {
	t.Helper()
	return s.signIn(t, a.Login, a.password, scopes...)
}

func (s *Server) signIn(t testing.TB, login, password string, scopes ...sdk.AccessTokenScope) *Account {
	t.Helper()
	basic, err := sdk.NewClient(s.URL, sdk.SetBasicAuth(login, password))
	require.NoError(t, err)
	user, _, err := basic.GetMyUserInfo()
	require.NoError(t, err)
	token, _, err := basic.CreateAccessToken(sdk.CreateAccessTokenOption{Name: rand.Text(), Scopes: scopes})
	require.NoError(t, err)
	api, err := sdk.NewClient(s.URL, sdk.SetToken(token.Token))
	require.NoError(t, err)
	return &Account{User: forge.User{ID: user.ID, Login: login}, Token: token.Token, API: api, password: password}
}
