package browser

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/demo"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestSetUpInABrowser(t *testing.T) {
	b, dir := openTab(t), t.TempDir()
	hub, err := standin.Start(standin.Options{Kind: standin.GitHub, App: true, Dir: filepath.Join(dir, "forge")})
	require.NoError(t, err)
	defer hub.Close()
	_, err = hub.CreateRepo("team/shelf")
	require.NoError(t, err)
	settings := demo.Settings(hub, filepath.Join(dir, "data"))
	settings.GitHub, settings.Repos = config.GitHub{APIURL: hub.APIURL}, nil
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	server, err := app.Start(ctx, settings)
	require.NoError(t, err)
	defer func() { stop(); require.NoError(t, server.Wait()) }()

	// Under another name than the forge's, the way back crosses sites, as it really does.
	link := strings.Replace(server.SetupURL, "127.0.0.1", "localhost", 1)
	b.visit(link)
	b.sees("Connect harness to GitHub")
	b.inspect("setup")
	b.fill("Organisation", "team")
	b.fill("Public address", "https://bot..example")
	b.choose("Continue")
	b.sees("The public address is not a plain web address")
	b.until(`document.activeElement.id == "public" && document.activeElement == document.querySelector("[aria-invalid]")`)
	b.inspect("setup-refused")
	b.fill("Public address", server.URL)
	for _, goBack := range []func(){func() { b.choose("Back") }, func() { eval[bool](b, "history.back()") }} {
		b.choose("Continue")
		b.sees("Create the App")
		goBack()
		b.sees("Connect harness to GitHub")
		require.Equal(t, "team "+server.URL, eval[string](b, `organisation.value + " " + document.getElementById("public").value`))
	}
	b.choose("Continue")
	b.sees("Create the App", "pull_requests", server.URL+"/webhooks/github")
	b.inspect("setup-review")

	b.choose("Create it on")
	b.choose("Create GitHub App for team")
	b.sees("is created", "Waiting for the first webhook")
	b.inspect("setup-install")
	b.choose("Overview")
	b.sees("Nothing is running.", "The bot knows no repository", "No repository yet.")
	b.inspect("overview-empty")
	b.choose("Finish the set-up")

	hub.Hooks.Hold()
	b.choose("Install it on GitHub")
	b.until("document.title == 'Stand-in forge'")
	b.choose("Install")
	b.sees("Waiting for the first webhook")
	hub.Hooks.Release(standin.AsIs)
	b.sees("The first webhook has arrived", "It is installed on 1 repository")
	b.inspect("setup-done")
	b.choose("team/shelf")
	b.sees("No chains.", "No specs.", "No runs yet.")
	b.inspect("repo-empty")

	b.visit(link)
	b.sees("This link has been used")
	b.inspect("setup-used")
}
