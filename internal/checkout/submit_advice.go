package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// requireNoDoubts refuses a restack that may drop what the user has made: a commit in doubt, or a new version of one from below.
func (s *submission) requireNoDoubts(ctx context.Context, n *node) error {
	changed := append(n.rewordings(), n.doubts...)
	if len(changed) == 0 {
		return nil
	}
	moves, err := s.catchUpCommands(ctx, n)
	if err != nil {
		return err
	}
	sure := n.own
	if len(n.doubts) > 0 {
		sure = n.own[1+indexOf(n.own, n.doubts[len(n.doubts)-1].ID):]
	}
	switch {
	case moves != nil:
		return refusal.Errorf("%s has rewritten commits of the branches below it, as a rebase without --update-refs does:\n%sNothing was changed. "+
			"To give those branches the new versions:\n  %s\n  %s\nTo throw the new versions away:\n%s",
			n.name, commitList(changed), strings.Join(moves, "\n  "), s.command("submit"), s.remedy(ctx, n, sure))
	case len(n.doubts) > 0:
		return refusal.Errorf("%s has commits that came from %s, which does not have them now:\n%sNothing was changed. If they were removed or replaced on purpose, drop them:\n%s\nIf they belong in %[1]s, keep them:\n%[5]s",
			n.name, n.parent.name, commitList(n.doubts), s.remedy(ctx, n, sure), s.remedy(ctx, n, n.own))
	}
	return nil
}

// rewordings lists the commits that n has from its parent, under a message that the parent does not have.
func (n *node) rewordings() []git.Commit {
	if n.parent == nil {
		return nil
	}
	known := slices.Concat(n.own, n.parent.history)
	return slices.DeleteFunc(slices.Clone(n.history), func(commit git.Commit) bool {
		return slices.ContainsFunc(known, func(c git.Commit) bool { return c.Message == commit.Message })
	})
}

func commitList(commits []git.Commit) string {
	return strings.Join(slicesx.Map(commits, func(c git.Commit) string { return "  " + commitName(c) + "\n" }), "")
}

// catchUpCommands gives the commands that move the branches below n to its versions of their heads.
// It has none unless n once held all that they have, so that they lose nothing by it.
func (s *submission) catchUpCommands(ctx context.Context, n *node) (moves []string, err error) {
	former, err := s.Git.FormerHeads(ctx, "refs/heads/"+n.name)
	if err != nil {
		return nil, err
	}
	trees, err := s.Git.Worktrees(ctx)
	if err != nil {
		return nil, err
	}
	for _, below := range n.parent.lineage() {
		if len(below.own) == 0 || n.commits[below.head] {
			continue
		}
		top := below.history[len(below.history)-1]
		isVersion := func(c git.Commit) bool { return c.Tree == top.Tree || restack.Describe(c).Alike(restack.Describe(top)) }
		version := slices.IndexFunc(n.history, isVersion)
		if below.kind != localBranch || version < 0 || slices.ContainsFunc(n.history[version+1:], isVersion) {
			return nil, nil
		}
		if unseen, err := s.Git.CommitIDs(ctx, []string{below.head}, former...); len(unseen) > 0 || err != nil {
			return nil, err
		}
		move := shellWords("git", "branch", "--force", below.name)
		if i := slices.IndexFunc(trees, func(t git.LinkedWorktree) bool { return t.Branch == below.name }); i >= 0 {
			move = shellWords("git", "-C", trees[i].Path, "reset", "--keep")
		}
		moves = append(moves, fmt.Sprintf("%s %.12s", move, n.history[version].ID))
	}
	return moves, nil
}

// remedy gives the commands that do by hand the restacks below n, and then that of n with some of its commits.
func (s *submission) remedy(ctx context.Context, n *node, keep []git.Commit) string {
	trees, _ := s.Git.Worktrees(ctx) // at worst, git itself says where a branch is checked out
	var lines []string
	at := s.current
	for _, step := range n.lineage() {
		own := step.own
		if step == n {
			own = keep
		} else if !step.moves() {
			continue
		}
		program := "git"
		if i := slices.IndexFunc(trees, func(t git.LinkedWorktree) bool { return t.Branch == step.name }); i >= 0 && step.name != s.current {
			program = shellWords("git", "-C", trees[i].Path)
		} else {
			at = step.name
		}
		lines = append(lines, s.byHand(program, step, own)...)
	}
	then := s.command("submit")
	if at != s.current {
		then = shellWords("git", "switch", s.current) + "\n  " + then
	}
	return "  " + strings.Join(lines, "\n  ") + "\nWhere git stops, mend the files and go on as it says. Then:\n  " + then
}

func (s *submission) byHand(program string, n *node, own []git.Commit) []string {
	onto := s.Git.Remote + "/" + s.entries[n].Base
	if base := n.base(); base != nil {
		onto = base.name
	}
	if s.byMerge(n) {
		return []string{program + " switch " + shellWords(n.name), program + " merge " + shellWords(onto)}
	}
	fork, options := n.head, ""
	if len(own) > 0 {
		fork = own[0].FirstParent()
	}
	if hasMerge(own) {
		options = " --rebase-merges"
	}
	return []string{fmt.Sprintf("%s rebase%s --onto %s %.12s %s", program, options, shellWords(onto), fork, shellWords(n.name))}
}
