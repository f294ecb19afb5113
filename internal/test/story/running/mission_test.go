package running

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func planner(when string, actions ...scripted.Action) scripted.Rule {
	return scripted.Rule{When: []string{"# Plan a mission", when}, Do: actions}
}

// onFeature matches the first prompt of a feature, and not its repair or review.
func onFeature(id string, actions ...scripted.Action) scripted.Rule {
	return scripted.On("# The work\n\n# Feature "+id+":", actions...)
}

func jarsWorkers() []scripted.Rule {
	return []scripted.Rule{
		onFeature("1", scripted.Write("counts/top.md", "seven jars\n")),
		onFeature("2", scripted.Write(story.JarsFolder+"/report.md", "7\n")),
		scripted.On(scripted.Reviewing, scripted.Accept("The total is there.")),
	}
}

var handWritten = strings.NewReplacer(`"status":"in_progress",`, "", `,"status":"COMPLETED"`, "").Replace(story.JarsPlan)

func TestAMissionGoesFromAnIssueToItsEnd(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompts := filepath.Join(s.Dir, "prompts")
		s.Agent(
			planner("Name the shelf too.", scripted.Write(story.MissionFile, strings.Replace(story.JarsPlan, "names the total", "names the total and the shelf", 1))),
			planner("A: Jars; Corks", scripted.Write(story.MissionFile, story.JarsPlan)),
			planner("Report on the jars.", scripted.Write(story.MissionFile, story.JarsInterview), scripted.Write(story.NotesFile, "They are on top.\n"), scripted.Write("README", "begun\n")),
			onFeature("1", scripted.Write("counts/top.md", "seven jars\n"), scripted.Run("echo Count twice. >> "+story.NotesFile), scripted.Write(story.MissionFile, "{")),
			onFeature("2", scripted.SavePrompt(prompts), scripted.Write(story.JarsFolder+"/report.md", "7 on top\n")),
			scripted.On("names the total and the shelf", scripted.Accept("Both are there.")))
		s.Configure("run:\n  verify: test -d counts\n")
		s.Start()
		issue := s.Repo.OpenIssue(s.Writer, "Jars", "")
		s.Issues["issue"] = issue

		asked := s.Say("issue", "/harness plan Report on the jars.")
		s.Says(asked, "3 questions", "`Length`", "**b)** `Long` · `Ask @everyone`", "(one or more)", "or your own words", "/harness answer 1a 2a,b 3")
		s.Pulls[story.JarsBranch] = 1
		if s.Is(standin.GitHub) {
			s.Pulls[story.JarsBranch] = issue + 1
		}
		s.Shows(story.JarsBranch, "main", "Plan the mission")
		require.True(s.T, s.Pull(story.JarsBranch).Draft)
		require.Equal(s.T, []string{story.MissionFile, story.NotesFile}, story.Lines(s.OnForge("diff", "--name-only", "main", story.JarsBranch)))
		s.Says(s.BotComments(story.JarsBranch, "plan")[0], "3 questions")

		s.Says(s.Say(story.JarsBranch, "/harness approve"), "open questions")
		s.Says(s.Say(story.JarsBranch, "/harness answer 1b 4a"), "No answer was stored", "Question 4 was not asked")
		s.Says(s.Say("issue", `/harness answer 1b 2a,c 3 "last quarter"`), "goes on in")
		s.Says(s.Replies(story.JarsBranch)[2], "The plan: 2 features", "`How long?` → `Long`", "`Which period?` → `last quarter`", "`2` `Write the report`", "It names the total", "`counts/*.md`")
		require.Equal(s.T, "PLANNING PENDING PENDING", s.Stages(story.JarsBranch))
		s.Says(s.Say(story.JarsBranch, "/harness run all --force"), "still PLANNING")
		s.Says(s.Say(story.JarsBranch, "/harness revise Name the shelf too."), "names the total and the shelf")

		s.Stop()
		s.Start()
		s.Says(s.SayAs(s.Forge.AddUser("visitor", standin.Outsider), story.JarsBranch, "/harness approve"), "write access")
		s.Says(s.Say(story.JarsBranch, "/harness approve"), "Done: the mission's 2 features", "The reviewer accepted it: `Both are there.`", "Verified with `test -d counts`")
		s.Shows(story.JarsBranch, "main", "Plan the mission", "Record the answers", "Plan the mission with the answers", "Revise the plan", "Approve the plan",
			"1: Count the jars", "Record 1 as completed", "2: Write the report", "Record 2 as completed")
		require.Equal(s.T, "COMPLETE COMPLETE COMPLETE", s.Stages(story.JarsBranch))
		require.False(s.T, s.Pull(story.JarsBranch).Draft)
		require.NotContains(s.T, s.Pull(story.JarsBranch).Body, "draft")
		s.Says(s.File(story.JarsBranch, story.MissionFile), `"mood": "keen"`, `"id": "1"`, `"notes": "the top shelf"`, `"mission_id"`)
		told, err := os.ReadFile(prompts)
		s.Must(err)
		s.Says(string(told), "Write the report", "last quarter", "seven jars", "They are on top.", "Count twice.", "Asked for: Name the shelf too.")
		s.Says(s.Say("issue", "/harness status"), "mission COMPLETE, 2/2 features")
	})
}

