package publish

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// maxTaskPaths bounds what a run's record keeps of one task's commit.
const maxTaskPaths = 100

// audit holds each task against the commits. It notes what of its work is
// protected, and reopens and names those of which a repair has left nothing: the
// easiest way to pass a check is to take the work back.
func (p *Publisher) audit(ctx context.Context, phase *run.Phase, d Delivery, work run.Work, protected []string) (undone []string, err error) {
	commits, err := p.Git.Log(ctx, []string{work.Head}, d.Job.Start)
	if err != nil {
		return nil, err
	}
	changed, err := p.Git.PathsByCommit(ctx, idsOf(commits))
	if err != nil {
		return nil, err
	}
	own, unrepaired := attribute(d, commits)
	for i := range phase.Tasks {
		task, before := &phase.Tasks[i], []string{work.Base}
		if task.Unlisted {
			continue
		}
		if c, committed := own[task.ID]; committed {
			if task.Paths == nil { // it began with this commit
				before = append(before, c.FirstParent())
			}
			if err := p.noteCommit(ctx, task, changed[c.ID], d, protected); err != nil {
				return nil, err
			}
		}
		stands, err := p.anyDiffers(ctx, task.Paths, work.Head, before...)
		if err != nil {
			return nil, err
		} else if stands || !task.Finished() {
			continue
		}
		stood, err := p.anyDiffers(ctx, task.Paths, unrepaired, before...)
		if err != nil {
			return nil, err
		}
		// Otherwise a later task has removed it, or the branch has come to have the same change.
		task.Paths = nil
		if stood || task.Outcome == job.Changed && len(d.Job.Tasks) == 1 && d.Job.Tasks[0].ID == task.ID && d.Result.Revised == "" {
			task.Reopen()
			undone = append(undone, task.ID)
		}
	}
	return undone, nil
}

// attribute finds each task's commit, and the last commit before any repair. A job makes one for
// each task that changed something, in order, and then its repairs, which an only task takes into its own.
func attribute(d Delivery, commits []git.Commit) (own map[string]git.Commit, unrepaired string) {
	own, unrepaired = map[string]git.Commit{}, d.Job.Start
	for _, result := range d.Result.Tasks {
		if result.Outcome == job.NoChangeNeeded || len(commits) == 0 {
			continue
		}
		own[result.ID], commits = commits[0], commits[1:]
		if len(d.Job.Tasks) > 1 {
			unrepaired = own[result.ID].ID
		}
	}
	// A revision is asked for, and may replace all of a task's files.
	if slices.ContainsFunc(commits, func(c git.Commit) bool { return c.ID == d.Result.Revised }) {
		unrepaired = d.Result.Revised
	}
	return own, unrepaired
}

func (p *Publisher) noteCommit(ctx context.Context, task *run.Task, paths []string, d Delivery, protected []string) error {
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == d.Job.Notes })
	task.Paths = slicesx.Union(task.Paths, paths)
	task.Paths = task.Paths[:min(len(task.Paths), maxTaskPaths)]
	task.Withheld = map[string]string{}
	for _, path := range paths {
		if _, withheld := slices.BinarySearch(protected, path); !withheld || len(task.Withheld) == maxPatchPaths {
			continue
		}
		versions, err := p.Git.Versions(ctx, path, d.Result.Head)
		if err != nil {
			return err
		}
		task.Withheld[path] = versions[0]
	}
	return nil
}

// anyDiffers reports whether a commit has one of the paths as none of the others has it.
func (p *Publisher) anyDiffers(ctx context.Context, paths []string, commit string, others ...string) (bool, error) {
	for _, path := range paths {
		versions, err := p.Git.Versions(ctx, path, append([]string{commit}, others...)...)
		if err != nil || !slices.Contains(versions[1:], versions[0]) {
			return err == nil, err
		}
	}
	return false, nil
}
