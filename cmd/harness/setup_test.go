package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestSetupGitLab(t *testing.T) {
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitLab, Prefix: "/gitlab"})
	secretFile := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secretFile, []byte("secret\r\n"), 0o600))
	t.Setenv("HARNESS_GITLAB_URL", s.URL)
	t.Setenv("HARNESS_GITLAB_TOKEN", s.AddUser("maintainer", standin.Admin).Token)
	t.Setenv("HARNESS_GITLAB_WEBHOOK_SECRET_FILE", secretFile)
	t.Setenv("HARNESS_PUBLIC_URL", "http://127.0.0.1:1/")
	setup := func(args ...string) (string, error) {
		var out strings.Builder
		parsed, err := kong.Must(&setupCommand{}, kong.Writers(&out, &out), kong.BindTo(t.Context(), (*context.Context)(nil))).
			Parse(append([]string{"gitlab"}, args...))
		require.NoError(t, err)
		err = parsed.Run()
		return out.String(), err
	}

	out, err := setup("team/widgets")
	require.NoError(t, err)
	assert.Contains(t, out, "Created the webhook of team/widgets")
	out, err = setup(s.Repo.CloneURL(), "--public-url=http://127.0.0.1:2/webhooks/gitlab")
	require.NoError(t, err)
	assert.Contains(t, out, "Updated the webhook of team/widgets")
	hooks := s.Repo.Webhooks()
	require.Len(t, hooks, 1)
	assert.Equal(t, []string{"http://127.0.0.1:2/webhooks/gitlab", "secret"}, []string{hooks[0].URL, hooks[0].Token})

	for want, args := range map[string][]string{
		"set HARNESS_PUBLIC_URL":            {"team/widgets", "--public-url=harness.example"},
		"set HARNESS_GITLAB_TOKEN":          {"team/widgets", "--gitlab-token="},
		"set HARNESS_GITLAB_WEBHOOK_SECRET": {"team/widgets", "--gitlab-webhook-secret-file="},
		"an address below":                  {"git@127.0.0.1:team/widgets.git"},
	} {
		_, err := setup(args...)
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(usageError))
	}
	_, err = setup("team/missing")
	require.ErrorContains(t, err, "the project does not exist")
	assert.Equal(t, hooks, s.Repo.Webhooks())
}
