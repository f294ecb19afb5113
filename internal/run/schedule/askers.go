package schedule

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// Askers lists the people who asked for one of the bot's pull requests. The first release noted them only beside its runs.
func (s *Runs) Askers(ctx context.Context, p *graph.PR) ([]forge.User, error) {
	self, err := s.Forge.Comments.Self(ctx)
	if err != nil || p.Askers != nil || p.Author.ID != self.ID {
		return p.Askers, err
	}
	for _, original := range s.Chains.Graph {
		if slices.Contains(original.Parts, p.Number) && original != p {
			askers, err := s.Askers(ctx, original)
			return append([]forge.User{original.Author}, askers...), err
		}
	}
	runs, err := s.Lease.RunsSince(ctx, p.CreatedAt.Add(-clockSkew))
	i := slices.IndexFunc(runs, func(r *run.Run) bool { return r.Layer != nil && r.Pull.Number == p.Number })
	if i < 0 {
		return nil, err
	}
	return scope{s.Lease, s.Repo, s.Chains}.askersOf(ctx, runs[i])
}

// askersOf includes the askers of the runs that r goes on from too, since an issue can be handed over by one person after another.
func (s scope) askersOf(ctx context.Context, r *run.Run) (askers []forge.User, err error) {
	runs, err := s.lease.RunsOf(ctx, r.Conversation())
	if err != nil {
		return nil, err
	}
	id := r.ID
	for _, earlier := range slices.Backward(runs) {
		if earlier.ID != id {
			continue
		}
		by := earlier.Request.By
		if by.ID == 0 && earlier.Retries == "" {
			by, err = s.lease.AskerOf(ctx, id)
			if err != nil {
				return nil, err
			}
		}
		if by.ID != 0 && !slices.Contains(askers, by) {
			askers = append(askers, by)
		}
		id = earlier.Retries
	}
	return askers, nil
}
