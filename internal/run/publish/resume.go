package publish

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
)

// resume returns where a run's next job starts: its branch's head, with any
// earlier work on top. Work that is gone, or no longer fits, is done again.
func (p *Publisher) resume(ctx context.Context, r *run.Run, head string, branches map[string]string) (run.Work, error) {
	fresh := run.Work{Base: head, Head: head}
	if r.Earlier == nil {
		return fresh, p.reopenWithheld(ctx, r.Current(), head)
	}
	earlier, has, err := p.findKept(ctx, *r.Earlier, head, branches)
	if err != nil {
		return fresh, err
	}
	notice := "The kept work is gone, so its tasks were begun again."
	if has {
		carried, err := p.carryKept(ctx, r, earlier, head)
		if _, conflict := errors.AsType[*git.ConflictError](err); !conflict {
			if branches[earlier.Branch] != "" {
				r.Supersedes = &earlier
			}
			return carried, cmp.Or(err, p.reopenWithheld(ctx, r.Current(), head))
		}
		notice = "The kept work conflicts with this branch as it is now, so its tasks were begun again."
	}
	r.Earlier, r.Unsent, r.Notice = nil, nil, notice
	r.Current().Restart()
	return fresh, nil
}

// findKept follows what people have done to the branch of kept work. Deleting it gives the work up, unless they merged it first.
func (p *Publisher) findKept(ctx context.Context, kept run.Work, head string, branches map[string]string) (run.Work, bool, error) {
	kept.Head = cmp.Or(branches[kept.Branch], kept.Head)
	has, err := p.Git.HasCommit(ctx, kept.Head)
	if has && kept.Branch != "" && branches[kept.Branch] == "" {
		has, err = p.Git.Holds(ctx, head, kept.Head)
	}
	if !has {
		return kept, false, err
	}
	hasBase, err := p.Git.HasCommit(ctx, kept.Base)
	if !hasBase {
		kept.Base = head
	}
	return kept, true, err
}

func (p *Publisher) carryKept(ctx context.Context, r *run.Run, kept run.Work, head string) (run.Work, error) {
	if kept.Head == r.Earlier.Head {
		carried, _, err := p.carry(ctx, kept, head)
		return carried, err
	}
	carried, err := p.carryEdited(ctx, kept, head)
	if err != nil {
		return carried, err
	}
	phase := r.Current()
	for i, task := range phase.Tasks {
		if stands, err := p.anyDiffers(ctx, task.Paths, kept.Head, kept.Base); err != nil {
			return carried, err
		} else if !stands && task.Paths != nil { // its commit was dropped
			phase.Tasks[i].Reopen()
		}
	}
	return carried, nil
}

// carryEdited takes work that people have added to, rebased, squashed or merged
// into. The note of why it stopped can be in any commit by now, and is left behind.
func (p *Publisher) carryEdited(ctx context.Context, kept run.Work, head string) (run.Work, error) {
	commits, err := p.Git.Log(ctx, []string{kept.Head}, kept.Base, head)
	if err != nil {
		return kept, err
	}
	carried := run.Work{Base: head}
	if slices.ContainsFunc(commits, func(c git.Commit) bool { return len(c.Parents) > 1 }) {
		done, err := repository.Replayer(p.Git, p.By).Transplant(ctx, head, []string{kept.Base}, commits)
		if err != nil {
			return kept, err
		}
		carried.Head = done.Head
	} else {
		carried, _, err = p.carry(ctx, kept, head)
		if err != nil {
			return kept, err
		}
	}
	touched, err := p.touchedBy(ctx, carried)
	if err != nil {
		return kept, err
	}
	return p.without(ctx, carried, slices.DeleteFunc(touched, func(file string) bool {
		return kept.Progress == "" || !spec.IsProgressFile(file) || path.Base(file) == spec.TasksFile
	}))
}

// reopenWithheld has a task done again unless a person has applied its protected change.
func (p *Publisher) reopenWithheld(ctx context.Context, phase *run.Phase, head string) error {
	for i := range phase.Tasks {
		task, applied := &phase.Tasks[i], true
		for file, wanted := range task.Withheld {
			versions, err := p.Git.Versions(ctx, file, head)
			if err != nil {
				return err
			}
			applied = applied && versions[0] == wanted
		}
		if applied {
			task.Withheld = nil
		} else if task.Outcome == job.Changed {
			task.Reopen()
		}
	}
	return nil
}