func TestAPlanThatCannotBeUsedGoesBackAndReplacesNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(
		planner("leaves the repository", scripted.Write(story.MissionFile, story.JarsPlan)),
		planner("mission.json:2: this is not valid JSON: invalid character ']'", scripted.Write(story.MissionFile, strings.Replace(story.JarsPlan, "report.md", "../report.md", 1))),
		planner("does not exist", scripted.Write(story.MissionFile, "{\"tasks\":\n[1,]}")),
		scripted.Always(scripted.Say("I would plan it so.")))
	s.Grow("A", "main")
	s.Says(s.Say("A", "/harness approve"), "No spec here has a mission.json")
	s.Says(s.Say("A", "/harness plan Report on the jars"), "The plan: 2 features")
	s.Shows("A", "main", "a1", "a2", "Plan the mission")

	good := s.Repo.Head("A")
	s.Agent(scripted.Always(scripted.Write(story.MissionFile, `{"tasks":[`+strings.Repeat(`"more",`, mission.MaxFeatures)+`"more"]}`)))
	s.Says(s.Say("A", "/harness revise Do more"), "Blocked", "replaced no file", "501 features, and the limit is 500")
	require.Equal(t, good, s.Repo.Head("A"))
	s.Agent(scripted.Always(scripted.Run("echo >> " + story.MissionFile)))
	s.Says(s.Say("A", "/harness retry"), "no plan that can be used, in 1 attempt.", "501 features")
	s.Agent(planner("501 features", scripted.Write(story.MissionFile, `{"tasks":["Do it all"]}`)))
	s.Says(s.Say("A", "/harness retry"), "The plan: 1 feature", "For `Report on the jars`", "no success criteria and no artifacts")
	require.Empty(t, s.WipBranches())
}

func TestOnlyThePlanThatWasShownIsApproved(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(append([]scripted.Rule{onFeature("1", working.Action(), scripted.Write("counts/top.md", "seven jars\n"))}, jarsWorkers()...)...)
	edit := func(old, changed string) {
		s.CatchUp("A")
		s.Commit("edit the plan", story.MissionFile, strings.Replace(s.File("A", story.MissionFile), old, changed, 1))
		s.Push("A")
	}
	s.WithMission(handWritten)
	s.Says(s.Say("A", "/harness plan"), "The plan: 2 features")
	edit(`"mood"`, `"status":"IN_PROGRESS","mood"`) // as any agent at work on the branch could
	s.Says(s.Say("A", "/harness run all"), "has not been approved")
	edit("names the total", "names the sum")
	s.Says(s.Say("A", "/harness approve"), "not the plan that was last shown", "names the sum")
	require.Equal(t, "IN_PROGRESS PENDING PENDING", s.Stages("A"))

	s.Comment("A", "/harness approve")
	working.Await()
	s.Comment("A", "/harness revise Less")
	s.UntilReply("A", "is at work on this mission")
	edit("names the sum", "names the mean")
	working.Open()
	s.Settle()
	s.Says(s.Replies("A")[3], "Blocked", "- [x] `1 Count the jars`", "has not been approved")
	require.Equal(t, "IN_PROGRESS COMPLETE PENDING", s.Stages("A"))
	s.Says(s.Say("A", "/harness approve"), "not the plan that was last shown", "`Count the jars` · complete", "names the mean")
	s.Says(s.Say("A", "/harness approve"), "Done")
	s.Says(s.Say("A", "/harness approve"), "The mission is complete")
}

