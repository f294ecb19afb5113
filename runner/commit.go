package runner

import (
	"context"
	"errors"
	"strings"

	"github.com/agentharness/agent-harness/internal/agentprofile"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/job"
)

// A draft is a commit that is yet to be made, or amended.
type draft struct{ parent, message string }

// commit makes the draft of the agent's changes, and reports whether there were any.
func (e *execution) commit(ctx context.Context) (bool, error) {
	e.watcher.settle(0) // on a disk that the job has filled, this makes room for git
	// Git that is killed halfway leaves its lock, and the work could then not be saved at all.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), savingTime)
	defer cancel()
	litter := agentprofile.For(e.job.Agent).Litter
	changes, err := e.tree.Changes(ctx, func(change git.FileChange) bool {
		return e.leftovers.holds(change) || !change.Tracked && job.Matches(litter, change.Path)
	})
	if err != nil {
		return false, err
	}
	var work, reserved []git.FileChange
	for _, change := range changes {
		if !e.mayChange(change.Path) {
			reserved = append(reserved, change)
		} else {
			work = append(work, change)
			e.leftovers.forget(change.Path)
		}
	}
	work, bulk, err := e.withoutBulk(work)
	if err != nil {
		return false, err
	}
	if err := e.tree.Discard(ctx, append(reserved, bulk...)); err != nil {
		return false, err
	}
	incomplete := e.tree.Stage(ctx, work)
	if _, ok := errors.AsType[*git.UnstageableError](incomplete); incomplete != nil && !ok {
		return false, incomplete
	}
	leaky, err := e.leaveOutSecrets(ctx, work)
	if err != nil {
		return false, err
	}
	made, err := e.tree.Commit(ctx, e.draft.parent, e.draft.message)
	if err != nil {
		return false, err
	}
	e.draft, e.unnoted = nil, true
	if v := &e.result.Verify; made && v.Passed {
		*v = job.Verification{Attempts: v.Attempts} // that was another commit
	}
	if leaky != nil {
		return made, stop(job.SecretInWork, "%s", strings.Join(leaky, "\n"))
	}
	return made, incomplete
}

// tidy undoes what the checks or a reviewer did to the worktree.
func (e *execution) tidy(ctx context.Context) error {
	changes, err := e.tree.Changes(ctx, func(change git.FileChange) bool {
		e.leftovers.refresh(change)
		return e.leftovers.holds(change)
	})
	if err != nil {
		return err
	}
	if err := e.tree.Discard(ctx, changes); err != nil {
		return err
	}
	_, err = e.newStrays(ctx)
	return err
}

// newStrays lists the files that no commit has, and that have appeared since it was last called.
func (e *execution) newStrays(ctx context.Context) (fresh []string, err error) {
	all, err := e.tree.Strays(ctx)
	for _, name := range all {
		if !e.strays[name] {
			e.strays[name], fresh = true, append(fresh, name)
		}
	}
	return fresh, err
}

// noteOmitted follows the last of some commits. The checks see what they lack, and may pass only for that reason.
func (e *execution) noteOmitted(ctx context.Context) error {
	if !e.unnoted {
		return nil
	}
	e.unnoted = false
	fresh, err := e.newStrays(ctx)
	for _, name := range fresh {
		if len(e.result.Omitted) < job.MaxOmitted && !job.Matches(agentprofile.For(e.job.Agent).Litter, name) {
			e.result.Omitted = append(e.result.Omitted, e.clean(name, maxActivity))
		}
	}
	return err
}
