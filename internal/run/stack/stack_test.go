package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

const list = `## Phase 1: Setup
- [ ] T001 Make it
- [ ] T002 Paint it (twice)
## Phase 2: User Story 1 - Sort (Priority: P1) 🎯 MVP
- [ ] T003 Compare
- [-] T004 Shuffle
## Phase 3: Print
- [ ] T005 [US2] Print
## Phase 4: Report
- [ ] T006 [US3] Report (depends on T003)
## Phase 5: Polish
- [ ] T007 Dust
`

const folder = "specs/001-shelf"

func load(t *testing.T, tasks string) *spec.Spec {
	t.Helper()
	s, err := spec.Load(fstest.MapFS{folder + "/tasks.md": {Data: []byte(tasks)}, folder + "/spec.md": {}, folder + "/plan.md": {}}, spec.FolderAt(folder))
	require.NoError(t, err)
	return s
}

func plan(t *testing.T, id, tasks, what string, shape Shape) []*run.Run {
	t.Helper()
	s := load(t, tasks)
	selection, err := s.Select(what, false)
	require.NoError(t, err)
	return Plan(run.Run{State: run.Active, Request: run.Request{Spec: folder}, Layer: &run.Layer{Stack: id, Conversation: forge.Conversation{Pull: 1}}}, s, selection, shape)
}

// outline has a line for each layer: its id, its branch's description, and the layers below it.
func outline(layers []*run.Run) (lines []string) {
	for _, r := range layers {
		lines = append(lines, strings.Join(append([]string{r.ID, r.Layer.Description}, r.Layer.Below...), " "))
	}
	return lines
}

func TestPlan(t *testing.T) {
	for _, c := range []struct {
		name, tasks, what string
		shape             Shape
		want              []string
	}{
		{"by phase", list, "T001-T005", Shape{Cut: ByPhase}, []string{"a phase-1-setup", "a-2 phase-2-user-story-1-sort-mvp a", "a-3 phase-3-print a-2"}},
		{"by task", list, "phase 1", Shape{Cut: ByTask}, []string{"a t001-make-it", "a-2 t002-paint-it a"}},
		{"whole", list, "all", Shape{}, []string{"a t001-to-t007"}},
		{"part of a phase", list, "T002", Shape{Cut: ByPhase}, []string{"a t002-paint-it"}},
		{"side by side, but for a dependency", list, "all", Shape{Cut: ByPhase, Parallel: true},
			[]string{"a phase-1-setup", "a-2 phase-2-user-story-1-sort-mvp a", "a-3 phase-3-print a", "a-4 phase-4-report a-2", "a-5 phase-5-polish a-3 a-4"}},
		{"groundwork that names a story", "## Foundational\n- [ ] T001 [US1] One\n## US2 Setup\n- [ ] T002 [US2] Two\n## Three\n- [ ] T003 [US3] Three\n", "all",
			Shape{Cut: ByPhase, Parallel: true}, []string{"a foundational", "a-2 us2-setup a", "a-3 three a"}},
		{"no phases", "- [ ] T001 One\n- [ ] T002 Two\n", "all", Shape{Cut: ByPhase}, []string{"a t001-to-t002"}},
		{"no Latin letters", "## 準備\n- [ ] 1. 作る\n## 確認\n- [ ] 2. 見る\n", "all", Shape{Cut: ByPhase}, []string{"a from-1", "a-2 from-2 a"}},
		{"phases of one name", "## Tests (unit)\n- [ ] T001 One\n## Tests (whole)\n- [ ] T002 Two\n", "all", Shape{Cut: ByPhase}, []string{"a tests", "a-2 tests-2 a"}},
	} {
		require.Equal(t, c.want, outline(plan(t, "a", c.tasks, c.what, c.shape)), c.name)
	}
}

// inReview makes layers done, with pull requests from number 2 on.
func inReview(layers []*run.Run) Earlier {
	e := Earlier{Runs: layers, Graph: graph.Graph{}}
	for i, r := range layers {
		r.Pull, r.Pushing = forge.Pull{Number: i + 2, State: forge.Open}, &run.Push{}
		r.Published()
		e.Graph.Add(r.Pull)
	}
	return e
}

func TestNoTaskGetsASecondPullRequest(t *testing.T) {
	byPhase := Shape{Cut: ByPhase}
	e := inReview(plan(t, "a", list, "T001-T003", byPhase))

	left, holders := e.Trim(plan(t, "b", list, "phase 1", Shape{Cut: ByTask}))
	require.Empty(t, left)
	require.Equal(t, e.Runs[:1], holders)

	left, _ = e.Trim(plan(t, "b", list, "T001-T006", byPhase))
	require.Equal(t, []string{"b phase-3-print a-2", "b-2 phase-4-report b"}, outline(left))

	left, _ = e.Trim(plan(t, "b", list, "all", Shape{}))
	require.Equal(t, []string{"b t005-to-t007 a-2"}, outline(left))

	left, _ = e.Trim(plan(t, "b", list, "T005", byPhase))
	require.Equal(t, []string{"b phase-3-print"}, outline(left))

	e.Graph[3].State = forge.Closed
	left, _ = e.Trim(plan(t, "b", list, "T001-T003", byPhase))
	require.Equal(t, []string{"b phase-2-user-story-1-sort-mvp a"}, outline(left))
}

