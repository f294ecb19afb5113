package kinds

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

func TestWorkForAFeatureThatIsNoLongerAskedForIsNotRecorded(t *testing.T) {
	const plan = `{"status":"IN_PROGRESS","tasks":[{"description":"Count","success_criteria":"Each jar"}]}`
	folder := spec.FolderAt("specs/001-jars")
	load := func(file, text string) *spec.Spec {
		s, err := spec.Load(fstest.MapFS{folder.File(file): {Data: []byte(text)}}, folder)
		require.NoError(t, err)
		return s
	}
	edited := func(old, changed string) *spec.Spec {
		return load(spec.MissionFile, strings.Replace(plan, old, changed, 1))
	}
	same := load(spec.MissionFile, plan)
	selection, err := same.Select("all", false)
	require.NoError(t, err)
	r := &run.Run{Phases: TaskPhases(selection), Request: run.Request{Plan: same.Mission().Digest()}}
	r.Current().Tasks[0].StartedAt = time.Now()
	require.NoError(t, SetDetails(r, featureDetails{same.Mission().Features[0].Digest()}))

	for about, s := range map[string]*spec.Spec{
		"changed":            edited("jar", "lid"),
		"changed and ticked": edited(`jar"`, `lid","status":"done"`),
		"removed":            edited(`"description":"Count"`, `"id":2,"description":"Label"`),
		"back in planning":   edited("IN_PROGRESS", "PLANNING"),
		"no mission":         load("spec.md", "# Jars"),
		"a task list":        load(spec.TasksFile, "- [ ] 1 Count\n"),
	} {
		before := s.Tasks()
		require.ErrorIs(t, recordTasks(s, r, r.Current(), "", time.Now()), errReplanned, about)
		require.NoError(t, recordTasks(s, r, r.Current(), "it stopped", time.Now()), about)
		require.Equal(t, before, s.Tasks(), about)
	}
	for _, s := range []*spec.Spec{same, edited(`jar"`, `jar","status":"done"`)} {
		require.NoError(t, recordTasks(s, r, r.Current(), "", time.Now()))
		require.Equal(t, mission.Complete, s.Mission().Status)
	}
}
