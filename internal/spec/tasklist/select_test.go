package tasklist_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

const shelves = `## Phase 1: Setup
- [x] T001 Create the module
- [ ] T002 Add the linter
- [-] T003 Not needed
## Phase 2.1: User Story 1
- [ ] T004 Load (depends on T001, T003, T005)
- [ ] T020 Added later
- [ ] T005 Define the type
## Phase 2.2: Reports
- [ ] T006 [US2] Count (depends on T004)
- [ ] T007-T009 Print
`

const kiro = `- [ ] 1. Model
  - [x] 1.1 Types
  - [ ] 1.2 Checks
  - [ ]* 1.3 Property tests
- [ ] 2. Views
  - _Depends: 1_
  - [ ] 2.1 List
- [ ] 3. Checkpoint
`

const tickedAbove = `- [ ] 1. Model
  - [x] 1.1 Types
    - [x] 1.1.1 Shelf
    - [ ] 1.1.2 Item
  - [-] 1.2 Set aside
    - [ ] 1.2.1 With it
- [ ] 2. Views (depends on 1.1)
`

func phases(selection tasklist.Selection) string {
	var all []string
	for _, phase := range selection.Phases {
		all = append(all, phase.Label+": "+strings.ReplaceAll(show(phase.Tasks, id), ";", ""))
	}
	return strings.Join(all, " | ")
}

func TestSelect(t *testing.T) {
	for _, c := range []struct{ list, what, want, passedOver string }{
		{shelves, "t2", "1: T002", ""},
		{shelves, "`T05`,  2 and T0002.", "1: T002 | 2.1: T005", ""},
		{shelves, "T001-T005", "1: T002 | 2.1: T005 T004", "T001; T003"},
		{shelves, "t4—t5", "2.1: T005 T004", ""},
		{shelves, "T004\u2011T005", "2.1: T005 T004", ""},
		{shelves, "t4 – t5", "2.1: T005 T004", ""},
		{shelves, "T004..005", "2.1: T005 T004", ""},
		{shelves, "T007-T009", "2.2: T007-T009", ""},
		{shelves, "T008", "2.2: T007-T009", ""},
		{shelves, "PHASE 1", "1: T002", "T001; T003"},
		{shelves, "phase2", "2.1: T005 T004 T020 | 2.2: T006 T007-T009", ""},
		{shelves, "phases 1, 2.1", "1: T002 | 2.1: T005 T004 T020", "T001; T003"},
		{shelves, "phase 1-2.1 T8", "1: T002 | 2.1: T005 T004 T020 | 2.2: T007-T009", "T001; T003"},
		{shelves, "us1 story 2", "2.1: T005 T004 T020 | 2.2: T006", ""},
		{shelves, "Next", "1: T002", ""},
		{shelves, "all", "1: T002 | 2.1: T005 T004 T020 | 2.2: T006 T007-T009", "T001; T003"},
		{shelves, "T001", "", "T001"},
		{"- [ ] T1 a (depends on T2)\n- [ ] T2 b", "next", "1: T2", ""},
		{"- [x] T1 a", "next", "", ""},
		{"- [ ] T3 a\n- [ ] T003 b\n- [ ] T4 c\n- [ ] T4 d", "t003", "1: T003", ""},
		{"### Task 1: a\n### Task 2: b", "T2", "2: 2", ""},
		{kiro, "all", "1: 1.2 | 2: 2.1 | 3: 3", "1.1; 1.3"},
		{kiro, "1", "1: 1.2", "1.3"},
		{tickedAbove, "all", "1: 1.1.2 | 2: 2", "1.1.1; 1.2; 1.2.1"},
		{tickedAbove, "1", "1: 1.1.2", "1.2; 1.2.1"},
		{tickedAbove, "1.1", "1: 1.1.2", ""},
		{tickedAbove, "next", "1: 1.1.2", ""},
		{tickedAbove, "1.2.1", "1: 1.2.1", ""},
		{"- [x] T1 a\n  - [ ] T1a b", "all", "1: T1a", ""},
		{kiro, "1.3", "1: 1.3", ""},
		{kiro, "1.1-1.3", "1: 1.2", "1.1; 1.3"},
		{kiro, "next", "1: 1.2", ""},
	} {
		selection, err := parse(t, c.list).Select(c.what, false)
		require.NoError(t, err, c.what)
		assert.Equal(t, c.want, phases(selection), c.what)
		assert.Equal(t, c.passedOver, show(selection.PassedOver, id), c.what)
	}
}

