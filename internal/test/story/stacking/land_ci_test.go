package stacking

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const (
	workflowFile = ".github/workflows/ci.yml"
	oneJob       = "\njobs: {test: {}}\n"
	onlyForMain  = "on: {pull_request: {branches: [main]}}" + oneJob
)

// withWorkflow makes main ← A ← B in a repository with that CI, which has passed wherever it ran.
func withWorkflow(s *story.Story, text string) *standin.Actions {
	s.T.Helper()
	s.OnMain("add CI", workflowFile, "name: CI\n"+text)
	actions := s.Repo.EnableActions()
	s.Grow("A", "main")
	s.Grow("B", "A")
	actions.Work()
	s.Settle()
	return actions
}

func TestLandStartsTheCIThatARetargetLeavesOut(t *testing.T) {
	for name, c := range map[string]struct{ workflow, strategy string }{
		"a branch filter":         {onlyForMain, "rebase"},
		"without a forced push":   {onlyForMain, "merge"},
		"a job's condition on it": {"on: pull_request\njobs: {lint: {}, test: {if: \"github.base_ref == 'main'\"}}\n", "rebase"},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Configure("chain:\n  strategy: " + c.strategy + "\n")
			actions := withWorkflow(s, c.workflow)
			before := s.Repo.Head("B")
			s.Comment("B", "/harness land")
			landing(s, "B", waitsFor(s, "B", ""), "`test`")
			require.Equal(t, []string{"ci.yml on pull_request"}, actions.Started(s.Repo.Head("B")))
			require.Equal(t, c.strategy == "merge", s.OnForge("merge-base", before, "B") == before)

			actions.Work("test")
			landing(s, "B", "These checks of #2 have failed:\n\n- `test`")
			landed(s, "A")
			require.Equal(t, map[string]int{"B": 1}, rewrites(s))
		})
	}
}

func TestLandAddsAnEmptyCommitWhereARestackWouldStartNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("commits: {signOff: true}\n")
	actions := withWorkflow(s, onlyForMain)
	s.On("B")
	s.Commit("b3 [skip ci]", "b3", "b3\n")
	s.Push("B")
	s.Grow("C", "B")
	s.Merge("A", standin.FastForward)
	s.Settle()
	before := s.Repo.Head("B")
	s.Comment("B", "/harness land")
	landing(s, "B", waitsFor(s, "B", "1 check (`test`)"))
	require.Equal(t, before, s.OnForge("rev-parse", "B^"))
	s.Says(s.OnForge("log", "-1", "--format=%(trailers)", "B"), "Signed-off-by: ")
	require.Empty(t, s.OnForge("diff", before, "B"))
	require.Equal(t, forge.Success, s.Status("B"))
	s.Says(s.ChainComment("B"), "Added an empty commit, to start the CI for `main`")

	actions.Work()
	landing(s, "B", "Landed 1 pull request")
	s.Shows("C", "main", "c1", "c2")
	require.Equal(t, map[string]int{"B": 1}, rewrites(s))
}

func TestLandWarnsOfRulesAndAsksWhereOneForbidsANewHead(t *testing.T) {
	s := story.OnGitHub(t)
	withWorkflow(s, onlyForMain)
	s.Merge("A", standin.FastForward)
	s.Grow("C", "B")
	s.Repo.AddProtection(standin.Protection{Pattern: "main", DismissStale: true})
	s.Repo.AddProtection(standin.Protection{Pattern: "B*", Ruleset: true, Signed: true, AllowForcePush: true, Bypass: []*standin.User{s.Forge.Bot}})
	s.Comment("C", "/harness land")
	landing(s, "C", waitsFor(s, "B", "its checks to appear"), "`main` dismisses stale approvals")
	s.Pass(land.Grace)
	landing(s, "C", "cannot tell whether #2 has passed its CI", "signed", "--no-checks")
	require.Empty(t, rewrites(s))
}

func TestLandWaitsOutARunBetweenItsStagesAndRewritesNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add CI", workflowFile, "name: CI\non: pull_request\njobs: {build: {}, test: {needs: build}}\n")
	s.Repo.Guard("main", standin.Gate{Checks: []string{"build"}})
	actions := s.Repo.EnableActions()
	s.Grow("A", "main")
	s.Grow("B", "A")
	actions.EndJobs()
	s.Comment("B", "/harness land")
	landing(s, "B", waitsFor(s, "A", "1 check (`CI`)"))
	landed(s)

	actions.Proceed()
	actions.Work()
	landing(s, "B", "Landed 2 pull requests")
	require.Empty(t, rewrites(s))
}

