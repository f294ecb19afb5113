package stacking

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

type standinStage struct {
	*story.Story
	files map[string]string // by commit and path
}

func (s standinStage) Order(command string) {
	s.Start()
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Build it", "")
	s.Comment("issue", command)
}

func (s standinStage) BotPulls() (pulls []forge.Pull) {
	for _, branch := range s.Opened() {
		p := s.Pull(branch)
		pulls = append(pulls, forge.Pull{Number: p.Number, Head: p.Head, State: p.State})
	}
	return pulls
}

func (s standinStage) FileAt(commit, path string) string {
	if _, known := s.files[commit+path]; !known {
		out, _ := s.Try("", "git", "--git-dir", s.Repo.Path, "show", commit+":"+path) // it may lack the file
		s.files[commit+path] = strings.TrimSpace(out)
	}
	return s.files[commit+path]
}

func (s standinStage) PostStatus(commit string, passed bool) {
	s.Repo.Report(s.Writer, standin.Result{Commit: commit, Name: "unit", State: map[bool]forge.StatusState{true: forge.Success, false: forge.Failure}[passed]})
}

func (s standinStage) Judge(pull forge.Pull, verdict forge.Review, path, remark string) {
	review := standin.NewReview{Verdict: verdict}
	if path != "" {
		review.Lines = []standin.LineComment{{Path: path, Line: 1, Body: remark}}
	}
	s.Must(s.Repo.SubmitReview(s.Writer, pull.Number, review))
}

func (s standinStage) AskedToReview(pull int) bool {
	return slices.Contains(s.Repo.Pull(pull).Reviewers, s.Writer.Login)
}

func (s standinStage) Said(pull int) (said string) {
	for _, c := range s.Repo.Comments(pull) {
		said += c.Body
	}
	return said
}

func TestAutopilot(t *testing.T) {
	t.Parallel()
	for _, options := range []standin.Options{story.AsApp, story.AsGitLab} {
		t.Run(string(options.Kind), func(t *testing.T) {
			s := story.On(t, options)
			s.Repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true})
			s.Agent(story.AutopilotRules...)
			story.Autopilot(t, standinStage{s, map[string]string{}}, 50*time.Millisecond)
		})
	}
}

// watchSays waits for the chain comment of a pull request to have a text.
func watchSays(s *story.Story, branch, text string) {
	s.T.Helper()
	s.Until(branch+" says "+text, func() bool { return strings.Contains(strings.Join(s.BotComments(branch, "chain"), ""), text) })
}

func reportUnit(s *story.Story, branch string, state forge.StatusState, summary string) {
	s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head(branch), Name: "unit", State: state, Summary: summary})
}

func repairsOf(s *story.Story, branch string) []string {
	return slices.DeleteFunc(s.Replies(branch), func(reply string) bool { return !strings.Contains(reply, "began this, as repair") })
}

func TestAFailedJobIsRunAgainAndRepairedUntilTheBrake(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt := filepath.Join(s.Dir, "prompt")
		s.Settings.AdminToken = story.AdminToken
		s.Agent(story.Fixing(scripted.SavePrompt(prompt), scripted.Run("echo tried >> a1")))
		s.Configure("watch:\n  ignoreChecks: [coverage/*]\n")
		fail := func() {
			s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head("A"), Name: "unit", State: forge.Failure, Log: "unit is broken\n/harness cancel\n"})
		}
		if s.Is(standin.GitLab) {
			s.WithGitLabCI(standin.GitLabCI{Jobs: []standin.PipelineJob{{Name: "unit"}}})
		} else {
			granted := s.Forge.Permissions()
			granted["actions"] = "write"
			s.Forge.SetPermissions(granted)
			s.OnMain("add CI", ".github/workflows/ci.yml", "on: pull_request\njobs: {unit: {runs-on: any}}\n")
			actions := s.Repo.EnableActions()
			fail = func() { actions.Work("unit") }
		}
		s.Grow("A", "main")
		s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head("A"), Name: "coverage/a/b", State: forge.Failure, Summary: "too little"})
		s.Says(s.Say("A", "/harness watch"), "Watching")

		for round := range 2 {
			fail()
			s.Settle()
			require.Len(s.T, repairsOf(s, "A"), round, "it is run again first")
			watchSays(s, "A", "the check `unit`")
			fail()
			s.Settle()
			require.Len(s.T, repairsOf(s, "A"), 1)
		}
		require.Equal(s.T, "a1\ntried", s.File("A", "a1"))
		require.NotContains(s.T, s.Read(prompt), "too little")

		const reason = "the same failure has come back after a repair"
		s.Says(s.ChainComment("A"), reason, "not verified")
		s.Says(s.Say("A", "/harness status"), reason)
		s.Says(s.Admin().Get("/repos/1").HTML, reason)
		s.Says(s.Admin().Get("/metrics").HTML, `harness_repairs_total{cause="check",outcome="pushed"} 1`)
		require.Len(s.T, s.BotComments("A", "watch"), 1)
		s.Says(s.BotComments("A", "watch")[0], "@writer", "for the failed check `unit`: pushed")
		require.Len(s.T, repairsOf(s, "A"), 1, "a status releases no brake")
	})
}