func TestSelectAgain(t *testing.T) {
	for _, c := range []struct{ list, what, want, passedOver string }{
		{shelves, "T001", "1: T001", ""},
		{shelves, "phase 1", "1: T001 T002", "T003"},
		{shelves, "T003", "", "T003"},
		{shelves, "T005 T004", "2.1: T005 T004", ""},
		{shelves, "next", "1: T002", ""},
		{"- [x] T1 a (depends on T2)\n- [x] T2 b", "T1", "1: T1", ""},
		{"- [x] T1 a (depends on T2)\n- [x] T2 b", "all", "1: T2 T1", ""},
		{"- [x] 1. Model\n  - [x] 1.1 Types\n  - [x] 1.2 Checks", "1", "1: 1.1 1.2", ""},
		{kiro, "1.1", "1: 1.1", ""},
	} {
		list := parse(t, c.list)
		selection, err := list.SelectAgain(c.what, false)
		require.NoError(t, err, c.what)
		assert.Equal(t, c.want, phases(selection), c.what)
		assert.Equal(t, c.passedOver, show(selection.PassedOver, id), c.what)
		assert.Equal(t, parse(t, c.list).Tasks, list.Tasks, "the list stays as it was")
	}
}

func TestSelectRefuses(t *testing.T) {
	const cycle = "- [ ] T1 a (depends on T3)\n- [ ] T2 b (depends on T1)\n- [ ] T3 c (depends on T2)\n- [ ] T4 d"
	for _, c := range []struct{ list, what, want string }{
		{shelves, "T012", `There is no task "T012" in tasks.md. The nearest: T007-T009, T020, T002.`},
		{shelves, "T02O", "T020"},
		{shelves, "T005-T099", `There is no task "T099"`},
		{shelves, "T005-T002", "runs backwards. Write T002-T005."},
		{shelves, "phase 7", `There is no phase "7" with tasks in tasks.md. Its phases: 1, 2.1, 2.2.`},
		{shelves, "phase", "Its phases: 1, 2.1, 2.2."},
		{shelves, "US9", "Its stories: US1, US2."},
		{shelves, "nxet", `Did you mean "next"?`},
		{shelves, " ", "Say which tasks"},
		{shelves, strings.Repeat("T2 ", 30000), "longer than 65536"},
		{shelves, "T006", "T006 (tasks.md:10) depends on unfinished work: T004.\nRun those tasks too, or add --force."},
		{kiro, "2.1", "depends on unfinished work: 1.2."},
		{cycle, "T1", "tasks.md:1: these tasks depend on each other in a cycle: T1 → T3 → T2 → T1."},
		{"- [ ] T4 c\n\n- [x] T4 d", "T4", "T4 fits more than one task in tasks.md: T4 on line 1, T4 on line 3."},
		{"- [ ] T4 c\n- [ ] T4 d", "all", "T4 on line 1, T4 on line 2"},
		{"- [ ] T3 a\n- [ ] T003 b", "T03", "T3 on line 1, T003 on line 2"},
		{"- no box", "all", "tasks.md has no tasks."},
		{tickedAbove, "2", "depends on unfinished work: 1.1.2."},
	} {
		_, err := parse(t, c.list).Select(c.what, false)
		assert.ErrorContains(t, err, c.want)
	}
	for what, want := range map[string]string{"T2": "1: T2", "all": "1: T2 T3 T1 T4"} {
		selection, err := parse(t, cycle).Select(what, true)
		require.NoError(t, err)
		assert.Equal(t, want, phases(selection))
	}
	_, err := parse(t, cycle).Select("T4", false)
	require.NoError(t, err, "a cycle elsewhere is no obstacle")
	assert.ErrorContains(t, parse(t, cycle).CheckCycles(), "T1 → T3 → T2 → T1")
}

func TestAllNamesTheBoxesThatNoTaskDealsWith(t *testing.T) {
	list := parse(t, "- [x] T1 a\n  - [ ] left open\n- [ ] T2 b\n  - [ ] a step\n## Checklist\n- [ ] It builds\n- [x] It runs\n- [ ] T2 b\n- [ ] SC-001 holds")
	for what, want := range map[string][]int{"all": {2, 6, 9}, "T2": nil} {
		selection, err := list.Select(what, false)
		require.NoError(t, err)
		assert.Equal(t, want, selection.Loose, what)
	}
}
