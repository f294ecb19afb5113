package serving

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app/setup"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestFirstStartWithNoPublicAddress(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.GitHub, s.Settings.Repos, s.Settings.SweepInterval = config.GitHub{APIURL: s.Forge.APIURL}, nil, 200*time.Millisecond
	s.Agent(story.Task("T003", scripted.Run("grep -o 'BEGIN[^}]*' "+filepath.Join(s.Settings.DataDir, setup.AppFile)+" > count")))
	s.WithSpec("")
	s.Forge.Hooks.SendTo("")
	v, link, stored := s.Visitor(), s.Server.SetupURL, filepath.Join(s.Settings.DataDir, setup.AppFile)
	refused := func(page story.WebPage, status int, text string) {
		t.Helper()
		require.Equal(t, status, page.Status)
		s.Says(page.Text(), text)
	}
	refused(v.Get("/setup?token=guess"), http.StatusForbidden, "not the server's set-up link; open the one")
	refused(v.Post("/setup", nil), http.StatusForbidden, "not the server's set-up link")

	back := v.CreateApp()
	for _, state := range []string{"forged", ""} {
		forged := v.Get(setup.CreatedPath + "?" + url.Values{"code": {back.Query().Get("code")}, "state": {state}}.Encode())
		refused(forged, http.StatusForbidden, "is not one that this server sent to GitHub, so nothing was stored; begin again")
		require.NotContains(t, forged.HTML, "token=")
	}
	s.Forge.ExpireCodes()
	refused(v.Get(back.String()), http.StatusBadRequest, "GitHub's code has expired or was already used, as it lasts one hour; delete the unfinished App")
	require.NoFileExists(t, stored)

	// GitHub tells the key once, so the server holds it until it can be stored.
	back = v.CreateApp()
	s.Must(os.MkdirAll(filepath.Join(stored, "in the way"), 0o700))
	refused(v.Get(back.String()), http.StatusBadRequest, "key cannot be stored")
	s.Must(os.RemoveAll(stored))
	s.Says(v.Get(back.String()).Text(), "Polling is set up", "Install it on GitHub")
	made := s.Forge.Manifest()
	require.Nil(t, made.Hook)
	require.Empty(t, made.Organisation)
	require.Equal(t, "write", made.Permissions["contents"])
	for _, file := range []string{stored, filepath.Join(s.Settings.DataDir, setup.AdminTokenFile),
		filepath.Join(s.Settings.DataDir, "harness.db"), filepath.Join(s.Settings.DataDir, "harness.db-wal")} {
		info, err := os.Stat(file)
		s.Must(err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}
	refused(s.Visitor().Get(link), http.StatusGone, "works only once")
	refused(s.Visitor().Get(back.String()), http.StatusGone, "works only once")

	v.Post(s.Forge.URL+"/apps/harness/installations/new", url.Values{"confirmed": {"yes"}})
	v.Await(setup.InstalledPath, "It is installed on 1 repository")
	s.Settle()
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "Blocked")
	s.Says(s.Replies("A")[0], "secret", "count") // the runner knows the new key, with no restart
	s.Says(s.Harness(0, "backup", "--data-dir", s.Settings.DataDir, filepath.Join(s.Dir, "backup.db")), "Not in the copy: "+stored)

	s.Stop()
	s.Start()
	s.Forge.Hooks.SendTo("")
	require.Empty(t, s.Server.SetupURL)
	s.Comment("A", "/harness help")
	s.UntilReply("A", "/harness restack")
	token, err := os.ReadFile(filepath.Join(s.Settings.DataDir, setup.AdminTokenFile))
	s.Must(err)
	s.Says(s.Visitor().Post("/sign-in", url.Values{"token": {string(token)}}).Text(), "team/shelf", "Polled, with no webhook")
}

func TestABadStartGivesOneLine(t *testing.T) {
	s := story.OnGitHub(t)
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	s.Must(err)
	defer taken.Close()
	damaged := t.TempDir()
	s.Must(os.WriteFile(filepath.Join(damaged, setup.AppFile), []byte("{"), 0o600))
	for want, args := range map[string][]string{
		"address already in use; choose another address with --listen":  {"--listen", taken.Addr().String()},
		"not a directory; let this user write there, or choose another": {"--data-dir", filepath.Join(s.Path, "README")},
		"is not in PEM format, so it may be the client secret":          {"--github-app-id", "1", "--github-private-key", "0123abcd"},
		"is damaged; restore it from a backup, or delete it":            {"--data-dir", damaged},
		"HARNESS_PUBLIC_URL: the public address is not a plain":         {"--public-url", "ftp://bot.example"},
	} {
		p := s.Spawn([]string{"HARNESS_LISTEN=127.0.0.1:0", "HARNESS_DATA_DIR=" + t.TempDir(), "HARNESS_GITHUB_API_URL=" + s.Forge.APIURL}, append([]string{"serve"}, args...)...)
		require.Equal(t, 1, p.ExitCode(), want)
		s.Says(p.Output.String(), want)
		require.Equal(t, 1, strings.Count(p.Output.String(), "\n"), p.Output.String())
	}
}
