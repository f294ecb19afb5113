package repository

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

// patiently repeats talk while git is turned away with credentials that may be too new to work.
func (r *Repository) patiently(ctx context.Context, talk func() error) error {
	return pause.Retry(ctx, r.newUntil, func(err error) bool { return errors.Is(err, git.ErrDenied) }, talk)
}

func (r *Repository) fetch(ctx context.Context, remote git.Remote, refspec string) error {
	return r.patiently(ctx, func() error { return r.Mirror.Fetch(ctx, remote, refspec) })
}
