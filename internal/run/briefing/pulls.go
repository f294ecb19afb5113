package briefing

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec"
)

// PullReader is what Pulls asks.
type PullReader interface {
	Pull(ctx context.Context, number int) (forge.Pull, error)
	Reviews(ctx context.Context, number int) ([]forge.PullReview, error)
}

// Pulls returns known, and each other pull request that the spec records and
// the forge still has, with the reviews of the open ones.
func Pulls(ctx context.Context, client PullReader, s *spec.Spec, known ...forge.Pull) ([]spec.ForgePull, error) {
	for _, recorded := range s.State().PullRequests {
		if recorded.Status == forge.Merged || slices.ContainsFunc(known, func(p forge.Pull) bool { return p.Number == recorded.Number }) {
			continue
		}
		if pull, err := client.Pull(ctx, recorded.Number); err == nil {
			known = append(known, pull)
		} else if !errors.Is(err, forge.ErrNotFound) {
			return nil, err
		}
	}
	pulls := make([]spec.ForgePull, len(known))
	for i, pull := range known {
		pulls[i].Pull = pull
		if pull.State != forge.Open {
			continue
		}
		reviews, err := client.Reviews(ctx, pull.Number)
		if err != nil {
			return nil, err
		}
		pulls[i].Review = forge.SumUp(reviews)
	}
	return pulls, nil
}