func TestLandSaysThatNoCIApplies(t *testing.T) {
	s := story.OnGitHub(t)
	const off = ".github/workflows/off.yml"
	s.OnMain("add CI that is switched off", off, "on: pull_request"+oneJob)
	s.OnMain("add CI", workflowFile, "on: {pull_request: {paths: ['a*']}}"+oneJob)
	actions := s.Repo.EnableActions()
	actions.Disable(off)
	s.Grow("A", "main")
	s.Grow("B", "A")
	actions.Work()
	s.Comment("B", "/harness land")
	landing(s, "B", "Landed 2 pull requests", s.Repo.Head("A")[:10]+" · merged\n", s.Repo.Head("B")[:10]+" · merged · no CI applies to it")
	require.Empty(t, rewrites(s))
}

func TestLandWaitsForAWorkflowThatFollowsAnother(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add CI", workflowFile, "name: CI\nrun-name: Test it\non: pull_request"+oneJob,
		".github/workflows/slow.yml", "name: Slow\non: {workflow_run: {workflows: [CI], types: [completed]}}\njobs: {browser: {}}\n")
	actions := s.Repo.EnableActions()
	s.Grow("A", "main")
	actions.Work()
	s.Comment("A", "/harness land")
	landing(s, "A", waitsFor(s, "A", "1 check (`Slow`)"))
	actions.Work("browser")
	landing(s, "A", "These checks of #1 have failed:\n\n- `Slow`")
	landed(s)
}

func TestLandAsksAboutAPullRequestThatDeletesItsCI(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add CI", workflowFile, onlyForMain)
	s.Repo.EnableActions()
	s.Branch("A", "main")
	s.Git("rm", "--quiet", workflowFile)
	s.Commit("a1", "a1", "a1\n")
	s.Open("A", "main")
	s.Comment("A", "/harness land")
	landing(s, "A", waitsFor(s, "A", "its checks to appear"))
	s.Pass(land.Grace)
	landing(s, "A", "The landing stopped", "`"+workflowFile+"`", "deletes or narrows", "`/harness land --no-checks`")
	landed(s)
	require.Empty(t, rewrites(s))
}

func TestLandAsksWhenAnOutsideCIStaysSilent(t *testing.T) {
	s := story.OnGitHub(t)
	s.ReportCI("main", forge.Success)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.ReportCI("B", forge.Failure)
	s.Comment("B", "/harness land")
	landing(s, "B", waitsFor(s, "A", "its checks to appear"))
	s.Pass(land.Grace)
	landing(s, "B", "cannot tell whether #1 has passed its CI", "`ci`", "`/harness land --no-checks`")
	landed(s)

	s.Comment("B", "/harness land --no-checks")
	landing(s, "B", "merged · not fully checked, as ordered", "These checks of #2 have failed")
	landed(s, "A")
	require.Empty(t, rewrites(s))
}

// The first release stored the names of all checks alike, and nothing of the trunk's.
func TestALandingOfTheFirstReleaseIsCarriedOn(t *testing.T) {
	s := story.OnGitHub(t)
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	withWorkflow(s, "on: {pull_request: {paths: ['a*']}}"+oneJob)
	s.ReportCI("A", forge.Success)
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	s.Comment("B", "/harness land")
	landing(s, "B", waitsFor(s, "A", "1 approval"))
	s.Rewrite(func(record string) string {
		old := regexp.MustCompile(`^(.*"trunk":"main"),.*$`).ReplaceAllString(record, `$1,"steps":[
			{"number":1,"link":"#1","branch":"A","head":"HEAD-A","freshAt":"NOW","checks":["ci","test"]},
			{"number":2,"link":"#2","branch":"B","head":"HEAD-B","freshAt":"NOW"}],
			"held":[1,2],"turnAt":"NOW","wait":{"for":"rules","approvals":1},"waitAt":"NOW"}`)
		require.NotEqual(t, record, old)
		return strings.NewReplacer("HEAD-A", s.Repo.Head("A"), "HEAD-B", s.Repo.Head("B"), "NOW", time.Now().Format(time.RFC3339)).Replace(old)
	}, "landings")
	approves(s, reviewer, "A")
	approves(s, reviewer, "B")
	landing(s, "B", waitsFor(s, "B", "its checks to appear (`ci`)."))
	landed(s, "A")
	s.ReportCI("B", forge.Success)
	landing(s, "B", "Landed 2 pull requests")
	require.Len(t, s.Replies("B"), 1)
}

