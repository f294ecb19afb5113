package restacking

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// outlasts has a merge and a command reach the bot while it may not write, and expects both to be acted on afterwards.
func outlasts(s *story.Story, cause string, begin, end func()) {
	s.T.Helper()
	s.Chain()
	s.Forge.Hooks.Hold()
	s.Merge("A", standin.Squash)
	s.Comment("C", "/harness help")
	begin()
	s.Forge.Hooks.Release(standin.AsIs)
	s.Until("the log names the cause", func() bool { return strings.Contains(s.Log.String(), cause) })
	require.Empty(s.T, s.Replies("C"))
	require.Equal(s.T, "A", s.Pull("B").Base)

	end()
	s.Settle()
	s.Restacked()
	require.Len(s.T, s.Replies("C"), 1)
}

func TestAMissingScopeIsNamedAndLosesNoEvent(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	all := s.Forge.Permissions()
	outlasts(s, "a scope is missing; give the bot a token with the scopes api and write_repository",
		func() { s.Forge.SetPermissions(standin.Permissions{"contents": "read", "pull_requests": "read"}) },
		func() { s.Forge.SetPermissions(all) })
}

func TestAnArchivedRepositoryIsNamedAndLosesNoEvent(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		outlasts(s, "is archived; unarchive it",
			func() { s.Repo.SetRules(standin.Rules{Archived: true}) },
			func() { s.Repo.SetRules(standin.Rules{}) })
	})
}
