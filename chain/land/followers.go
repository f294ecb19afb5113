package land

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	// maxFollowers is how long a line of workflows GitHub lets follow one another.
	maxFollowers = 3
	// endLag is how long after its followers have begun a run may still be updated.
	endLag = 10 * time.Second
)

// Followers are the workflows of the default branch, some of which start when another has ended.
type Followers struct {
	Workflows []workflow.Workflow
	Default   string
	// Began lists the runs that did so between two times.
	Began func(from, to time.Time) ([]forge.WorkflowRun, error)
}

// AddFollowers adds the runs that have followed the head's own to its checks, or else to its gaps.
// Only their time tells them from those of other commits.
func (l *Landing) AddFollowers(f *Facts, followers Followers) error {
	runs, branch := f.Workflows.Runs, l.Next().Branch
	for range maxFollowers {
		var next []forge.WorkflowRun
		for _, run := range runs {
			found, err := l.follow(f, followers, run, branch)
			if err != nil {
				return err
			}
			next = append(next, found...)
		}
		runs, branch = next, followers.Default
	}
	return nil
}

func (l *Landing) follow(f *Facts, followers Followers, ended forge.WorkflowRun, branch string) (found []forge.WorkflowRun, err error) {
	titles := workflow.Titles(ended, slices.Concat(f.OnHead, f.OnTrunk, followers.Workflows))
	due := slicesx.Filter(followers.Workflows, func(w workflow.Workflow) bool {
		return w.Follows(titles, branch) && !l.Next().Disabled[w.Path]
	})
	if len(due) == 0 || ended.EndedAt.IsZero() {
		return nil, nil
	}
	began, err := followers.Began(ended.EndedAt.Add(-endLag), ended.EndedAt.Add(Grace))
	for _, w := range due {
		runs := w.Runs(began)
		in := func(state forge.StatusState) int {
			return slices.IndexFunc(runs, func(run forge.WorkflowRun) bool { return run.State == state })
		}
		check := forge.CheckResult{Name: w.Title(), State: forge.Pending, Source: forge.FromRun}
		switch {
		case in(forge.Pending) >= 0, len(runs) == 0 && f.Now.Sub(ended.EndedAt) < Grace:
		case len(runs) == 0, in(forge.Failure) >= 0 && in(forge.Success) >= 0:
			f.Unfollowed = append(f.Unfollowed, Gap{NotFollowed, w.Path})
			continue
		default:
			first := runs[len(runs)-1]
			check.State, check.URL, found = first.State, first.URL, append(found, first)
		}
		f.Checks = append(f.Checks, check)
	}
	return found, err
}
