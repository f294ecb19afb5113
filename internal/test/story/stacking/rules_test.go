package stacking

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	onePhase = "# Tasks\n\n## Phase 1: Setup\n\n- [ ] T001 Make the shelf\n"
	workflow = ".github/workflows/ci.yml"
)

func TestResolveMergesWhereARuleForbidsForcePushes(t *testing.T) {
	s := story.OnGitHub(t)
	s.Repo.AddProtection(standin.Protection{Pattern: "~ALL", Except: []string{"main"}, Ruleset: true, Bypass: []*standin.User{s.Forge.Bot}})
	inConflict(s, "", resolving(bothJams))
	before := s.Heads("B", "C")
	s.Says(s.Say("B", "/harness resolve"), "Done")
	require.Equal(t, before, story.Lines(s.OnForge("rev-parse", "B^", "C^")))
	require.Equal(t, jars("plum and fig", "lid"), s.File("C", "jars")+"\n")
}

func TestASplitMakesNoBranchThatARuleKeepsFromWriters(t *testing.T) {
	s := story.OnGitHub(t)
	large(s)
	rule := standin.Protection{Pattern: "~ALL", Ruleset: true, NoCreation: true, Bypass: []*standin.User{s.Forge.Bot}}
	s.Repo.AddProtection(rule)
	s.Forge.ClearLogs()
	s.Says(s.Say("big", "/harness split --apply"), "does not let writers create")

	rule.NoCreation, rule.Signed = false, true
	s.Repo.SetRules(standin.Rules{Protections: []standin.Protection{rule}})
	s.Says(s.Say("big", "/harness split --apply"), "requires signed commits")
	require.Empty(t, s.Forge.Pushes())

	rule.Signed = false
	s.Repo.SetRules(standin.Rules{Protections: []standin.Protection{rule}})
	s.Say("big", "/harness split --apply")
	require.Len(t, s.Opened(), 3)
}

func TestAStackStartsNoAgentForABranchWithSecrets(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.Planned(onePhase, "", story.Task("T001", scripted.Run("touch "+s.Dir+"/ran")))
	s.Repo.AddProtection(standin.Protection{Pattern: "001-*"})
	s.Says(s.Say("issue", "/harness run all --stack"), "gets protected secrets")
	require.NoFileExists(t, s.Dir+"/ran")
	require.Empty(t, s.Repo.Head(story.SetupBranch))
}

// outdate has main change its workflow while an agent works on a stack's first branch.
func outdate(s *story.Story, then func()) {
	gate := s.Gate()
	s.OnMain("add CI", workflow, "on: push\n")
	s.Planned(onePhase, "", story.Task("T001", gate.Action(), scripted.Write("T001", "done\n")))
	s.Comment("issue", "/harness run all --stack")
	gate.Await()
	s.OnMain("change CI", workflow, "on: pull_request\n")
	then()
	gate.Open()
	s.Settle()
}

func TestAStackOpensFromABaseWhoseWorkflowsAreOutdated(t *testing.T) {
	s := story.OnGitHub(t)
	outdate(s, func() { // the work's own push fails once, when the branch has been made
		s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "git-receive-pack", Skip: 2, Status: http.StatusBadGateway})
	})
	require.Equal(t, []string{story.SetupBranch}, s.Opened())
	require.Contains(t, s.Files(story.SetupBranch), "T001")
}

func TestAnOutdatedBaseIsNotCalledAMissingPermission(t *testing.T) {
	s := story.OnGitHub(t)
	granted := s.Forge.Permissions()
	delete(granted, "workflows")
	s.Forge.SetPermissions(granted)
	outdate(s, func() {})
	s.Says(s.Replies("issue")[0], "workflow files have changed since", "/harness retry")
	require.NotContains(t, s.Replies("issue")[0], "permission")

	s.Agent() // the task is not done again
	s.Say("issue", "/harness retry")
	require.Equal(t, []string{story.SetupBranch}, s.Opened())
	require.Contains(t, s.Files(story.SetupBranch), "T001")
}
