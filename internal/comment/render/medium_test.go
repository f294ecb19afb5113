package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/chain/graph"
)

func TestATerminalIsToldOnlyOfItsOwnCommands(t *testing.T) {
	for verdict := range verdicts {
		pr := &graph.PR{Rejection: &graph.Rejection{}}
		step := &graph.Step{Node: &graph.Node{PR: pr, Parent: &graph.Node{PR: pr}}, Verdict: verdict}
		said := advice(&graph.Plan{}, step, Terminal)
		assert.NotContains(t, said, "/harness", verdict)
		assert.NotContains(t, said, "harness resolve", "a checkout has no such command")
	}
}
