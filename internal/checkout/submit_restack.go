package checkout

import (
	"context"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
)

// byMerge reports whether a branch that is pushed may not be rewritten.
func (s *submission) byMerge(n *node) bool {
	return n.remote != "" && (s.Config.Chain.Strategy == config.Merge || s.rules.Of != nil && s.rules.Of(n.upstream).NoForcePush)
}

// restack returns the head that has n's own commits on another commit.
func (s *submission) restack(ctx context.Context, replayer *git.Replayer, n *node, onto string) (string, error) {
	var settled []string
	for _, commit := range n.own {
		for _, parent := range commit.Parents {
			if !hasCommit(n.own, parent) {
				settled = append(settled, parent)
			}
		}
	}
	var done git.Replayed
	var err error
	switch {
	case s.byMerge(n):
		message := render.Commits{Commits: s.Config.Commits, Author: replayer.By}.Signed(render.MergeMessage(s.entries[n].Base, n.upstream))
		done, err = replayer.MergeIn(ctx, git.Sides{Onto: onto, Head: n.head}, onto, settled, message)
	case hasMerge(n.own):
		done, err = replayer.Transplant(ctx, onto, settled, n.own)
	default:
		done, err = replayer.Replay(ctx, onto, git.Picks(n.own))
	}
	if err != nil || s.DryRun || done.Head == onto {
		return done.Head, err
	}
	return s.Git.SignAsUser(ctx, done.Copies)
}
