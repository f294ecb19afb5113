package restack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
)

const (
	// maxRounds bounds how often one pass plans again while people keep pushing.
	maxRounds = 5
	// retargetLag is how long a forge may take to retarget, unannounced, the children of a deleted branch.
	retargetLag = 10 * time.Second
	// retention is how long an ended pull request is remembered when nothing is built on it.
	retention = 14 * 24 * time.Hour
)

// ErrReplan means that the world changed under a plan.
var ErrReplan = errors.New("the branches kept changing during the restack")

// Timer is told of each restack, and of the plans that it applied.
type Timer func(took time.Duration, applied []*graph.Plan, err error)

func (t Timer) record(began time.Time, applied []*graph.Plan, err error) {
	if t != nil {
		t(time.Since(began), applied, err)
	}
}

// Converge does all that the chains are owed, and tells their pull requests.
func (c *Chains) Converge(ctx context.Context) (applied []*graph.Plan, err error) {
	defer func(began time.Time) { c.Timer.record(began, applied, err) }(time.Now())
	if err := c.Observe(ctx); err != nil {
		return nil, err
	}
	return c.converge(ctx)
}

// converge goes on with the other chains when one fails.
func (c *Chains) converge(ctx context.Context) ([]*graph.Plan, error) {
	for round := 1; ; round++ {
		touched := c.touchedTrees()
		var plans []*graph.Plan
		var failures []error
		for _, root := range touched {
			if plan, err := c.plan(ctx, root); err != nil {
				failures = append(failures, err)
			} else {
				plans = append(plans, plan)
			}
		}
		applied, err := c.apply(ctx, plans)
		if !errors.Is(err, ErrReplan) || round == maxRounds {
			return applied, errors.Join(append(failures, err, c.finish(ctx, touched, applied))...)
		}
		if err := c.Observe(ctx); err != nil {
			return nil, err
		}
	}
}

// finish stores what is still owed, and reports. Only then does a chain count as seen.
func (c *Chains) finish(ctx context.Context, touched []*graph.Node, applied []*graph.Plan) error {
	for _, plan := range applied {
		for _, step := range plan.Steps {
			recordVerdict(step)
		}
	}
	failures := []error{c.Save(ctx)}
	for _, plan := range applied {
		err := c.report(ctx, plan)
		failures = append(failures, err)
		if err == nil {
			touched = slices.DeleteFunc(touched, func(root *graph.Node) bool { return root == plan.Steps[0].Node })
		}
	}
	unfinished := map[*graph.PR]bool{}
	for _, root := range touched {
		for _, n := range root.Walk() {
			unfinished[n.PR], unfinished[c.Graph[n.PR.Parent]] = true, true
		}
	}
	for _, p := range c.Graph.All() {
		if unfinished[p] {
			continue
		}
		err := c.reportEnded(ctx, p, applied)
		failures = append(failures, err)
		p.Recheck = err != nil || p.IsOpen() && p.Verdict == graph.BaseGone && time.Since(p.Since) < retargetLag
	}
	c.Graph.Forget(time.Now().Add(-retention))
	err := c.Save(ctx)
	if err == nil {
		err = c.releaseHeads(ctx)
	}
	return errors.Join(append(failures, err)...)
}

func recordVerdict(step *graph.Step) {
	p, now := step.PR, time.Now().UTC()
	if p.Verdict != step.Verdict {
		p.Verdict, p.Since = step.Verdict, now
	}
	p.Conflicts = remembered(step.Conflicts)
	shown := p.Doubts
	p.Doubts = map[string]time.Time{}
	for _, doubt := range step.Doubts {
		p.Doubts[doubt.ID] = cmp.Or(shown[doubt.ID], now)
	}
	if p.Answer != nil && p.Answer.Head != "" {
		p.Answer = nil
	}
	switch {
	case step.Verdict == graph.Waiting: // it is due again as long as its parent is
	case step.Verdict.Stops():
		p.Due = step.Due
	default:
		p.Due, p.Answer = graph.NotDue, nil
	}
}

func remembered(conflicts []string) []string { return conflicts[:min(len(conflicts), 10)] }
