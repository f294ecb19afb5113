// Package forgetest supports the tests of code that talks to a forge.
package forgetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// Scene is a stand-in with one repository, and the product's adapter aimed at it.
type Scene struct {
	*standin.Forge
	Repo           *standin.Repo // team/widgets, with one commit
	Writer, Reader *standin.User
	Adapter        forge.Forge
	Client         forge.Client

	t testing.TB
}

// NewScene starts a stand-in that lasts as long as the test.
func NewScene(t testing.TB, opts standin.Options) *Scene {
	t.Helper()
	opts.Dir = t.TempDir()
	host, err := standin.Start(opts)
	require.NoError(t, err)
	t.Cleanup(host.Close)
	s := &Scene{Forge: host, Writer: host.AddUser("writer", standin.Writer), Reader: host.AddUser("reader", standin.Reader), t: t}
	s.Repo, err = host.CreateRepo("team/widgets")
	require.NoError(t, err)
	s.Commit(standin.DefaultBranch, "", "README.md")
	if opts.Kind == standin.GitLab {
		s.Adapter, err = gitlab.New(gitlab.Options{URL: host.URL, Token: host.Bot.Token})
	} else {
		s.Adapter, err = github.New(github.Options{APIURL: host.APIURL, AppID: host.AppID, PrivateKey: host.PrivateKey, Token: host.Bot.Token})
	}
	require.NoError(t, err)
	s.Client = s.Adapter.Client(s.Ref())
	return s
}

// Ref names the repository as a webhook would.
func (s *Scene) Ref() forge.Repo {
	ref := forge.Repo{Forge: s.Kind(), ID: s.Repo.ID, Name: s.Repo.Name()}
	if s.AppID != 0 {
		ref.Installation = standin.InstallationID
	}
	return ref
}

// Commit has the writer add a file to a branch, starting from another if one is named.
func (s *Scene) Commit(branch, from, file string) string {
	s.t.Helper()
	id, err := s.Repo.Commit(s.Writer, standin.Commit{Branch: branch, From: from, Message: "Add " + file, Files: map[string]string{file: branch + "\n"}})
	require.NoError(s.t, err)
	return id
}

// Open has the writer start a branch with one commit, and open its pull request.
func (s *Scene) Open(branch, base string) int {
	s.t.Helper()
	s.Commit(branch, base, branch+".txt")
	number, err := s.Repo.Open(s.Writer, standin.NewPull{Branch: branch, Base: base})
	require.NoError(s.t, err)
	return number
}