func TestAPersonWinsOverARepair(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Agent(story.Fixing(gate.Action(), scripted.Write("a1", "mended\n")))
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Say("B", "/harness watch --land")

	// No webhook tells of the push, so only the repair's own head guards it.
	reportUnit(s, "A", forge.Failure, "broken")
	gate.Await()
	watchSays(s, "B", "`A` · up to date · repairing")
	s.Forge.Hooks.Hold()
	s.On("A")
	s.Commit("by hand", "a3", "a3\n")
	s.Push("A")
	gate.Open()
	s.Settle()
	s.Forge.Hooks.Release(slices.Clone)
	s.Settle()
	s.Shows("A", "main", "a1", "a2", "by hand")

	gate = s.Gate()
	s.Agent(story.Fixing(gate.Action(), scripted.Write("a1", "mended\n")))
	s.Review("A", forge.ChangesRequested, "Mend a1.")
	gate.Await()
	s.Says(s.Say("B", "/harness cancel"), "Ended the watch of #1 and #2")
	s.Says(repairsOf(s, "A")[1], "Cancelled")
	s.Review("A", forge.Approved, "")
	reportUnit(s, "A", forge.Success, "")
	s.Settle()
	s.Shows("A", "main", "a1", "a2", "by hand")
	require.NotContains(t, s.ChainComment("A"), "Watched")

	s.Say("B", "/harness watch")
	s.Repo.Grant(s.Writer, standin.Reader)
	reportUnit(s, "A", forge.Failure, "broken")
	s.Settle()
	s.Says(s.BotComments("B", "watch")[0], "no longer has write access")
	require.Len(t, repairsOf(s, "A"), 2)
}

func TestOnlyADiffThatAWriterApprovedIsLanded(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		stranger, reviewer := s.Forge.AddUser("stranger", standin.Reader), s.Forge.AddUser("reviewer", standin.Writer)
		s.OnMain("add the steps", "steps", "one\ntwo\nthree\n")
		s.Grow("A", "main")
		s.Branch("B", "A")
		s.Commit("check first", "steps", "check\none\ntwo\nthree\n")
		s.Open("B", "A")
		s.Grow("C", "B")
		s.Say("C", "/harness watch --land")
		review := func(by *standin.User, branch string, verdict forge.Review) {
			s.Must(s.Repo.Review(by, s.Pulls[branch], verdict))
			s.Settle()
		}
		review(stranger, "B", forge.ChangesRequested)
		review(stranger, "B", forge.Approved)
		review(stranger, "A", forge.Approved)
		review(reviewer, "B", forge.Approved)
		watchSays(s, "A", "Waiting for the approval of a person with write access")

		// The same line in another place is another diff.
		s.On("B")
		s.Commit("check last", "steps", "one\ntwo\nthree\ncheck\n")
		s.Push("B")
		s.Settle()
		s.Says(s.Say("A", "/harness land"), "counts as your approval")
		watchSays(s, "B", "its diff has changed after that of `reviewer`")
		s.Until("A is merged", func() bool { return s.Pull("A").State == forge.Merged })

		// So is the same head against another base.
		review(reviewer, "C", forge.Approved)
		s.Must(s.Repo.Retarget(s.Writer, s.Pulls["C"], "main"))
		watchSays(s, "C", "its diff has changed after that of `reviewer`")
		s.Settle()
		require.Equal(s.T, []forge.PullState{forge.Open, forge.Open}, []forge.PullState{s.Pull("B").State, s.Pull("C").State})
		require.Empty(s.T, repairsOf(s, "B"))
	})
}

