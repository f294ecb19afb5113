package kinds

import (
	"context"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
)

// reword writes work anew with other messages, and the same files.
func reword(ctx context.Context, repo *git.Repo, by git.Committer, work run.Work, message func(git.Commit) string) (run.Work, error) {
	commits, err := repo.Log(ctx, []string{work.Head}, work.Base)
	if err != nil {
		return work, err
	}
	head := work.Base
	for _, c := range commits {
		c.Parents, c.Message = []string{head}, message(c)
		c, err = repo.WriteCommit(ctx, c, by)
		if err != nil {
			return work, err
		}
		head = c.ID
	}
	work.Head = head
	return work, nil
}
