package schedule

import (
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
)

// keptWork looks after the branches that hold the work of runs that stopped.
type keptWork struct {
	scope
	pulls PullReader
}

// push pushes the work of a run that stopped, and deletes the branch that
// it went on from. If the forge refuses, the work stays in the mirror.
func (k keptWork) push(ctx context.Context, r *run.Run) error {
	if r.Kept == nil && r.Supersedes == nil {
		return nil
	}
	snapshot, err := k.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	if r.Kept != nil && r.Kept.Branch == "" {
		// A retry that began while the push was delayed has taken the work over.
		if runs, err := k.lease.RunsOf(ctx, r.Conversation()); err != nil || slices.ContainsFunc(runs, func(other *run.Run) bool { return other.Retries == r.ID }) {
			return err
		}
		if snapshot.Heads[r.WIPBranch()] != r.Kept.Head {
			if pushed, err := pushUnlessRefused(ctx, k.repo, git.Update{Branch: r.WIPBranch(), To: r.Kept.Head}); !pushed {
				return err
			}
		}
		r.Kept.Branch = r.WIPBranch()
	}
	if old := r.Superseded(); old != nil && snapshot.Heads[old.Branch] == old.Head {
		_, err = pushUnlessRefused(ctx, k.repo, git.Update{Branch: old.Branch, From: old.Head})
	}
	return err
}

func (k keptWork) expire(ctx context.Context, r *run.Run) error {
	runs, err := k.lease.RunsOf(ctx, r.Conversation())
	if err != nil {
		return err
	}
	inherited := false
	for _, retry := range runs {
		if retry.Retries == r.ID && !retry.Reported {
			return nil
		}
		// The branch expires with the last run that names it as its own.
		inherited = inherited || retry.Retries == r.ID && retry.Kept != nil && retry.Kept.Branch == r.Kept.Branch
	}
	if !inherited {
		err = k.deleteKept(ctx, *r.Kept)
	}
	if forge.Permanent(err) || errors.Is(err, git.ErrDenied) { // as in a repository that is archived or deleted
		zerolog.Ctx(ctx).Warn().Err(err).Str("branch", r.Kept.Branch).Msg("Old kept work cannot be deleted, and its branch stays")
	} else if err != nil {
		return err
	}
	return k.lease.WorkExpired(ctx, r)
}

// deleteKept leaves a branch that a person has taken over, by a push or a pull request.
func (k keptWork) deleteKept(ctx context.Context, kept run.Work) error {
	snapshot, err := k.repo.Snapshot(ctx)
	if err != nil || snapshot.Heads[kept.Branch] != kept.Head {
		return err
	}
	// The graph may lag, as when the server has just started.
	pulls, err := k.pulls.OpenPulls(ctx)
	for _, p := range k.chains.Graph {
		if p.Reopen {
			pulls = append(pulls, p.Pull)
		}
	}
	if err != nil || slices.ContainsFunc(pulls, func(p forge.Pull) bool { return p.Branch == kept.Branch || p.Base == kept.Branch }) {
		return err
	}
	_, err = pushUnlessRefused(ctx, k.repo, git.Update{Branch: kept.Branch, From: kept.Head})
	return err
}

func pushUnlessRefused(ctx context.Context, repo *repository.Repository, update git.Update) (bool, error) {
	err := repo.Push(ctx, forge.ForAgentWork, update)
	if _, refused := errors.AsType[*git.RefusedError](err); refused {
		zerolog.Ctx(ctx).Warn().Err(err).Str("branch", update.Branch).Msg("A branch of kept work was refused")
		return false, nil
	}
	return err == nil, err
}
