package repository

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// causedBy gives a refusal a rejected push as its cause.
func causedBy(push *git.RefusedError, wording error) error {
	refused, _ := refusal.From(wording)
	return &refusal.Error{Cause: push, Comment: refused.Comment, Terminal: refused.Terminal}
}

// asRefused makes the bot's own refusal of a push look like the forge's.
func asRefused(branch string, err error) error {
	if refused, ok := refusal.From(err); ok {
		return causedBy(&git.RefusedError{Branches: []string{branch}, Output: refused.Comment}, err)
	}
	return err
}

// errTimeout is no refusal, so the push is tried again.
var errTimeout = errors.New("the forge ran out of time while it checked the push for workflow files, which usually passes by itself")

// Push makes all updates or none. It never touches the default branch, nor does what a rule keeps writers from doing.
func (r *Repository) Push(ctx context.Context, purpose forge.Purpose, updates ...git.Update) error {
	for _, u := range updates {
		if err := r.checkUpdate(ctx, purpose, u); err != nil {
			return asRefused(u.Branch, err)
		}
	}
	if purpose == forge.ForAgentWork && len(updates) == 1 && updates[0].From == "" {
		return r.create(ctx, updates[0].Branch, updates[0].To)
	}
	return r.explain(r.send(ctx, purpose, updates...))
}

// PushProgress adds the bot's own commits to a branch. They hold no code, so the branch may be one with secrets.
func (r *Repository) PushProgress(ctx context.Context, u git.Update) error {
	err := r.checkUpdate(ctx, forge.ForRestack, u)
	if err == nil {
		err = r.checkUnpushed(ctx, u)
	}
	if err != nil {
		return asRefused(u.Branch, err)
	}
	return r.explain(r.send(ctx, forge.ForAgentWork, u))
}

func (r *Repository) send(ctx context.Context, purpose forge.Purpose, updates ...git.Update) error {
	remote, err := r.remote(ctx, purpose)
	if err != nil {
		return err
	}
	snapshot := r.snapshot
	err = r.retryDenied(ctx, func() error {
		if err := r.MayWrite(ctx); err != nil {
			return err
		}
		r.snapshot = nil // after a failure, nothing is known of the branches
		return r.Mirror.Push(ctx, remote, updates...)
	})
	if err != nil {
		return err
	}
	r.snapshot = snapshot
	moved := map[string]string{}
	for _, u := range updates {
		moved[branchRefs+u.Branch] = u.To
		if snapshot != nil {
			snapshot.Heads[u.Branch] = u.To
		}
	}
	return r.Mirror.SetRefs(ctx, moved)
}

// refusedBy returns the forge's refusal in err and its rule, or nil and RuleUnknown.
func (r *Repository) refusedBy(err error) (*git.RefusedError, forge.Rule) {
	refused, ok := errors.AsType[*git.RefusedError](err)
	if !ok || refused.Stale {
		return nil, forge.RuleUnknown
	}
	return refused, r.Forge.RefusedBy(refused.Output)
}

func (r *Repository) explain(err error) error {
	switch refused, rule := r.refusedBy(err); rule {
	case forge.RuleUnknown:
		return err
	case forge.RuleTimeout:
		return errTimeout
	default:
		return causedBy(refused, refusal.New(render.RefusedByRule(rule, refused.Output)))
	}
}

// unpushed lists the commits of tip that no branch has, parents first.
func (r *Repository) unpushed(ctx context.Context, tip string) ([]git.Commit, error) {
	heads, err := r.Mirror.Refs(ctx, branchRefs)
	if err != nil {
		return nil, err
	}
	return r.Mirror.Log(ctx, []string{tip}, slices.Collect(maps.Values(heads))...)
}
