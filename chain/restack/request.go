package restack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

var errNoChain = render.Refuse(func(m render.Medium) string {
	return "This pull request is in no chain, so there is nothing to restack. " + m.Order("restack --trunk") + " to bring it onto the head of its base."
})

// Request is a writer's wish to restack a pull request, with those below and above it.
type Request struct {
	Pull   forge.Pull
	DryRun bool
	// Trunk asks for the whole chain, on the trunk's present head.
	Trunk bool
	// Keep and Drop answer this pull request's doubts. At most one is set.
	Keep, Drop bool
	// At is when it was made, if not now. An answer covers only the doubts that had been shown by then.
	At time.Time
}

// Restack carries a request out, and returns the plan of its chain.
func (c *Chains) Restack(ctx context.Context, request Request) (plan *graph.Plan, err error) {
	if request.DryRun {
		// It works on a copy that is thrown away, so that it leaves nothing owed.
		trial := *c
		trial.ledger = dryLedger{c.ledger}
		trial.Graph, err = c.ledger.LoadGraph(ctx)
		if err != nil {
			return nil, err
		}
		c = &trial
	}
	began := time.Now()
	asked := c.Graph.Add(request.Pull)
	asked.Recheck, c.asked = true, asked.Number
	defer func() { c.asked = 0 }()
	if err := c.Observe(ctx); err != nil {
		return nil, err
	}
	n := c.Graph.Find(request.Pull.Number)
	if n == nil {
		return nil, refusal.New("This pull request is not open.")
	}
	if request.Trunk {
		if err := c.oweTrunk(ctx, n); err != nil {
			return nil, err
		}
	}
	markAsked(n, request)
	if request.DryRun && !n.Alone() {
		return c.plan(ctx, n.Root())
	} else if request.DryRun {
		return nil, errNoChain
	}
	if err := c.Save(ctx); err != nil {
		return nil, err
	}
	plans, err := c.converge(ctx)
	c.Timer.record(began, plans, err)
	own := slices.IndexFunc(plans, func(plan *graph.Plan) bool {
		return slices.ContainsFunc(plan.Steps, func(s *graph.Step) bool { return s.PR == asked || s.PR == n.Root().PR })
	})
	switch {
	case own < 0:
		return nil, cmp.Or(err, errNoChain)
	case err != nil && !c.onlyOthersFailed(plans[own]):
		return nil, fmt.Errorf("the branches are in place as far as they can be, but the restack is not finished: %w", err)
	}
	return plans[own], nil
}

// onlyOthersFailed reports whether a plan is carried out in full, and some other chain is not. That one is tried again, and tells of itself.
func (c *Chains) onlyOthersFailed(plan *graph.Plan) bool {
	return c.Only == 0 && c.Pending() && !slices.ContainsFunc(plan.Steps, func(s *graph.Step) bool { return s.PR.Recheck })
}

func markAsked(n *graph.Node, request Request) {
	n.PR.Trusted = true
	if request.Keep || request.Drop {
		n.PR.Answer = n.PR.Answers(request.Keep, cmp.Or(request.At, time.Now()))
	}
	for _, member := range n.Root().Walk() {
		member.PR.Paused, member.PR.Deferred, member.PR.Rejection = false, false, nil
	}
	if n.Alone() {
		return
	}
	for _, member := range append(n.Line(), n.Walk()...) {
		member.PR.Owe(graph.FollowParent)
	}
}

type dryLedger struct{ Ledger }

func (dryLedger) SaveGraph(context.Context, graph.Graph) error { return nil }
