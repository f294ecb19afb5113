package serving

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARestackInACheckoutHeedsTheRules(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithoutServer()
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.AddProtection(standin.Protection{Pattern: "~ALL", Ruleset: true, Bypass: []*standin.User{s.Writer}},
		standin.Protection{Pattern: "~DEFAULT_BRANCH", Ruleset: true, Signed: true})
	s.Merge("A", standin.Squash)
	before := s.Repo.Head("B")

	s.Says(s.Harness(0, "restack", "--dry-run"), "with no force-push", "requires signed commits", "A restack in a checkout signs nothing")
	s.Harness(0, "restack")
	require.Equal(t, before, s.OnForge("rev-parse", "B^"))
	require.Equal(t, "writer", s.OnForge("log", "-1", "--format=%cn", "B"))
	s.Says(s.Harness(1, "undo"), "forbids force-pushes")
}