func TestAFeatureIsCompleteOnlyWhenItIsChecked(t *testing.T) {
	s := story.OnGitHub(t)
	count := filepath.Join(s.Dir, "starts")
	s.Agent(onFeature("1", scripted.Run("echo start >> "+count), scripted.Overflow()))
	s.WithMission(handWritten)
	s.Says(s.Say("A", "/harness approve"), "Blocked", "ran out of context")
	starts, err := os.ReadFile(count)
	s.Must(err)
	require.Len(t, story.Lines(string(starts)), 4)

	s.Agent(
		scripted.On(scripted.Reviewing, scripted.Crash("no model")),
		scripted.On("counts/*.md is empty", scripted.Write("counts/top.md", "seven jars\n")),
		scripted.On("counts/*.md does not exist", scripted.Write("counts/top.md", " \n\n")),
		onFeature("1", scripted.Run("echo I looked. >> "+story.NotesFile)),
		onFeature("2", scripted.Write("report.md", "Some jars.\n")))
	s.Says(s.Say("A", "/harness retry"), "Blocked", "- [x] `1 Count the jars`", "gave no verdict")
	require.Equal(t, "IN_PROGRESS COMPLETE PENDING", s.Stages("A"))
	s.Says(s.Say("A", "/harness status"), "mission IN_PROGRESS, 1/2 features", "Blocked", "gave no verdict", "/harness retry")
	s.Says(s.File(s.WipBranches()[0], story.JarsFolder+"/"+spec.StateFile), "status: blocked")
	require.NotContains(t, strings.ToLower(s.File(s.WipBranches()[0], story.MissionFile)), "blocked")

	working := s.Gate()
	judged := func(verdict string) scripted.Action { // by the file, as a reviewer would
		return scripted.Run(fmt.Sprintf(`grep -q 7 report.md && echo '{"verdict":"accept","reason":"%s"}' > ../outbox/verdict.json`, verdict))
	}
	reviewer := scripted.Rule{When: []string{scripted.Reviewing, "It names the total"}, Do: []scripted.Action{scripted.Reject("No total."), judged("Now it does.")}}
	s.Agent(reviewer, scripted.On("No total.", working.Action()))
	s.Comment("A", "/harness retry")
	working.Await()
	s.Comment("A", "/harness cancel")
	s.Settle()
	s.Says(s.Replies("A")[3], "Cancelled")
	s.Agent(reviewer, scripted.Rule{When: []string{"No total.", "Write the report"}, Do: []scripted.Action{scripted.Write("report.md", "7 jars.\n")}})
	s.Says(s.Say("A", "/harness retry"), "Done", "Now it does.")
	require.Equal(t, "COMPLETE COMPLETE COMPLETE", s.Stages("A"))
}

func TestAMissionFromAnIssueIsRetriedAndStacked(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(append(jarsWorkers(), planner("The top shelf.", scripted.Write(story.MissionFile, story.JarsPlan)), scripted.Always(scripted.NeedsPerson("Where are they?")))...)
	s.Start()
	issue := s.Repo.OpenIssue(s.Writer, "Jars", "")
	s.Issues["issue"], s.Pulls[story.JarsBranch] = issue, issue+1
	s.Says(s.Say("issue", "/harness approve"), "No mission of this issue has an open pull request")
	s.Says(s.Say("issue", "/harness plan\nReport on the jars"), "Blocked", "Where are they?", "No pull request was opened")
	s.Says(s.Say("issue", "/harness retry\nThe top shelf."), "The plan: 2 features", "draft pull request")

	s.Says(s.Say(story.JarsBranch, "/harness approve --stack"), "Done", "2 pull requests")
	first, second := s.Repo.Pull(issue+2), s.Repo.Pull(issue+3)
	require.Equal(t, []string{story.JarsBranch, first.Branch}, []string{first.Base, second.Base})
	require.Equal(t, []string{"IN_PROGRESS PENDING PENDING", "IN_PROGRESS COMPLETE PENDING", "COMPLETE COMPLETE COMPLETE"},
		[]string{s.Stages(story.JarsBranch), s.Stages(first.Branch), s.Stages(second.Branch)})
	require.False(t, s.Pull(story.JarsBranch).Draft)
	s.Says(s.Say(story.JarsBranch, "/harness approve --stack"), "an earlier command has these tasks already")
}

