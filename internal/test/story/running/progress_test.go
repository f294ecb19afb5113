package running

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestNeighbouringTasksOfOneSpecBothSurviveARestack(t *testing.T) {
	bothSurvive := func(s *story.Story, journals ...string) {
		require.Equal(s.T, strings.NewReplacer("[ ] T002", "[x] T002", "[ ] T003", "[x] T003").Replace(story.TaskList), s.File("B", story.TasksFile)+"\n")
		state := s.Progress("B").State()
		require.Len(s.T, state.Tasks, 5)
		for _, done := range state.Tasks[1:3] {
			require.Equal(s.T, tasklist.Completed, done.Status)
			require.False(s.T, done.CompletedAt.IsZero())
		}
		require.ElementsMatch(s.T, story.Lines(strings.Join(journals, "\n")), story.Lines(s.File("B", story.JournalFile)))
		s.Merge("B", standin.Squash)
	}
	t.Run("side by side", func(t *testing.T) {
		story.UnderEachStrategy(t, func(s *story.Story, rebases bool) {
			s.Agent(story.Diligent()...)
			s.WithSpec(map[bool]string{false: "chain: {strategy: merge}\n"}[rebases])
			s.Grow("B", "main")
			s.Grow("C", "B")
			s.Grow("unrelated", "main")
			s.Say("A", "/harness run T002")
			s.Say("B", "/harness run T003")
			journals, unrelated := []string{s.File("A", story.JournalFile), s.File("B", story.JournalFile)}, s.Repo.Head("unrelated")
			s.Squash("A")
			require.Equal(s.T, unrelated, s.Repo.Head("unrelated"))
			require.Contains(s.T, s.Files("C"), "T002")
			bothSurvive(s, journals...)
		})
	})
	t.Run("one on the other", func(t *testing.T) {
		story.OnEachForge(t, func(s *story.Story) {
			s.Agent(story.Diligent()...)
			s.WithSpec("")
			s.Grow("B", "A")
			s.Say("B", "/harness run T003")
			own := s.File("B", story.JournalFile)
			s.Say("A", "/harness run T002")
			s.Squash("A")
			bothSurvive(s, own, s.File("main", story.JournalFile))
		})
	})
}

func TestASiblingThatAlsoConflictsInCodeIsLeftAlone(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T002", scripted.Write("same", "one\n")), story.Task("T003", scripted.Write("same", "other\n")))
	s.WithSpec("")
	s.Grow("B", "main")
	s.Say("A", "/harness run T002")
	s.Say("B", "/harness run T003")
	before := s.Repo.Head("B")
	s.Squash("A")
	require.Equal(t, before, s.Repo.Head("B"))
}

// mergedParent is two pull requests of the spec, of which the first is merged.
func mergedParent(s *story.Story, settings string) {
	s.Agent(append(story.Diligent()[:2], scripted.Always(scripted.NeedsPerson("Which order?")))...)
	s.WithSpec(settings)
	s.Say("A", "/harness run T003")
	s.CatchUp("A")
	s.Grow("001-shelf--sort", "A")
	s.Squash("A")
}

func TestWaitingProgressGoesWithSync(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const sort = "001-shelf--sort"
		mergedParent(s, "")
		s.Say(sort, "/harness run T004")
		require.NotContains(s.T, s.File(sort, story.JournalFile), "pr_update_base")
		s.Must(s.Repo.Review(s.Forge.AddUser("reviewer", standin.Writer), s.Pulls[sort], forge.Approved))
		s.Says(s.Say(sort, "/harness status"), "2/5 tasks, 1/2 PRs merged", "Which order?", "approved", "**Next:**")

		s.Says(s.Say(sort, "/harness sync"), "Pushed")
		require.Equal(s.T, 1, strings.Count(s.File(sort, story.JournalFile), `"pr_update_base"`))
		state := s.Progress(sort).State()
		require.Equal(s.T, forge.Merged, state.PullRequests[0].Status)
		require.Equal(s.T, "main", state.PullRequests[1].BaseBranch)
		require.Equal(s.T, []int{s.Pulls["A"]}, state.PullRequests[1].DependsOn)
		require.Equal(s.T, tasklist.Blocked, state.Tasks[3].Status)
		s.Says(s.Say(sort, "/harness sync"), "up to date")

		s.Says(s.Say(sort, "/harness done t4, T5"), "T004, T005")
		require.Equal(s.T, tasklist.Completed, s.TaskStatus(sort, "T004"))
		s.Says(s.Say(sort, "/harness done T004"), "nothing to tick")
		s.Says(s.Say(sort, "/harness sync"), "up to date")
	})
}

func TestCatalystPushesWaitingProgressOnATimer(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const sort = "001-shelf--sort"
		mergedParent(s, "catalyst: {enabled: true, syncInterval: 1s}\n")
		s.Until("the progress is pushed", func() bool { return strings.Contains(s.File(sort, story.JournalFile), "pr_update_base") })
		s.Settle()
		s.Says(s.Say(sort, "/harness sync"), "up to date")
	})
}

func TestDamagedProgressIsNeverOverwritten(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Commit("damage", story.Shelf+"/.progress/state.yaml", "version: 7\n")
	s.Push("A")
	for _, command := range []string{"/harness run T003", "/harness done T003", "/harness sync"} {
		s.Says(s.Say("A", command), "state.yaml:1")
	}
	require.Empty(t, s.Forge.Pushes())
}
