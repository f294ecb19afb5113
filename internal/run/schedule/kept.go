package schedule

import (
	"context"
	"errors"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
)

// keepWork pushes the work of a run that stopped, and deletes the branch that
// it went on from. If the forge refuses, the work stays in the mirror.
func (s *Runs) keepWork(ctx context.Context, r *run.Run) error {
	if r.Kept == nil && r.Supersedes == nil {
		return nil
	}
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	if r.Kept != nil && r.Kept.Branch == "" {
		// A retry that began while the push was delayed has taken the work over.
		if runs, err := s.Lease.RunsOf(ctx, r.Conversation()); err != nil || slices.ContainsFunc(runs, func(other *run.Run) bool { return other.Retries == r.ID }) {
			return err
		}
		if snapshot.Heads[r.WIPBranch()] != r.Kept.Head {
			if pushed, err := s.pushUnlessRefused(ctx, git.Update{Branch: r.WIPBranch(), To: r.Kept.Head}); !pushed {
				return err
			}
		}
		r.Kept.Branch = r.WIPBranch()
	}
	if old := r.Superseded(); old != nil && snapshot.Heads[old.Branch] == old.Head {
		_, err = s.pushUnlessRefused(ctx, git.Update{Branch: old.Branch, From: old.Head})
	}
	return err
}

func (s *Runs) pushUnlessRefused(ctx context.Context, update git.Update) (bool, error) {
	err := s.Repo.Push(ctx, forge.ForAgentWork, update)
	if _, refused := errors.AsType[*git.RefusedError](err); refused {
		zerolog.Ctx(ctx).Warn().Err(err).Str("branch", update.Branch).Msg("A branch of kept work was refused")
		return false, nil
	}
	return err == nil, err
}

// ExpireWork deletes the branches of kept work that nobody has come back for.
func (s *Runs) ExpireWork(ctx context.Context) error {
	old, err := s.Lease.RunsWithOldWork(ctx)
	for _, r := range old {
		if err := s.expire(ctx, r); err != nil {
			return err
		}
	}
	return err
}

func (s *Runs) expire(ctx context.Context, r *run.Run) error {
	runs, err := s.Lease.RunsOf(ctx, r.Conversation())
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
		err = s.deleteKept(ctx, *r.Kept)
	}
	if isFutile(err) || errors.Is(err, git.ErrDenied) { // as in a repository that is archived or deleted
		zerolog.Ctx(ctx).Warn().Err(err).Str("branch", r.Kept.Branch).Msg("Old kept work cannot be deleted, and its branch stays")
	} else if err != nil {
		return err
	}
	return s.Lease.WorkExpired(ctx, r)
}

// deleteKept leaves a branch that a person has taken over, by a push or a pull request.
func (s *Runs) deleteKept(ctx context.Context, kept run.Work) error {
	snapshot, err := s.Repo.Snapshot(ctx)
	if err != nil || snapshot.Heads[kept.Branch] != kept.Head {
		return err
	}
	// The graph may lag, as when the server has just started.
	pulls, err := s.Forge.Pulls.OpenPulls(ctx)
	for _, p := range s.Chains.Graph {
		if p.Reopen {
			pulls = append(pulls, p.Pull)
		}
	}
	if err != nil || slices.ContainsFunc(pulls, func(p forge.Pull) bool { return p.Branch == kept.Branch || p.Base == kept.Branch }) {
		return err
	}
	_, err = s.pushUnlessRefused(ctx, git.Update{Branch: kept.Branch, From: kept.Head})
	return err
}
