package spec_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec"
)

func fullSpec() files {
	return files{
		tasksPath:                         "## Phase 1: Setup\nGoal: it builds\n\n- [ ] T001 Create the module\n  - Name it `shelves`\n- [ ] T002 Add the linter\n",
		statePath:                         stateHead + "tasks: [{id: T001, status: blocked, blockedReason: no compiler}]",
		journalPath:                       openLine,
		dir + "/spec.md":                  "\ufeffThe spec\r\n```\r\ncode\r\n```",
		dir + "/plan.md":                  "The plan",
		dir + "/data-model.md":            "The model",
		dir + "/contracts/v1/api.yaml":    "The contract",
		dir + "/contracts/picture.png":    "\x89PNG\x00",
		".specify/memory/constitution.md": "The constitution",
		"CLAUDE.md":                       "The house rules",
	}
}

func TestContextHasEverything(t *testing.T) {
	fsys := fullSpec().fs()
	fsys["AGENTS.md"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(".env")}
	fsys[".env"] = &fstest.MapFile{Data: []byte("SECRET")}
	s, err := spec.Load(fsys, spec.FolderAt(dir))
	require.NoError(t, err)
	in := spec.ContextInput{
		Tasks: s.Tasks(), Instructions: "Use tabs", Git: spec.GitContext{Branch: "006-shelves", Status: " M go.mod"},
		Pulls:    []spec.ForgePull{{Pull: pull(7, "a", "main", forge.Open), Review: forge.Approved}, {Pull: pull(6, "z", "main", forge.Merged)}},
		Comments: []forge.Comment{{Conversation: forge.Conversation{Pull: 7}, Author: forge.User{Login: "writer"}, Body: "Mind the docs"}},
	}
	for i := range 12 {
		in.Git.RecentCommits = append(in.Git.RecentCommits, spec.Commit{ID: "abc", Subject: fmt.Sprint("Change ", i)})
	}
	c, err := s.Context(in)
	require.NoError(t, err)

	assert.Equal(t, spec.SpecContext{Number: 6, Slug: "shelves", Path: dir, Content: "The spec\n```\ncode\n```", Tasks: s.Tasks(), Plan: "The plan"}, c.Spec)
	assert.Len(t, c.Git.RecentCommits, 10)
	assert.Len(t, c.VCS.OpenPRs, 1)
	assert.Len(t, c.Progress.PendingOps, 1)
	assert.Equal(t, []string{dir + "/contracts/picture.png"}, c.Omitted)
	assert.True(t, strings.HasPrefix(c.Text(), "# Task T001: Create the module\n"))
	for _, part := range []string{"Name it `shelves`", "Goal: it builds", "no compiler"} {
		assert.Contains(t, c.Current[0].Prompt, part)
	}
	assert.NotContains(t, c.Current[0].Prompt, "T002")
	for _, part := range []string{
		"Use tabs", "````\nThe spec", "The plan", "The model", "The contract", "The constitution", "The house rules",
		"T002 Add the linter", "Change 9", " M go.mod", "#7 Part a (a into main), approved", "Mind the docs", "branch_create op-001",
	} {
		assert.Contains(t, c.Shared(), part)
	}
	assert.NotContains(t, c.Text(), "SECRET")
}

func TestContextNamesWhatItLeavesOut(t *testing.T) {
	repo := fullSpec()
	repo[dir+"/plan.md"] = strings.Repeat("long ", spec.DefaultBudget)
	var comments []forge.Comment
	for i := range 30 {
		comments = append(comments, forge.Comment{Body: fmt.Sprint("comment ", i), CreatedAt: noon.Add(time.Duration(i) * time.Hour)})
	}
	c, err := repo.load(t).Context(spec.ContextInput{Comments: comments})
	require.NoError(t, err)
	assert.Empty(t, c.Spec.Plan)
	assert.Contains(t, c.Shared(), "\n- older comments (10)\n- specs/006-shelves/plan.md\n")
	assert.Contains(t, c.Shared(), "The model")
	assert.Equal(t, "comment 29", c.VCS.Comments[19].Body)
}

func TestContextStaysInItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func(name string) string {
			return strings.Repeat(rapid.SampledFrom([]string{"a ", "棚", "`"}).Draw(t, "filler"), rapid.IntRange(0, 20_000).Draw(t, name))
		}
		repo := fullSpec()
		repo[tasksPath] = "## Phase 1\nGoal " + text("intro") + "\n\n- [ ] T001 First " + text("task")
		repo[dir+"/spec.md"], repo["CLAUDE.md"] = text("spec"), text("rules")
		for i := range rapid.IntRange(0, 200).Draw(t, "contracts") {
			repo[fmt.Sprintf("%s/contracts/%d.md", dir, i)] = strings.Repeat("x", 500)
		}
		s, budget := repo.load(t), rapid.IntRange(spec.MinBudget, 60_000).Draw(t, "budget")
		c, err := s.Context(spec.ContextInput{
			Tasks: s.Tasks(), Instructions: text("instructions"), Git: spec.GitContext{Status: text("status")},
			Comments: []forge.Comment{{Body: text("comment")}}, Budget: budget,
		})
		require.NoError(t, err)
		require.LessOrEqual(t, len(c.Text()), budget)
		require.True(t, strings.HasPrefix(c.Text(), "# Task T001: First"))
	})
}
