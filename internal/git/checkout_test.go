package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommitsAreSignedAsTheUserAndKeepAllElse(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	c := &Checkout{Repo: &Repo{Dir: dir, env: append(isolatedEnv(), Committer{Name: "user", Email: "user@example.com"}.Identity()...)}}
	defer c.Close()
	_, err := c.run(ctx, "init", "--quiet")
	require.NoError(t, err)
	first := commitFiles(t, c.Repo, Commit{}, "a", "1")
	second := commitFiles(t, c.Repo, first, "a", "2")

	head, err := c.SignAsUser(ctx, []Commit{first, second})
	require.NoError(t, err)
	require.Equal(t, second.ID, head, "git is not set to sign")

	signer := filepath.Join(dir, "signer")
	require.NoError(t, os.WriteFile(signer, []byte("#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signature\n"), 0o700))
	require.NoError(t, c.Configure(ctx, "gpg.program", signer))
	require.NoError(t, c.Configure(ctx, "commit.gpgSign", "true"))
	head, err = c.SignAsUser(ctx, []Commit{first, second})
	require.NoError(t, err)
	for _, original := range []Commit{second, first} {
		obj, err := c.catFile(ctx, true, head)
		require.NoError(t, err)
		require.Contains(t, string(obj.data), "\ngpgsig signature\n")
		signed := parseCommit(obj)
		require.Equal(t, []string{original.Tree, original.author, original.Message}, []string{signed.Tree, signed.author, signed.Message})
		head = signed.FirstParent()
	}
}
