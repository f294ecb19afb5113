package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// finish rewrites accepted work so that no commit is marked as unfinished. One that the next
// commit completes goes into that. The files at the end stay as they are.
func (p *Publisher) finish(ctx context.Context, work run.Work) (run.Work, error) {
	commits, err := p.Git.Log(ctx, []string{work.Head}, work.Base)
	first := slices.IndexFunc(commits, func(c git.Commit) bool {
		_, marked := job.UnmarkUnfinished(c.Message)
		return marked
	})
	if first < 0 || err != nil {
		return work, err
	}
	tip, err := p.Git.ReadCommit(ctx, commits[first].FirstParent())
	if err != nil {
		return work, err
	}
	for i, c := range commits[first:] {
		message, marked := job.UnmarkUnfinished(c.Message)
		rest := commits[first+i+1:]
		if c.Tree == tip.Tree || marked && len(rest) > 0 && finishedSubject(rest[0]) == finishedSubject(c) {
			continue
		}
		c.Message, c.Parents = message, []string{tip.ID}
		tip, err = p.Git.WriteCommit(ctx, c, p.By)
		if err != nil {
			return work, err
		}
	}
	work.Head = tip.ID
	return work, nil
}

func finishedSubject(c git.Commit) string {
	message, _ := job.UnmarkUnfinished(c.Message)
	subject, _, _ := strings.Cut(message, "\n")
	return subject
}
