package spec_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/spec"
)

const (
	missionPath = dir + "/mission.json"
	notesPath   = dir + "/mission_progress.txt"
	conflict    = "a conflict"
)

func mergeText(base, ours, theirs []byte) ([]byte, bool, error) {
	return git.MergeText(context.Background(), base, ours, theirs)
}

// merge takes "" for an absent file.
func merge(t require.TestingT, path, base, ours, theirs string) string {
	data := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text)
	}
	merged, clean, err := spec.Merge(path, data(base), data(ours), data(theirs), mergeText)
	require.NoError(t, err)
	if !clean {
		return conflict
	}
	again, clean, err := spec.Merge(path, data(base), merged, data(theirs), mergeText)
	require.NoError(t, err)
	require.True(t, clean, "merging again")
	require.Equal(t, string(merged), string(again), "merging again")
	return string(merged)
}

func TestIsProgressFile(t *testing.T) {
	for _, path := range []string{tasksPath, statePath, journalPath, missionPath, notesPath, "docs/.progress/plan/state.yaml", ".progress/TODO/operations.jsonl"} {
		assert.True(t, spec.IsProgressFile(path), path)
	}
	for _, path := range []string{dir + "/spec.md", dir + "/subtasks.md", "deploy/state.yaml"} {
		assert.False(t, spec.IsProgressFile(path), path)
	}
}

func TestMergeTasks(t *testing.T) {
	const base = "- [ ] T1 Make the shelf type|- [ ] T2 Load it|"
	const gap = "|a|b|c|"
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"neighbours":      {base, "- [x] T1 Make the shelf type|- [ ] T2 Load it|", "- [ ] T1 Make the shelf type|- [X] T2 Load it|", "- [x] T1 Make the shelf type|- [X] T2 Load it|"},
		"no ids":          {"- [ ] Make it|- [ ] Test|## B|- [ ] Test|", "- [ ] Plan|- [ ] Make it|- [ ] Test|## B|- [ ] Test|", "- [x] Make it|- [ ] Test|## B|- [x] Test|", "- [ ] Plan|- [x] Make it|- [ ] Test|## B|- [x] Test|"},
		"reworded":        {base, "- [ ] T1 Make the shelf type public|- [ ] T2 Load it|", "- [x] T1 Make the shelf type|- [ ] T2 Load it|", "- [x] T1 Make the shelf type public|- [ ] T2 Load it|"},
		"renumbered":      {base, "- [ ] T1 New|- [ ] T2 Make the shelf type|- [ ] T3 Load it|", "- [ ] T1 Make the shelf type|- [x] T2 Load it|", "- [ ] T1 New|- [ ] T2 Make the shelf type|- [x] T3 Load it|"},
		"replaced":        {base, "- [ ] T1 Make the door|- [ ] T2 Load it|", "- [x] T1 Make the shelf type|- [ ] T2 Load it|", conflict},
		"reopened":        {"- [x] T1 a|- [ ] T2 b|", "- [ ] T1 a|- [ ] T2 b|", "- [x] T1 a|- [x] T2 b|", "- [ ] T1 a|- [x] T2 b|"},
		"done or skipped": {"- [ ] T1 a|", "- [-] T1 a|", "- [x] T1 a|", "- [x] T1 a|"},
		"added by both":   {"", "- [x] T1 a|- [ ] T2 b|", "- [ ] T1 a|- [x] T2 b|", "- [x] T1 a|- [x] T2 b|"},
		"steps":           {"### T1 a|- [ ] b|- [ ] c|", "### T1 a|- [x] b|- [ ] c|", "### T1 a|- [ ] b|- [x] c|", "### T1 a|- [x] b|- [x] c|"},
		"new line ends":   {"- [ ] T1 a|", "- [ ] T1 a\r|", "- [x] T1 a|", "- [x] T1 a\r|"},
		"in two places":   {"## A|" + gap, "## A|- [ ] T3 c|" + gap, "## A|" + gap + "- [x] T3 c|", "## A|- [x] T3 c|" + gap},
		"one id for two":  {"## A|" + gap, "## A|- [ ] T3 c|" + gap, "## A|" + gap + "- [ ] T3 d|", conflict},
		"removed file":    {base, "", "- [x] T1 Make the shelf type|", conflict},
	} {
		lines := strings.NewReplacer("|", "\n").Replace
		assert.Equal(t, lines(c.want), merge(t, tasksPath, lines(c.base), lines(c.ours), lines(c.theirs)), name)
	}
}

