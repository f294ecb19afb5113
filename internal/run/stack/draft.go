package stack

import (
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// WaitsFor says whether a layer's draft is still to be held, and for which pull request. It is
// held until it is aimed elsewhere, so that nobody is invited to merge into a dead branch.
func WaitsFor(r *run.Run, prs graph.Graph) (parent int, held bool) {
	p, was := prs[r.Pull.Number], prs[r.Layer.On]
	if p == nil || p.State == forge.Merged {
		return r.Layer.On, false
	}
	now := prs[p.Parent]
	switch {
	case p.State != forge.Open || was == nil:
		return r.Layer.On, true
	case was.State == forge.Merged || now == nil:
		return r.Layer.On, p.Base == was.Branch
	case now.Conversation() == r.Conversation() && now.IsOpen(): // as the first of a stack is
		return r.Layer.On, false
	}
	return now.Number, true
}
