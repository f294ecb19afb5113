package restacking

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about a repository's rules for branches and commits.

// forAll is the same rule for all branches, as each forge can have it.
func forAll(t *testing.T, rule standin.Protection, tell func(*story.Story)) {
	t.Parallel()
	for name, options := range map[string]standin.Options{"ruleset": story.AsApp, "classic": story.AsApp, "gitlab": story.AsGitLab} {
		t.Run(name, func(t *testing.T) {
			s, rule := story.On(t, options), rule
			rule.Pattern = map[string]string{"ruleset": "~ALL", "classic": "**/*", "gitlab": "*"}[name]
			rule.Ruleset, rule.Bypass = name == "ruleset", []*standin.User{s.Forge.Bot}
			s.Repo.Grant(s.Forge.Bot, standin.Admin)
			s.Chain()
			s.Repo.AddProtection(rule)
			s.Forge.ClearLogs()
			tell(s)
		})
	}
}

// differsBy checks what a reviewer sees of a pull request, whatever its commits.
func differsBy(s *story.Story, branch, base string, files ...string) {
	s.T.Helper()
	require.Equal(s.T, base, s.Pull(branch).Base)
	require.Equal(s.T, files, story.Lines(s.OnForge("diff", "--name-only", base+"..."+branch, "--")))
}

func TestARuleThatLetsWritersForcePushLeavesBranchesOrdinary(t *testing.T) {
	forAll(t, standin.Protection{AllowForcePush: true}, func(s *story.Story) {
		s.Squash("A")
		s.Restacked()

		s.Forge.ClearLogs()
		s.Squash("B")
		s.Shows("C", "main", "c1", "c2")
		require.LessOrEqual(s.T, len(s.Forge.Requests()), 5+4+2, "the budget, and a look at each kind of rule: %v", s.Forge.Requests())
	})
}

func TestARuleAgainstForcePushesIsMetWithMergeCommits(t *testing.T) {
	forAll(t, standin.Protection{}, func(s *story.Story) {
		before := s.Heads("B", "C")
		s.Squash("A")
		differsBy(s, "B", "main", "b1", "b2")
		differsBy(s, "C", "B", "c1", "c2")
		require.Equal(s.T, before, story.Lines(s.OnForge("rev-parse", "B^", "C^")))
		s.Says(s.ChainComment("B"), "Merged `main` in")

		s.Says(s.Say("B", "/harness undo"), "Nothing was undone", "forbids force-pushes to `B`")
		s.Squash("B")
		differsBy(s, "C", "main", "c1", "c2")
	})
}

func TestARuleThatClosesAllBranchesHoldsThemAndMakesNoTrunks(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.AddProtection(standin.Protection{Pattern: "~ALL", Ruleset: true, Closed: true, Bypass: []*standin.User{s.Forge.Bot}})
	s.Forge.ClearLogs()
	s.Squash("A")
	require.Empty(t, s.Forge.Pushes())
	require.Equal(t, "main", s.Pull("B").Base)
	s.Says(s.ChainComment("B"), "protected", "git merge")
}

func TestRulesThatLeaveNoWayToUpdateABranchAreNamedBeforeAndAfter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rule standin.Protection
		says []string
	}{
		"no merges either": {standin.Protection{Linear: true}, []string{"forbids merge commits"}},
		"merge message":    {standin.Protection{Message: `^[a-c]\d`}, []string{"`^[a-c]\\d`", "`Merge "}},
		"signatures":       {standin.Protection{AllowForcePush: true, Signed: true}, []string{"signed commits", "HARNESS_SIGNING_KEY_FILE", "App cannot hold a key"}},
		"committer":        {standin.Protection{AllowForcePush: true, Committer: `@example\.com$`}, []string{"harness[bot]@users.noreply", "HARNESS_COMMITTER_EMAIL"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			c.rule.Pattern, c.rule.Ruleset, c.rule.Bypass = "~ALL", true, []*standin.User{s.Forge.Bot}
			s.Repo.AddProtection(c.rule)
			s.Grow("A", "main")
			s.Grow("B", "A")
			s.Settle()
			s.Says(s.ChainComment("A"), c.says...)
			s.Says(s.ChainComment("B"), c.says...)

			s.Forge.ClearLogs()
			s.Squash("A")
			require.Empty(t, s.Forge.Pushes(), "the bot's account could have")
			require.Equal(t, forge.Failure, s.Status("B"))
			s.Says(s.ChainComment("B"), append(c.says, "was not moved", "by hand")...)

			s.Repo.SetRules(standin.Rules{})
			s.Say("B", "/harness restack")
			s.Shows("B", "main", "b1", "b2")
			require.NotContains(t, s.ChainComment("B"), "⚠️")
		})
	}
}