func TestAFeatureThatIsRemovedIsNotPublishedAndAPersonCanFinish(t *testing.T) {
	const branch, folder, other = "010-report-jars", "specs/010-report-jars/", "specs/009-lids/"
	s := story.OnGitHub(t)
	working := s.Gate()
	s.OnMain("plan another", other+spec.MissionFile, `{"tasks":["Count the lids"]}`, "specs/008-corks/tasks.md", "- [ ] T001 Cut\n", "specs/007-labels/tasks.md", "- [ ] T001 Print\n")
	s.Agent(
		planner("", scripted.Write(folder+spec.MissionFile, `{"tasks":["Count, and add to specs/007-labels/tasks.md","Paint the shelf","Write the report"]}`)),
		onFeature("1", scripted.Write("count.md", "7\n"), scripted.Run("sed -i.old 's/\\[ /[x/' specs/008-corks/tasks.md; rm specs/*/*.old; echo '- [ ] T002 Glue' >> specs/007-labels/tasks.md"),
			scripted.Write(other+spec.MissionFile, "{}"), scripted.Write(other+spec.NotesFile, "Skip it.\n"), scripted.Write(other+spec.StateFile, "version: 1\n")),
		onFeature("2", working.Action(), scripted.Write("paint.md", "red\n")))
	s.Start()
	issue := s.Repo.OpenIssue(s.Writer, "Jars", "")
	s.Issues["issue"], s.Pulls[branch] = issue, issue+1
	s.Says(s.Say("issue", "/harness plan Report on the jars"), "The plan: 3 features")

	s.Comment(branch, "/harness approve")
	working.Await()
	s.CatchUp(branch)
	plan, err := spec.ParseMission(spec.MissionFile, []byte(s.File(branch, folder+spec.MissionFile)))
	s.Must(err)
	plan.Features = slices.Delete(plan.Features, 1, 2)
	s.Commit("leave the shelf", folder+spec.MissionFile, string(plan.Bytes()))
	s.Push(branch)
	working.Open()
	s.Settle()
	s.Says(s.Replies(branch)[0], "Blocked", "changed, removed or put back")
	changed := slices.DeleteFunc(story.Lines(s.OnForge("diff", "--name-only", "main", branch)), func(file string) bool { return strings.HasPrefix(file, folder) })
	require.Equal(t, []string{"count.md", "specs/007-labels/tasks.md"}, changed)
	s.Says(s.File(s.WipBranches()[0], "paint.md"), "red")

	require.True(t, s.Pull(branch).Draft)
	s.Says(s.Say(branch, "/harness done 3"), "Pushed")
	require.False(t, s.Pull(branch).Draft)
}

func TestApprovingAMissionWithNothingLeftReadiesItsDraft(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(planner("", scripted.Write(story.MissionFile, story.JarsPlan)))
	s.Start()
	issue := s.Repo.OpenIssue(s.Writer, "Jars", "")
	s.Issues["issue"], s.Pulls[story.JarsBranch] = issue, issue+1
	s.Says(s.Say("issue", "/harness plan Report on the jars"), "The plan: 2 features")
	s.CatchUp(story.JarsBranch)
	s.Commit("do it by hand", story.MissionFile, strings.ReplaceAll(s.File(story.JarsBranch, story.MissionFile), "PENDING", "COMPLETE"))
	s.Push(story.JarsBranch)
	s.Settle()
	require.True(t, s.Pull(story.JarsBranch).Draft)

	s.Says(s.Say(story.JarsBranch, "/harness approve"), "The mission is complete")
	require.Equal(t, "COMPLETE COMPLETE COMPLETE", s.Stages(story.JarsBranch))
	require.False(t, s.Pull(story.JarsBranch).Draft)
	require.NotContains(t, s.Pull(story.JarsBranch).Body, "draft")
}