func TestLandMergesNothingIntoTheBranchOfAnOpenPullRequest(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("develop", "main")
	s.Grow("B", "develop")
	s.Says(s.Say("B", "/harness land"), "Nothing was merged", "#2 is aimed at `develop`, which is the branch of the open pull request #1")
	landed(s)
}

func TestLandUsesTheMethodThatIsAskedFor(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("land:\n  method: rebase\n")
	s.Repo.AllowMethods(standin.MergeCommit, standin.Squash)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Says(s.Say("B", "/harness land"), "Nothing was merged", "does not take the method `rebase`", "`merge` or `squash`")
	s.Says(s.Say("B", "/harness land --method sqash"), "`sqash`", "`merge`, `squash` or `rebase`")
	landed(s)

	s.Comment("A", "/harness land --method Squash")
	landing(s, "A", "Landed")
	s.Repo.AllowMethods()
	s.Comment("B", "/harness land")
	landing(s, "B", "Landed")
	require.Equal(t, []string{"b2", "b1", "a2 (#1)", "configure", "start"}, story.Lines(s.OnForge("log", "--format=%s", "main")))
}

func TestLandRunsTheJobsThatWereSkippedBeforeItWasOrdered(t *testing.T) {
	const unlessDraft = "\njobs: {lint: {}, test: {if: github.event.pull_request.draft == false}, deploy: {if: never}}\n"
	wasDraft := func(s *story.Story, actions *standin.Actions) {
		number, err := s.Repo.Open(s.Writer, standin.NewPull{Branch: "A", Title: "A", Draft: true})
		s.Must(err)
		s.Pulls["A"] = number
		actions.Work()
		s.Settle()
		s.Must(s.Repo.SetDraft(s.Writer, number, false))
	}
	for name, c := range map[string]struct {
		workflow string
		open     func(*story.Story, *standin.Actions)
		newHead  bool
	}{
		"for another base": {"on: pull_request\njobs: {lint: {}, test: {if: \"github.base_ref == 'main'\"}}\n", func(s *story.Story, _ *standin.Actions) {
			s.Git("push", "--quiet", "origin", "main:refs/heads/develop")
			s.Open("A", "develop")
			s.Must(s.Repo.Retarget(s.Writer, s.Pulls["A"], "main"))
		}, true},
		"for a draft":           {"on: pull_request" + unlessDraft, wasDraft, true},
		"unless they ran since": {"on: {pull_request: {types: [opened, synchronize, ready_for_review]}}" + unlessDraft, wasDraft, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.OnMain("add CI", workflowFile, c.workflow)
			actions := s.Repo.EnableActions()
			s.Start()
			s.Branch("A", "main")
			s.Commit("a1", "a1", "a1\n")
			s.Push("A")
			c.open(s, actions)
			actions.Work()
			s.Settle()
			s.Pass(land.Grace)
			s.Comment("A", "/harness land")
			if c.newHead {
				landing(s, "A", waitsFor(s, "A", ""), "`test`")
				actions.Work()
			}
			landing(s, "A", "Landed")
			require.Equal(t, c.newHead, len(rewrites(s)) > 0)
		})
	}
}

func TestLandMergesNothingIntoAMergedBranchWhoseRuleIsHidden(t *testing.T) {
	s := story.New(t, story.AsToken)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.AddProtection(standin.Protection{Pattern: "**/*", AllowForcePush: true})
	s.Squash("A")
	s.Says(s.Say("B", "/harness land"), "Nothing was merged", "whose own pull request #1 has ended")

	s.CatchUp("A")
	s.Commit("it lives on", "a3", "a3\n")
	s.Push("A")
	s.Comment("B", "/harness land")
	landing(s, "B", "Landed 1 pull request on `A`")
}
