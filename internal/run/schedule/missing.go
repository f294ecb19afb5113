package schedule

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/store"
)

// pullLookup reads pull requests, and tells one that was deleted from a mistake of the forge.
type pullLookup struct {
	PullReader
	lease *store.Lease
}

// missingError tells the forge's word that a pull request or an issue does not exist from any other 404.
type missingError struct {
	error
	conversation forge.Conversation
}

func (e missingError) Unwrap() error { return e.error }

// asMissing takes the outcome of a request about a conversation. A 404 says nothing
// of that while the forge hides the whole repository, or still lists it as open.
func (l pullLookup) asMissing(ctx context.Context, conversation forge.Conversation, outcome error) error {
	if !errors.Is(outcome, forge.ErrNotFound) {
		return outcome
	}
	open, err := l.OpenPulls(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(open, func(p forge.Pull) bool { return p.Conversation() == conversation }) {
		return outcome
	}
	return missingError{outcome, conversation}
}

func (l pullLookup) read(ctx context.Context, number int) (forge.Pull, error) {
	pull, err := l.Pull(ctx, number)
	return pull, l.asMissing(ctx, forge.Conversation{Pull: number}, err)
}

// deleted takes the outcome of all that a run has asked the forge in one step. It believes that something is gone
// only when the run hears so a second time, since forges say so by mistake too. Until then it hands the outcome back.
func (l pullLookup) deleted(ctx context.Context, r *run.Run, outcome error) (bool, error) {
	_, missing := errors.AsType[missingError](outcome)
	switch {
	case missing && r.PullMissing:
		return true, nil
	case missing, outcome == nil && r.PullMissing:
		r.PullMissing = missing
		return false, errors.Join(outcome, l.lease.SaveRun(ctx, r))
	}
	return false, outcome
}

// refuseIfDeleted is deleted for a step that cannot do without what it asked for.
func (l pullLookup) refuseIfDeleted(ctx context.Context, r *run.Run, outcome error) error {
	deleted, err := l.deleted(ctx, r, outcome)
	if missing, _ := errors.AsType[missingError](outcome); deleted {
		return refusal.New(render.Deleted(missing.conversation))
	}
	return err
}
