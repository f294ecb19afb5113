package running

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARunGoesToABranchUnderAPatternUnlessItsCIGetsSecrets(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Diligent()...)
		s.WithSpec("")
		rules := standin.Rules{Protections: []standin.Protection{{Pattern: "*", Ruleset: true}},
			Environments: []standin.Environment{{Name: "reviewed", Reviewed: true}, {Name: "pages", Branches: []string{"main"}}, {Name: "live"}}}
		s.Repo.SetRules(rules)
		s.Forge.ClearLogs()
		s.Says(s.Say("A", "/harness run T003"), "CI on `A` gets protected secrets")
		require.Empty(s.T, s.Forge.Pushes())
		s.Say("A", "/harness done T002")
		require.Contains(s.T, s.File("A", story.TasksFile), "[x] T002", "progress holds no code")

		if s.Is(standin.GitHub) {
			rules.Environments = rules.Environments[:2]
			s.Repo.SetRules(rules)
			s.Says(s.Say("A", "/harness run T003"), "Done")
			for person := range strings.Lines(s.OnForge("log", "-2", "--format=%an <%ae>%n%cn <%ce>", "A")) {
				require.Regexp(s.T, `^harness\[bot\] <\d+\+harness\[bot\]@users\.noreply\.`, person)
			}
		}
	})
}

func TestARestackCarriesNoAgentsWorkToABranchWithSecrets(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Grow("B", "A")
	s.Repo.AddProtection(standin.Protection{Pattern: "B*", AllowForcePush: true})
	s.Says(s.Say("A", "/harness run T003"), "Done")
	require.NotContains(t, s.Files("B"), "T003")
	s.Says(s.ChainComment("B"), "protected secrets")

	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
}

func TestASplitCarriesNoAgentsWorkToABranchWithSecrets(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Grow("B", "A")
	s.Repo.AddProtection(standin.Protection{Pattern: "deploy-*", AllowForcePush: true})
	s.Says(s.Say("A", "/harness run T003"), "Done")
	s.Settle()
	require.Contains(t, s.Files("B"), "T003")
	grouping := "pr deploy-1\n" + s.OnForge("rev-parse", "B^") + "\npr deploy-2\n" + s.Repo.Head("B")
	s.Says(s.Say("B", "/harness split --apply\n"+grouping), "protected secrets")
	require.Empty(t, s.Repo.Head("deploy-1"))
}

// stopsHalfway has a run finish one task and fail at the next, so that there is work to keep.
func stopsHalfway(s *story.Story) {
	s.Agent(story.Task("T002", scripted.Write("T002", "done\n")), story.Task("T003"))
}

func TestKeptWorkStaysOffABranchWithSecrets(t *testing.T) {
	t.Parallel()
	for _, hidden := range []bool{false, true} {
		s := story.New(t, story.AsGitLab)
		stopsHalfway(s)
		s.WithSpec("")
		s.Repo.SetRules(standin.Rules{HideProtection: hidden, Protections: []standin.Protection{{Pattern: "harness/*"}}})
		s.Says(s.Say("A", "/harness run T002 T003"), "kept on the server")
		require.Empty(t, s.OnForge("log", "--all", "--format=%s", "--", "T002"), "rules hidden: %v", hidden)

		s.Agent(story.Task("T003", scripted.Write("T003", "done\n")))
		s.Says(s.Say("A", "/harness retry"), "Done")
		require.Subset(t, s.Files("A"), []string{"T002", "T003"})
	}
}

func TestKeptWorkGetsItsBranchWhereHiddenRulesDoNotCoverIt(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	stopsHalfway(s)
	s.WithSpec("")
	s.Repo.SetRules(standin.Rules{HideProtection: true, Protected: []string{"main"}})
	s.Says(s.Say("A", "/harness run T002 T003"), "kept on `harness/wip/")
	require.Contains(t, s.Files(s.WipBranches()[0]), "T002")
}

func TestARunOutlastsGitHubsTimeoutOnWorkflows(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Repo.SetRules(standin.Rules{WorkflowTimeouts: 1})
	s.Says(s.Say("A", "/harness run T003"), "Done")
	require.Contains(t, s.Files("A"), "T003")
}
