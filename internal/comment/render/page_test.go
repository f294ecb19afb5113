package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestEachRunsCommentLinksToItsPage(t *testing.T) {
	public := RunStatus{Site: "https://bot.example", Wording: PlanWording}
	for _, r := range []*run.Run{
		{State: run.Active},
		{State: run.Blocked, Stop: &job.Stop{Cause: job.AgentFailed}},
		{State: run.Done, Phases: []run.Phase{{}}, Account: "The plan"},
	} {
		r.Key = "KEY"
		assert.Equal(t, 1, strings.Count(Run(r, public), "(https://bot.example/runs/KEY)"), r.State)
		assert.NotContains(t, Run(r, RunStatus{}), "KEY")
	}
	stack := Stack([]*run.Run{{Key: "ONE", State: run.Active, Layer: &run.Layer{}}, {Key: "TWO", State: run.Active, Layer: &run.Layer{}}}, []RunStatus{public, public})
	assert.Contains(t, stack, "/runs/ONE)")
	assert.Contains(t, stack, "/runs/TWO)")
}