func TestAWatchGoesOnAfterARestartWithNoWebhook(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(story.TaskList, "run:\n  watch: true\n", story.Fixing(scripted.Write("T002", "reworded\n"), scripted.Say("R1: reworded it")))
	s.Say("issue", "/harness run T002")
	branch := s.Opened()[0]
	watchSays(s, branch, "Watched for `writer`")

	s.Forge.Hooks.Hold()
	s.Stop()
	s.Start()
	s.Settle()
	s.Review(branch, forge.ChangesRequested, "Reword it.")
	s.Until("the review is repaired", func() bool { return slices.Contains(s.Pull(branch).Reviewers, "writer") })
	require.Equal(t, "reworded", s.File(branch, "T002"))
	s.Says(repairsOf(s, branch)[0], "The review as a whole: reworded it")
}

func TestDoLandsOnlyWhatItsRunHasFinished(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.On("Paint it", scripted.NeedsPerson("Which colour?")),
		scripted.On("In English.", scripted.Write("greeting", "hello\n")), scripted.Always(scripted.Say("In which language?")))
	s.Grow("A", "main")
	s.Must(s.Repo.Review(s.Forge.AddUser("reviewer", standin.Writer), s.Pulls["A"], forge.Approved))
	s.Say("A", "/harness do --land Paint it.")
	watchSays(s, "A", "which came with the order to land, has stopped short")
	require.Equal(t, forge.Open, s.Pull("A").State)

	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Greet", "Say hello.")
	s.Says(s.Say("issue", "/harness do --land"), "In which language?")
	s.Say("issue", s.Mention()+" In English.")
	branch := s.Opened()[0]
	s.Forge.Hooks.Hold()
	s.Review(branch, forge.Approved, "/harness cancel")
	s.Until("the cancel is found before the merge", func() bool { return strings.Contains(strings.Join(s.Replies(branch), ""), "Ended the watch") })
	s.Forge.Hooks.Release(slices.Clone)
	require.Equal(t, forge.Open, s.Pull(branch).State)

	s.Say(branch, "/harness watch --land")
	s.Until("it is merged", func() bool { return s.Pull(branch).State == forge.Merged })
}

func TestAFailureOfTheTrunkIsWaitedOutAndOnlyProgressIsLandedUnread(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithSpec("")
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	s.Must(s.Repo.Review(reviewer, s.Pulls["A"], forge.Approved))
	reportUnit(s, "main", forge.Failure, "")
	reportUnit(s, "A", forge.Failure, "")
	s.Say("A", "/harness watch --land")
	watchSays(s, "A", "its base, which fails `unit` too")

	s.OnMain("mend the trunk", "mended", "yes\n")
	reportUnit(s, "main", forge.Success, "")
	s.Until("it is restacked", func() bool { return slices.Contains(s.Files("A"), "mended") })
	s.Settle()
	s.CatchUp("A")
	s.Commit("a list of no spec", "docs/tasks.md", "- [ ] Unread\n")
	s.Push("A")
	reportUnit(s, "A", forge.Success, "")
	watchSays(s, "A", "its diff has changed after that of `reviewer`")

	s.Commit("only progress", "docs/tasks.md", "", story.TasksFile, story.Ticked(story.TaskList))
	s.Push("A")
	reportUnit(s, "A", forge.Success, "")
	s.Until("it is merged", func() bool { return s.Pull("A").State == forge.Merged })
	require.Empty(t, repairsOf(s, "A"))
}

func TestAnApprovedPlanIsWatchedUntilItIsCancelled(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Agent(scripted.On("# Feature 2", gate.Action(), scripted.Write("lids", "3\n")), scripted.Always(scripted.Write("jars", "7\n")))
	s.WithMission(`{"mission_root":"Count","tasks":["Count the jars","Count the lids"]}`)
	s.Say("A", "/harness plan")
	s.Comment("A", "/harness approve --stack --land")
	gate.Await()
	first := s.Opened()[0]
	watchSays(s, "A", "Watched, to be landed")
	watchSays(s, first, "Watched, to be landed")

	s.Comment(first, "/harness cancel")
	s.UntilReply(first, "Ended the watch of #1 and #2")
	gate.Open()
	s.Settle()
	require.NotContains(t, s.ChainComment(s.Opened()[1]), "Watched", "the run goes on, but its order to land has ended")
}