func TestADryRunNamesTheRulesThatCostApprovals(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Settle()
		require.NotContains(s.T, s.ChainComment("B"), "approv")
		says := []string{"Changing a merge request's target deletes its approvals"}
		s.Repo.SetRules(standin.Rules{Gate: standin.Gate{DismissStale: true}})
		if s.Is(standin.GitHub) {
			s.Repo.AddProtection(standin.Protection{Pattern: "~DEFAULT_BRANCH", Ruleset: true, Closed: true, LastPush: true},
				standin.Protection{Pattern: "main", DismissStale: true, Signed: true})
			says = []string{"`main` dismisses stale approvals", "`main` wants the last push approved", "`main` requires signed commits"}
		}
		s.Says(s.Say("B", "/harness restack --dry-run"), says...)
	})
}

func TestGitLabsPushRulesAreNamedBeforeAndWhenTheyRefuse(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	s.Settings.CommitterEmail = "robot@example.com"
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.SetRules(standin.Rules{PushRule: standin.PushRule{OwnCommitter: true, SignOff: true, ForbiddenMessage: "b2"}})
	s.Says(s.Say("B", "/harness restack --dry-run"), "cannot read", "Maintainer")

	s.Repo.Grant(s.Forge.Bot, standin.Admin)
	s.Says(s.Say("B", "/harness restack --dry-run"), "`robot@example.com`", "`Signed-off-by`", "not match `(?m)b2`")
	s.Repo.SetRules(standin.Rules{PushRule: standin.PushRule{OwnCommitter: true}})
	s.Squash("A")
	s.Says(s.ChainComment("B"), "refused", "You cannot push commits for", "HARNESS_COMMITTER_EMAIL")
	require.NotContains(t, s.ChainComment("B"), "force-push to this branch")
}

func TestBranchesWhoseRulesAreHiddenAreLeftAloneAndTheCommentSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	for missing, options := range map[string]standin.Options{"an admin": story.AsToken, "Maintainer": story.AsGitLab} {
		s := story.New(t, options)
		s.Repo.SetRules(standin.Rules{HideProtection: true, Protections: []standin.Protection{{Pattern: "*", AllowForcePush: true}}})
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Settle()
		s.Says(s.ChainComment("B"), "may not read", missing)

		s.Repo.Grant(s.Forge.Bot, standin.Admin)
		s.Say("B", "/harness restack")
		s.Squash("A")
		s.Shows("B", "main", "b1", "b2")
	}
}

func TestTheCommitterIsTheBotsOwnAccount(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		want := fmt.Sprintf("harness[bot] <%d+harness[bot]@users.noreply.127.0.0.1>", s.Forge.Bot.ID)
		if s.Is(standin.GitLab) {
			want = "harness-bot <harness-bot@forge.invalid>"
		}
		s.Grow("A", "main")
		s.Grow("B", "A")
		s.Repo.SetRules(standin.Rules{PushRule: standin.PushRule{OwnCommitter: true}})
		s.Squash("A")
		require.Equal(s.T, "writer, "+want, s.OnForge("log", "-1", "--format=%an, %cn <%ce>", "B"))
	})
}

func TestARestackThatGitHubRunsOutOfTimeOnIsTriedAgain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.SetRules(standin.Rules{WorkflowTimeouts: 1})
	s.Squash("A")
	s.Shows("B", "main", "b1", "b2")
}
