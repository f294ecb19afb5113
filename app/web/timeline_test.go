package web

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// stream has one step a second.
func stream(t *testing.T, steps ...job.Step) (lines []byte) {
	for i, step := range steps {
		step.At = time.Unix(int64(i), 0)
		line, err := json.Marshal(step)
		require.NoError(t, err)
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

func TestTimeline(t *testing.T) {
	steps := append(stream(t,
		job.Step{Kind: job.AgentSaid, Text: "before any stage"},
		job.Step{Kind: job.StageBegan, Title: "Working"},
		job.Step{Kind: job.ToolCalled, Call: "1", Tool: "read"},
		job.Step{Kind: job.ToolCalled, Call: "1", Title: "Read a file"},
		job.Step{Kind: job.ToolEnded, Call: "1", Text: "no such file\n", Failed: true},
		job.Step{Kind: job.StageBegan, Title: "Verifying"},
		job.Step{Kind: job.CommandEnded, Text: "FAIL", Failed: true},
		job.Step{Kind: job.StageBegan, Title: "Repairing"},
		job.Step{Kind: job.ToolCalled, Call: "1", Title: "Write a file"},
	), `{"kind":"sta`...)

	stages := timeline(steps, true, time.Unix(20, 0))
	require.Len(t, stages, 3)
	assert.Equal(t, []*action{{Number: 1, Title: "Read a file", Tool: "read", Text: "no such file", Tone: bad}}, stages[0].Actions)
	assert.Equal(t, []tone{good, bad, busy}, []tone{stages[0].Tone, stages[1].Tone, stages[2].Tone})
	assert.Equal(t, []time.Duration{4 * time.Second, time.Second, 13 * time.Second}, []time.Duration{stages[0].Took, stages[1].Took, stages[2].Took})
	assert.Equal(t, "FAIL", stages[1].Output)

	abandoned := timeline(steps, false, time.Unix(20, 0))[2]
	assert.Equal(t, []tone{dropped, dropped}, []tone{abandoned.Tone, abandoned.Actions[0].Tone})
}

func TestALongTimelineKeepsItsEnd(t *testing.T) {
	steps := []job.Step{{Kind: job.StageBegan}}
	for i := range listedActions - 10 {
		steps = append(steps, job.Step{Kind: job.AgentSaid, Text: strconv.Itoa(i)})
	}
	stages := timeline(stream(t, slices.Concat(steps, steps)...), true, time.Now())
	assert.Len(t, stages[1].Actions, listedActions-10)
	assert.Len(t, stages[0].Actions, 10)
	assert.Equal(t, listedActions-20, stages[0].Earlier)
}

func TestMarkdownRunsNoScript(t *testing.T) {
	html, err := markdown("<script>a()</script>\n\n[b](javascript:b()) `<i>`")
	require.NoError(t, err)
	assert.NotContains(t, html, "script")
	assert.Contains(t, html, "<code>&lt;i&gt;</code>")
}
