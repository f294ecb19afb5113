package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestChangedTestsStayInTheNoteAfterALaterRepair(t *testing.T) {
	clean := run.Phase{Commits: []run.Commit{{ID: "commit"}}, Verify: job.Verification{Passed: true, Commands: []string{"make test"}}}
	changed := clean
	changed.ChangedTests = []run.ChangedTest{{Path: "a_test.go"}}
	w := &Watch{}

	w.NoteWork(clean)
	assert.False(t, w.note(Reason{State: Ready}).ChangedTests)

	w.NoteWork(changed)
	w.NoteWork(clean)
	note := w.note(Reason{State: Ready})
	assert.True(t, note.ChangedTests)
	assert.False(t, note.Unverified)
}