func TestMergeState(t *testing.T) {
	const pull = `{number: 7, url: "https://example.com/7", branch: a, `
	merged := merge(t, statePath,
		stateHead+"old: 1\ntasks: [{id: T1, title: a, status: pending}]\nworktrees: [{path: /gone, branch: a}]\npullRequests: ["+pull+"baseBranch: z, status: open}]",
		stateHead+"ours: 1\ntasks: [{id: T1, title: new, status: pending}, {id: T2, title: a, status: pending, size: 3}]\npullRequests: ["+pull+"baseBranch: main, status: open}]",
		stateHead+"old: 1\ntheirs: 1\ntasks: [{id: T1, title: a, status: completed}]\nworktrees: [{path: /gone, branch: a, lastAccessed: 2026-03-03}, {path: /new, branch: b}]\n"+
			"pullRequests: ["+pull+"baseBranch: z, status: merged}]")
	assert.YAMLEq(t, stateHead+`lastCommit: ""
ours: 1
theirs: 1
tasks: [{id: T1, title: new, status: pending}, {id: T2, title: a, status: completed, size: 3}]
worktrees: [{path: /new, branch: b}]
pullRequests: [`+pull+`title: "", baseBranch: main, status: merged, dependsOn: []}]`, merged)

	_, _, err := spec.Merge(statePath, nil, []byte(stateHead), []byte("version: 2"), mergeText)
	assert.ErrorContains(t, err, "upgrade harness")
}

func TestMergeJournalKeepsOperationsThatShareAnID(t *testing.T) {
	other := strings.NewReplacer("006-shelves", "006-other", "09:00", "10:00").Replace(openLine)
	merged := merge(t, journalPath, "", openLine, other)
	open := files{journalPath: merged}.load(t).OpenOperations()
	require.Len(t, open, 2)
	assert.Equal(t, "op-001", open[0].ID)
	assert.Equal(t, spec.BranchCreate{Branch: "006-other", From: "main"}, open[1].Data)

	// Their next commit ends the operation under its old id.
	ended := strings.Replace(other, `"in_progress"`, `"completed","completedAt":"2026-03-01T11:00:00Z"`, 1)
	merged = merge(t, journalPath, other, merged, ended)
	assert.Equal(t, 2, strings.Count(merged, "\n"))
	assert.Equal(t, open[:1], files{journalPath: merged}.load(t).OpenOperations())
}

func TestMergeMission(t *testing.T) {
	mission := func(status, extra string, features ...string) string {
		return fmt.Sprintf(`{"mission_root":"Report","status":%q,%s"tasks":[%s]}`, status, extra, strings.Join(features, ","))
	}
	feature := func(id int, status string) string { return fmt.Sprintf(`{"id":"%d","status":%q}`, id, status) }
	first, second, third := feature(1, "PENDING"), feature(2, "PENDING"), feature(3, "PENDING")
	base := mission("IN_PROGRESS", "", first, second)
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"each finished one": {base, mission("IN_PROGRESS", `"x":{"a":1},`, feature(1, "COMPLETE"), second),
			mission("IN_PROGRESS", `"x":{"b":2},`, feature(1, "IN_PROGRESS"), `{"id":2,"status":"completed","big":12345678901234567890}`),
			mission("COMPLETE", `"x":{"a":1,"b":2},`, feature(1, "COMPLETE"), `{"id":"2","status":"completed","big":12345678901234567890}`)},
		"one more feature": {base, mission("COMPLETE", "", feature(1, "COMPLETE"), feature(2, "COMPLETE")), mission("IN_PROGRESS", "", first, second, third),
			mission("IN_PROGRESS", "", feature(1, "COMPLETE"), feature(2, "COMPLETE"), third)},
		"approval of another plan": {mission("PLANNING", "", first), mission("PLANNING", "", first, second), mission("IN_PROGRESS", "", first),
			mission("PLANNING", "", first, second)},
		"answers": {base, mission("IN_PROGRESS", `"clarifications":[{"question":"a"}],`), mission("IN_PROGRESS", `"clarifications":[{"question":"b"}],`),
			mission("IN_PROGRESS", `"clarifications":[{"question":"a"},{"question":"b"}],`)},
	} {
		assert.JSONEq(t, c.want, merge(t, missionPath, c.base, c.ours, c.theirs), name)
	}
	assert.Equal(t, conflict, merge(t, missionPath, base, strings.Replace(base, "Report", "Essay", 1), strings.Replace(base, "Report", "Poem", 1)))
	_, _, err := spec.Merge("game/mission.json", nil, []byte(`{"level":1}`), []byte(`{"level":2}`), mergeText)
	assert.ErrorContains(t, err, "this is not a mission")
}

func TestMergeNotes(t *testing.T) {
	assert.Equal(t, "old\nparent\nours\nok\ntheirs\nok\n", merge(t, notesPath, "old\n", "old\nparent\nours\nok", "old\r\nparent\r\ntheirs\r\nok\r\n"))
	assert.Equal(t, "ours\nrewritten\n", merge(t, notesPath, "stale\n", "stale\nours\n", "rewritten\n"))
}

func BenchmarkMergeJournal(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		lines := func(prefix string, count int) string {
			var text strings.Builder
			for i := range count {
				text.WriteString(strings.Replace(openLine, "op-001", fmt.Sprint(prefix, i), 1) + "\n")
			}
			return text.String()
		}
		old := lines("base", size/2)
		base, ours, theirs := []byte(old), []byte(old+lines("ours", size/2)), []byte(old+lines("theirs", size/2))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if _, clean, err := spec.Merge(journalPath, base, ours, theirs, mergeText); !clean {
					b.Fatal(err)
				}
			}
		})
	}
}
