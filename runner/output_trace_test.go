package runner

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

func TestAWorktreeTooLargeToRecordDoesNotHoldTheJobUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addTask()
	const sparse = "dd if=/dev/null of=huge.ignored bs=1048576 seek=1000000"
	f.job.Setup = "mkdir cache.ignored"
	f.script(scripted.On("Do the second task.", scripted.Write("two", "2"), scripted.Say("The second is done.")),
		scripted.Always(scripted.Write("one", "1"), scripted.Run("cd cache.ignored && "+sparse)))
	shown := newTrace()
	result := f.open().execute(t.Context(), f.job, git.Remote{URL: f.origin}, filepath.Join(t.TempDir(), "bundle"), job.Observer{}, nil, shown, new(steers))
	require.Nil(t, result.Stop)

	// The first run made it too large, and has no ending. The second has its events.
	runs := strings.Split(string(shown.recording.unsent), `{"run":`)
	require.Len(t, runs, 3)
	assert.NotContains(t, runs[1], `{"end":`)
	replayed, err := agent.Replay(strings.NewReader(`{"run":`+runs[2])).Run(t.Context(), agent.Request{Dir: t.TempDir(), Outbox: t.TempDir()})
	require.NoError(t, err)
	assert.Equal(t, "The second is done.", replayed.Text)
	assert.NotContains(t, runs[2], `"path":"two"`)
}

func TestAFloodOfToolCallsLeavesRoomForTheChecks(t *testing.T) {
	shown := newTrace()
	for range 20_000 {
		shown.add(job.Step{Kind: job.ToolEnded, Text: strings.Repeat("x", maxStepText)})
	}
	shown.add(job.Step{Kind: job.CommandEnded, Text: "the verdict"})
	assert.LessOrEqual(t, len(shown.steps.unsent), job.Steps.Limit())
	var last job.Step
	for line := range bytes.Lines(shown.steps.unsent) {
		require.NoError(t, json.Unmarshal(line, &last))
	}
	assert.Equal(t, "the verdict", last.Text)
}