func TestAnotherConversationHasRivals(t *testing.T) {
	e := inReview(plan(t, "a", list, "T001-T003", Shape{Cut: ByPhase}))
	e.Runs = append(e.Runs, plan(t, "b", list, "T005", Shape{})...)
	rivals := func(tasks string, conversation int) (claims []string) {
		layers := plan(t, "c", tasks, "all", Shape{})
		layers[0].Layer.Conversation = forge.Conversation{Pull: conversation}
		for _, claim := range Rivals(layers, e.Runs, e.Graph) {
			claims = append(claims, fmt.Sprint(claim.Run.ID, claim.Tasks))
		}
		return claims
	}
	require.Equal(t, []string{"a[T001 T002]", "a-2[T003]", "b[T005]"}, rivals(list, -9))
	require.Empty(t, rivals(list, e.Runs[0].Conversation().Pull))
	require.Empty(t, rivals("- [ ] T001 Other work\n", -9))
	require.Equal(t, []string{"a[T001 T002]", "b[T005]"}, rivals(list, 3), "who reopens a task on its own pull request means it")

	e.Graph[2].State, e.Runs[2].State = forge.Closed, run.Blocked
	require.Equal(t, []string{"a-2[T003]"}, rivals(list, -9))
}

func TestWhatADraftWaitsFor(t *testing.T) {
	const asked, lower, parent, draft = 1, 2, 3, 4
	for _, c := range []struct {
		name        string
		parentState forge.PullState
		aimedAt     int
		want        int // or 0 if it is ready
	}{
		{"nothing happened", forge.Open, parent, parent},
		{"merged, and not yet retargeted", forge.Merged, parent, parent},
		{"merged into a lower one", forge.Merged, lower, 0},
		{"closed", forge.Closed, parent, parent},
		{"closed, and aimed at the trunk", forge.Closed, 0, 0},
		{"closed, and aimed at a lower one", forge.Closed, lower, lower},
		{"closed, and aimed at where it was asked for", forge.Closed, asked, 0},
		{"taken off an open one", forge.Open, 0, 0},
	} {
		prs := graph.Graph{}
		for number := asked; number <= draft; number++ {
			prs.Add(forge.Pull{Number: number, Branch: fmt.Sprint("branch", number), State: forge.Open})
		}
		prs[parent].State, prs[draft].Parent, prs[draft].Base = c.parentState, c.aimedAt, fmt.Sprint("branch", c.aimedAt)
		on, held := WaitsFor(&run.Run{Pull: prs[draft].Pull, Layer: &run.Layer{Conversation: forge.Conversation{Pull: asked}, On: parent}}, prs)
		require.Equal(t, c.want != 0, held, c.name)
		require.True(t, !held || on == c.want, c.name)
	}
}

func TestTheRestIsBuiltOnAllEarlierSiblings(t *testing.T) {
	e := inReview(plan(t, "a", list, "T001-T006", Shape{Cut: ByPhase, Parallel: true}))
	for _, shape := range []Shape{{}, {Cut: ByPhase}, {Cut: ByTask}, {Cut: ByPhase, Parallel: true}} {
		left, _ := e.Trim(plan(t, "b", list, "all", shape))
		require.Len(t, left, 1, shape)
		require.Equal(t, []string{"a-3", "a-4"}, left[0].Layer.Below, shape)
	}
}

func TestRetryGoesOnAboveWhatIsDone(t *testing.T) {
	layers := plan(t, "a", list, "T001-T005", Shape{Cut: ByPhase})
	e := inReview(layers[:1])
	layers[1].End(&job.Stop{Cause: job.NeedsPerson})
	layers[2].End(&job.Stop{Cause: run.NotReached})
	e.Runs = layers
	require.Equal(t, []string{"b phase-2-user-story-1-sort-mvp a", "b-2 phase-3-print b"}, outline(e.Retry("a", "b")))
}

func TestRealListsGetEachTaskOnceAndBranchesOfTheirOwn(t *testing.T) {
	files, err := filepath.Glob(testenv.Sample(t, "tasks", "*.md"))
	require.NoError(t, err)
	planned := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		s := load(t, strings.NewReplacer("[x]", "[ ]", "[X]", "[ ]").Replace(string(data)))
		selection, err := s.Select("all", false)
		if err != nil {
			continue // it has an id twice, or a cycle
		}
		planned++
		want := part{phases: selection.Phases}.tasks()
		for _, shape := range []Shape{{Cut: ByPhase}, {Cut: ByTask}, {Cut: ByPhase, Parallel: true}} {
			taken, tasks := map[string]bool{}, 0
			layers := Plan(run.Run{Layer: &run.Layer{Stack: "a"}}, s, selection, shape)
			for _, r := range layers {
				where := fmt.Sprint(file, shape, r.Layer.Description)
				require.True(t, spec.IsSlug(r.Layer.Description) && !taken[r.Layer.Description], where)
				taken[r.Layer.Description] = true
				tasks += len(r.Phases[0].Tasks)
			}
			require.Len(t, want, tasks, file)
		}
	}
	require.Greater(t, planned, len(files)/2)
}

func TestAStackOverAChecklistKnowsItsTasksAfterAnEdit(t *testing.T) {
	earlier := Earlier{Runs: plan(t, "a", "- [ ] Make it\n- [ ] Paint it\n", "1", Shape{Cut: ByTask})}
	left, holders := earlier.Trim(plan(t, "b", "- [ ] Buy wood\n- [ ] Make it\n", "all", Shape{Cut: ByTask}))
	require.Equal(t, []string{"b 1-buy-wood"}, outline(left))
	require.Equal(t, earlier.Runs, holders)
}
