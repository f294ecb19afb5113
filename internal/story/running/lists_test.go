package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/scripted"
	"github.com/agentharness/agent-harness/internal/story"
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
