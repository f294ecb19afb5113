package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/profile"
)

// A draft is a commit that is yet to be made, or amended.
type draft struct {
	parent, message string
	// only, unless it is nil, lists the only files that go into it.
	only []string
}

// commit makes the draft of the agent's changes, and reports whether there were any.
// If some cannot be committed, it commits the rest as unfinished, and fails.
func (e *execution) commit(ctx context.Context) (bool, error) {
	e.space.watcher.checkNow(0) // on a disk that the job has filled, this makes room for git
	// Git that is killed halfway leaves its lock, and the work could then not be saved at all.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lfsTime+savingTime)
	defer cancel()
	refusal, err := e.stage(ctx)
	if err != nil {
		return false, err
	}
	if refusal != nil {
		e.draft.message = job.MarkUnfinished(e.draft.message)
	}
	made, err := e.tree.Commit(ctx, e.draft.parent, e.draft.message)
	if err != nil {
		return false, err
	}
	e.draft = nil
	e.releaseOutput()
	if v := &e.result.Verify; made && v.Passed {
		*v = job.Verification{Attempts: v.Attempts} // that was another commit
	}
	return made, cmp.Or(refusal, e.bindDeclaration(ctx))
}

// stage readies what can be committed. refusal says why the rest cannot.
func (e *execution) stage(ctx context.Context) (refusal, err error) {
	inSubmodules, err := e.tree.StageSubmodules(ctx, e.agentsGit(ctx))
	if err != nil {
		return nil, err
	}
	work, reserved, err := e.changedFiles(ctx)
	if err != nil {
		return nil, err
	}
	work, inLFS, err := e.withLFS(ctx, work)
	if err != nil {
		return nil, err
	}
	work, uncommittable, refusal, err := e.splitUncommittable(ctx, work, inLFS)
	if err != nil {
		return nil, err
	}
	work, oversized, err := e.withoutOversized(work, uncommittable)
	if err != nil {
		return nil, err
	}
	if err := e.tree.Discard(ctx, slices.Concat(reserved, uncommittable, oversized)); err != nil {
		return nil, err
	}
	work, notStored, err := e.storeLFS(ctx, work, inLFS)
	if err != nil {
		return nil, err
	}
	incomplete := e.tree.Stage(ctx, work)
	if _, ok := errors.AsType[*git.UnstageableError](incomplete); incomplete != nil && !ok {
		return nil, incomplete
	}
	leaky, err := e.leaveOutSecrets(ctx, work)
	if leaky != nil {
		refusal = cmp.Or(refusal, stop(job.SecretInWork, "%s", strings.Join(leaky, "\n")))
	}
	if inSubmodules != nil {
		refusal = cmp.Or(refusal, stop(job.InSubmodule, "%s", strings.Join(inSubmodules, "\n")))
	}
	return cmp.Or(refusal, notStored, incomplete), err
}

// changedFiles parts the agent's changes from those that it may not make.
func (e *execution) changedFiles(ctx context.Context) (work, reserved []git.FileChange, err error) {
	litter, only := profile.For(e.job.Agent).Litter, e.draft.only
	isNoWork := func(change git.FileChange) bool {
		if only != nil {
			return !slices.Contains(only, change.Path)
		}
		return e.leftovers.contains(change) || !change.Tracked && job.Matches(litter, change.Path)
	}
	changes, err := e.tree.Changes(ctx, isNoWork)
	if err != nil {
		return nil, nil, err
	}
	moved, err := e.tree.MovedIntoIgnored(ctx, changes, isNoWork)
	for _, change := range append(changes, moved...) {
		if !e.mayChange(change.Path) {
			reserved = append(reserved, change)
		} else {
			work = append(work, change)
			e.leftovers.forget(change.Path)
		}
	}
	return work, reserved, err
}

// discardReviewerEdits undoes what a reviewer did to the worktree.
func (e *execution) discardReviewerEdits(ctx context.Context) error {
	changes, err := e.tree.Changes(ctx, func(change git.FileChange) bool {
		e.leftovers.refresh(change)
		return e.leftovers.contains(change)
	})
	if err != nil {
		return err
	}
	return e.tree.Discard(ctx, changes)
}
