package store_test

import (
	"context"

	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/internal/store"
)

// The store is tested with the real queue, which imports it, so that only this package can hand it over.
func init() {
	store.AttachQueue = func(ctx context.Context, s *store.Store) (store.ServeFunc, error) {
		q, err := queue.Attach(ctx, s)
		return func(ctx context.Context, pass func(context.Context, *store.Lease) error) error {
			return q.Serve(ctx, queue.Work{Pass: pass, Sweep: store.SweepOnce})
		}, err
	}
}
