package land

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// WatchOrder is a watch's order to merge the pull request at the bottom of a chain.
type WatchOrder struct {
	ID    string
	Order forge.Comment
	Pull  int
	// Checks names the outside checks that its earlier heads have had.
	Checks []string
	// Related are the pull requests on which a cancel would end the watch.
	Related []int
}

// BeginWatched begins a landing of one step, which has no comment and puts no restack off. Its head may be newer than
// its order, since MayMerge stands for that rule. If it cannot begin, it has a Stop and is not stored.
func (s *Landings) BeginWatched(ctx context.Context, m WatchOrder) (*Landing, error) {
	c := s.Chains
	l := Begin(m.ID, m.Order, c.Graph.Find(m.Pull), time.Now().UTC())
	l.Watched, l.Related, l.Method = true, m.Related, forge.Method(c.Snapshot.Config.Land.Method)
	step, p := l.Next(), c.Graph[m.Pull]
	step.expectChecks(p.HeadSince)
	for _, parent := range c.Graph.MergedParents(p) {
		step.expectChecks(parent.MergedAt)
	}
	if err := s.validate(ctx, l); l.Stop != nil || err != nil {
		return l, err
	}
	step.Checks = slicesx.Union(step.Checks, m.Checks)
	return l, s.Ledger.SaveLanding(ctx, l)
}

// Withdraw stops a watch's landing. Its next step takes it out of a merge queue.
func (s *Landings) Withdraw(ctx context.Context, l *Landing) error {
	l.Stop = l.Next().stop(Withdrawn, "")
	return s.Ledger.SaveLanding(ctx, l)
}

// HeadsAsOrdered returns the heads, from the bottom of a chain up to top, that an order to land was given for. It refuses if one is newer.
func (s *Landings) HeadsAsOrdered(ctx context.Context, order forge.Comment, top *graph.Node) (map[int]string, error) {
	l, heads := Begin("", order, top, time.Now().UTC()), map[int]string{}
	var err error
	l.Stop, err = s.checkAges(ctx, l)
	if err == nil && l.Stop != nil {
		err = refusal.New(orderRefused(l))
	}
	for _, step := range l.Steps {
		heads[step.Number] = l.orderedHead(s.Chains.Graph[step.Number])
	}
	return heads, err
}
