package land

import (
	"context"
	"errors"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// followRebases takes in the new heads in a native stack that make the same change by the same commits. Any other is a push.
func (s *Landings) followRebases(ctx context.Context, l *Landing) error {
	for _, step := range l.Steps {
		p := s.Chains.Graph[step.Number]
		if p == nil || !p.IsOpen() {
			continue
		}
		step.Native = step.Native || p.NativeStack
		if !step.Native || p.Head == step.Head {
			continue
		}
		comparison, err := s.Chains.Compare(ctx, step.Number, step.Head)
		if err != nil && !refusal.Is(err) {
			return err
		}
		if err == nil && comparison != nil && comparison.OnlyRestacked() {
			step.FollowRebase(p.Head, time.Now().UTC())
		}
	}
	return nil
}

func (s *Landings) awaitRebase(ctx context.Context, l *Landing) error {
	decision := l.AwaitRebase(time.Now())
	l.Stop = decision.Stop
	if l.Stop != nil {
		return nil
	}
	return s.wait(ctx, l, *decision.Wait)
}

// askToMerge takes the route that the next step needs.
func (s *Landings) askToMerge(ctx context.Context, l *Landing) (queued bool, err error) {
	step := l.Next()
	host, ok := s.Forge.(forge.StackHost)
	if !ok || !s.Chains.Graph[step.Number].NativeStack {
		return s.Forge.Merge(ctx, step.Number, step.Head, l.Method)
	}
	merge, err := host.MergeStacked(ctx, step.Number, step.Head, l.Method, step.request())
	if merge.Pending != "" {
		step.Request = Request{Head: step.Head, ID: merge.Pending}
	} else if err == nil || forge.Refused(err) && !errors.Is(err, forge.ErrNotReady) {
		step.Request = Request{}
	}
	return merge.Queued, err
}
