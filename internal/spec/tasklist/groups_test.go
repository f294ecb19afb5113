package tasklist_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

func needs(task tasklist.Task) string { return task.ID + ":" + strings.Join(task.DependsOn, ",") }

func TestADependencyOfAGroupHoldsForItsTasks(t *testing.T) {
	const before = "# Tasks\n**Prerequisites**: T1\n## Phase 1\n- [ ] T1 a\n## Phase 2: User Story 1\n- [ ] T2 b\n- [ ] T3 c\n## Phase 3"
	const after = "\n\n- [ ] T4 d\n### More\n- [ ] T5 e\n## Phase 4\n- [ ] T6 [US1] f"
	for words, want := range map[string]string{
		"\n**Depends on**: T2":                       "T2",
		"\n> Dependencies: T1-T2":                    "T1,T2",
		" (depends on T1)":                           "T1",
		" (after Phase 1)":                           "T1",
		"\nAll tasks in this phase depend on T3.":    "T3",
		"\nThis phase requires Phase 1 to be done.":  "T1",
		"\nDependencies:\n- T1\n- Phase 2":           "T1,T2,T3",
		"\n**Prerequisites**: Phases 1-2 complete":   "T1,T2,T3",
		"\n**Dependencies**: All phases complete":    "T1,T2,T3",
		"\n**Dependencies**: Requires User Story 1":  "T2,T3",
		"\n**Depends on**: T2 from Phase 2":          "T2",
		"\n**Depends on**: T4, Phase 3, Phase 9":     "",
		"\n**Dependencies**: None (unlike Phase 2)":  "",
		"\n**Prerequisites**: Node 1 or later":       "",
		"\nT5 depends on T2, and Phase 4 follows it": "",
	} {
		assert.Equal(t, "T1:; T2:; T3:; T4:"+want+"; T5:"+want+"; T6:", show(parse(t, before+words+after).Tasks, needs), words)
	}
}

func TestOtherKindsOfGroup(t *testing.T) {
	for text, want := range map[string]string{
		"## 1. Model\n- [ ] 1.1 a\n## 2. Views\nDepends on: 1\n- [ ] 2.1 b":                      "1.1:; 2.1:1.1",
		"## 1. Model\nRequires: 2 GB\n- [ ] 1.1 a\n## 2. Views\n- [ ] 2.1 b":                     "1.1:; 2.1:",
		"## WP01: Store\n- [ ] T1 a\n## WP02: Views\nDepends on WP01\n- [ ] T2 b":                "T1:; T2:T1",
		"## Core\n- [ ] T1 a\n\n**Later** (depends on T1)\n- [ ] T2 b\n\n**Other**\n- [ ] T3 c":  "T1:; T2:T1; T3:",
		"## Phase 1\n- [ ] T1 a\n## Phase 2\n- [ ] T2 b\n\n**Depends on**: T1":                   "T1:; T2:T1",
		"## Phase 1\n- [ ] T1 a\n## Phase 2\n- [ ] T2 b (depends on Phase 1)\n- [ ] T3 c":        "T1:; T2:T1; T3:",
		"## Phase 1\n- [ ] a\n## Phase 2\nDepends on: Phase 1\n- [ ] b\n- [ ] c (depends on #2)": "1:; 2:1; 3:1",
	} {
		assert.Equal(t, want, show(parse(t, text).Tasks, needs), text)
	}
	list := parse(t, "- [ ] T1 a\n## Core\nDepends on: T1, T7\n- [ ] T2 b")
	_, err := list.Select("T2", false)
	assert.ErrorContains(t, err, "depends on unfinished work: T1.")
	assert.Equal(t, "tasks.md:3: T2 depends on T7, which is not in this list", list.Warnings[0].String())
}
