package running

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// withList is WithSpec for a list of another form.
func withList(s *story.Story, file, list string) {
	s.OnMain("add the list", file, list)
	s.Grow("A", "main")
}

func TestRunAllDoesOpenPartsAndNamesWhatItPassesOver(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("1.1.2", scripted.Write("item", "done\n")))
	const rest = "  - [ ]* 1.2 Fuzz\n- [-] 2. Views\n  - [ ] 2.1 List\n\n## Sign-off\n- [ ] It builds\n"
	withList(s, story.TasksFile, "- [ ] 1. Model\n  - [x] 1.1 Types\n    - [ ] 1.1.2 Item\n"+rest)
	s.Says(s.Say("A", "/harness run all"), "`1.2`: optional", "`2`: skipped", "`2.1`: part of a skipped", "checkbox on line 9")
	require.Equal(t, "- [x] 1. Model\n  - [x] 1.1 Types\n    - [x] 1.1.2 Item\n"+rest, s.File("A", story.TasksFile)+"\n")
	s.Says(s.Say("A", "/harness run all"), "nothing to run", "`1.2` is optional", "checkbox on line 9")
}

func TestAChecklistThatIsEditedDuringARunGetsTheRightTicks(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Agent(story.Task("1", gate.Action(), scripted.Write("loader", "done\n")), story.Task("3", scripted.Write("shop", "done\n")))
	withList(s, story.TasksFile, "## Shop\n- [ ] Add the loader test\n- [ ] Add the saver test\n- [ ] Deploy\n## Blog\n- [ ] Deploy\n")
	s.Comment("A", "/harness run 1, 3")
	gate.Await()
	s.Commit("drop a task", story.TasksFile, "## Shop\n- [ ] Add the saver test\n- [ ] Deploy\n## Blog\n- [ ] Deploy\n")
	s.Push("A")
	gate.Open()
	s.Settle()
	require.Subset(t, s.Files("A"), []string{"loader", "shop"})
	require.Equal(t, "## Shop\n- [ ] Add the saver test\n- [x] Deploy\n## Blog\n- [ ] Deploy", s.File("A", story.TasksFile))
}

func TestAPlanIsRunTickedAndRestackedWhereItIs(t *testing.T) {
	const plan = "docs/plan.md"
	s := story.OnGitHub(t)
	s.Agent(story.Task("1", scripted.Write("wood", "done\n"), scripted.Write(plan, "- [x] All done\n")), story.Task("2", scripted.Write("sawn", "done\n")))
	withList(s, plan, "- [ ] Buy wood\n- [ ] Saw it\n- [ ] Paint it\n")
	s.Grow("B", "A")
	s.Says(s.Say("B", "/harness run 2 --spec docs/plan.md"), "Done")
	s.Says(s.Say("A", "/harness run 1 --spec docs/plan.md"), "Done")
	require.Equal(t, "- [x] Buy wood\n- [ ] Saw it\n- [ ] Paint it", s.File("A", plan))
	s.Squash("A")
	require.Equal(t, "- [x] Buy wood\n- [x] Saw it\n- [ ] Paint it", s.File("B", plan))
	require.Subset(t, s.Files("B"), []string{"wood", "sawn", "docs/.progress/plan/operations.jsonl"})
	s.Says(s.Say("B", "/harness status"), "`plan`: 2/3 tasks")
}

func TestAPackagesSpecIsFoundWithItsGuidance(t *testing.T) {
	const tasks = "apps/shop/specs/001-shelves/tasks.md"
	s := story.OnGitHub(t)
	s.Agent(scripted.On("Rules of the shop", scripted.Write("heeded", "yes\n")))
	s.OnMain("add the shop", "apps/shop/AGENTS.md", "Rules of the shop\n", "vendor/x/specs/001-x/tasks.md", "- [ ] T001 Theirs\n")
	withList(s, tasks, "- [ ] T001 Load\n")
	s.Says(s.Say("A", "/harness run T001"), "Done")
	require.Contains(t, s.Files("A"), "heeded")
	require.Equal(t, "- [x] T001 Load", s.File("A", tasks))
}

func TestSyncRefusesAPullRequestThatHasNothingToDoWithTheSpec(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithSpec("")
	s.Grow("001-shelf", "main")
	s.Says(s.Say("A", "/harness sync"), "A has nothing to do with specs/001-shelf", "It belongs on 001-shelf.")
	require.Empty(t, s.Forge.Pushes())
	s.Says(s.Say("A", "/harness sync --force"), "Pushed")
}

func TestALandedStackIsNotRecordedAsOpen(t *testing.T) {
	s := story.OnGitHub(t)
	s.Planned(story.TaskList, "")
	s.Say("issue", "/harness run all --stack")
	for _, branch := range s.Opened() {
		s.Squash(branch)
	}
	state := s.File("main", story.Shelf+"/.progress/state.yaml")
	require.Equal(t, 2, strings.Count(state, "baseBranch:"))
	require.NotContains(t, state, "status: open")
	s.Says(s.Say("issue", "/harness status"), "5/5 tasks, 2/2 PRs merged")
}
