package render

import (
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
)

// ChainBesidePipelines is the chain comment on a forge that gets no statuses. It says what
// the status would, and why the bot's last push got no working pipeline.
func ChainBesidePipelines(plan *graph.Plan, here *graph.Step) string {
	return Paragraphs(Chain(plan, here), pipelineFault(here.PR), notReady(ChainStatus(here)))
}

func notReady(status forge.Status) string {
	why := "**Not ready to merge:** " + strings.TrimPrefix(status.Description, "Not ready: ") + "."
	switch status.State {
	case forge.Pending:
		return "⏳ " + why
	case forge.Failure:
		return "❌ " + why
	default:
		return ""
	}
}

func pipelineFault(p *graph.PR) string {
	if p.Moved == nil || p.Moved.To != p.Head || p.Moved.PipelineFault == "" {
		return ""
	}
	return Paragraphs("⚠️ **That push got no working pipeline.**", Block(p.Moved.PipelineFault))
}
