package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/spec"
)

// The journal travels with the repository, so a line may be anyone's. These
// steps touch only the spec's own branches and pull requests, and this clone's worktrees.

func (r recovery) owns(branch string) bool {
	return r.folder.Owns(r.Config.Branches, branch)
}

func (r recovery) branchCreate(ctx context.Context, op spec.BranchCreate) (outcome, error) {
	heads, err := r.heads(ctx)
	if err != nil {
		return outcome{}, err
	}
	start, err := r.startingPoint(ctx, heads, op.From)
	if err != nil && !refusal.Is(err) {
		return outcome{}, err
	}
	switch head := heads.local[op.Branch]; {
	case head != "" && r.rollBack && r.owns(op.Branch) && start != "":
		if untouched, err := r.Git.Holds(ctx, start, head); err != nil {
			return outcome{}, err
		} else if untouched && r.Git.DeleteBranch(ctx, op.Branch) == nil {
			return rolledBack("deleted %s, which had no commits of its own", op.Branch), nil
		}
		return completed("kept %s, which has commits of its own or is checked out", op.Branch), nil
	case heads.has(op.Branch):
		return completed("%s exists", op.Branch), nil
	case r.rollBack || start == "" || !r.owns(op.Branch):
		return rolledBack("%s was never made", op.Branch), nil
	}
	if err := r.Git.CreateBranch(ctx, op.Branch, start); err != nil {
		return rolledBack("%s cannot be made: %v", op.Branch, err), ctx.Err()
	}
	return completed("made %s", op.Branch), nil
}

// worktreeAt also says whether the path is one where this clone keeps worktrees.
func (r recovery) worktreeAt(ctx context.Context, path string) (tree Worktree, halfMade, ours bool, err error) {
	trees, err := r.Git.Worktrees(ctx)
	if err != nil {
		return tree, false, false, err
	}
	tree = Worktree{Path: resolved(path), Spec: r.folder.Path}
	ours = isWithin(r.worktreeBase(trees), tree.Path) && tree.Path != r.Root
	i := slices.IndexFunc(trees[1:], func(t git.LinkedWorktree) bool { return t.Path == tree.Path })
	if i < 0 {
		return tree, false, ours, nil
	}
	heads, err := r.heads(ctx)
	if err == nil {
		err = r.inspect(ctx, heads, trees[i+1], &tree)
	}
	return tree, trees[i+1].Initializing || tree.Missing, ours, err
}

func (r recovery) worktreeCreate(ctx context.Context, op spec.WorktreeCreate) (outcome, error) {
	tree, halfMade, ours, err := r.worktreeAt(ctx, op.Path)
	if err != nil {
		return outcome{}, err
	}
	if ours && (halfMade || (tree.known && r.rollBack && tree.unsaved() == "")) {
		if err := r.Git.RemoveWorktree(ctx, tree.Path, halfMade); err != nil {
			return outcome{}, err
		}
		tree.known = false
	}
	heads, err := r.heads(ctx)
	if err != nil {
		return outcome{}, err
	}
	made := NewWorktree{Path: tree.Path, Branch: op.Branch}
	leftovers, _ := os.ReadDir(tree.Path)
	switch {
	case tree.known && !halfMade && tree.Branch == op.Branch:
		err = r.ensureEnvFile(ctx, r.folder, &made)
	case !ours:
		return forget(rolledBack("%s is not a worktree of this clone", op.Path), op.Path), nil
	case len(leftovers) > 0:
		return rolledBack("something else is at %s, and was left there", op.Path), nil
	case r.rollBack || !heads.has(op.Branch) || !r.owns(op.Branch):
		return forget(rolledBack("there is no worktree at %s", op.Path), op.Path), nil
	default:
		err = r.addWorktree(ctx, r.folder, &made)
	}
	end := completed("the worktree at %s is ready", tree.Path)
	end.record = func(s *spec.Spec) error { return s.AddWorktree(made.record()) }
	return end, err
}

func forget(end outcome, path string) outcome {
	end.record = func(s *spec.Spec) error {
		s.RemoveWorktree(path, time.Now())
		return nil
	}
	return end
}

// worktreeDelete heeds no force in the journal: the files may have changed since.
func (r recovery) worktreeDelete(ctx context.Context, op spec.WorktreeDelete) (outcome, error) {
	tree, _, ours, err := r.worktreeAt(ctx, op.Path)
	if err != nil || !tree.known {
		return forget(completed("there is no worktree at %s", op.Path), op.Path), err
	}
	// A removal that was cut short leaves tracked files missing, and nothing else.
	if !slices.ContainsFunc(tree.changes, func(c git.Change) bool { return c.Code != " D" }) {
		tree.Uncommitted = 0
	}
	if unsaved := tree.unsaved(); unsaved != "" {
		return rolledBack("kept %s, which has %s", op.Path, unsaved), nil
	}
	if !ours || (r.rollBack && !tree.Missing) {
		return rolledBack("kept %s", op.Path), nil
	}
	return forget(completed("removed %s", op.Path), op.Path), r.Git.RemoveWorktree(ctx, tree.Path, true)
}

func (r recovery) chainInit(ctx context.Context, op spec.PRChainInit) (outcome, error) {
	heads, err := r.freshHeads(ctx)
	if missing := slices.DeleteFunc(slices.Clone(op.Branches), heads.has); len(missing) > 0 {
		return rolledBack("the chain lacks %s; any other branches were kept", strings.Join(missing, ", ")), err
	}
	return completed("all its branches exist"), err
}

type retargeter interface {
	pullReader
	Retarget(ctx context.Context, number int, base string) error
}

// client returns nil if the forge cannot be asked and the operation is to be given up anyway.
func (r recovery) client(ctx context.Context) (retargeter, error) {
	client, err := r.Forge(ctx)
	switch {
	case errors.Is(err, errNoForge) && r.rollBack:
		return nil, nil
	case errors.Is(err, errNoForge):
		return nil, fmt.Errorf("%w, or give it up with --rollback", err)
	}
	return client, err
}

func track(end outcome, pull forge.Pull) outcome {
	end.record = func(s *spec.Spec) error {
		s.TrackPulls(pull)
		return nil
	}
	return end
}

func (r recovery) pullCreate(ctx context.Context, op spec.PRCreate) (outcome, error) {
	client, err := r.client(ctx)
	if client == nil {
		return rolledBack("given up without asking the forge"), err
	}
	pulls, err := client.PullsFrom(ctx, op.Branch)
	if err != nil || len(pulls) == 0 {
		return rolledBack("no pull request was opened from %s", op.Branch), err
	}
	pull := slices.MaxFunc(pulls, func(a, b forge.Pull) int { return a.Number - b.Number })
	return track(completed("it is %s", pull.Link), pull), nil
}

func (r recovery) updateBase(ctx context.Context, op spec.PRUpdateBase) (outcome, error) {
	client, err := r.client(ctx)
	if client == nil {
		return rolledBack("given up without asking the forge"), err
	}
	pull, err := client.Pull(ctx, op.PRNumber)
	switch {
	case errors.Is(err, forge.ErrNotFound):
		return rolledBack("there is no pull request %d", op.PRNumber), nil
	case err != nil:
		return outcome{}, err
	case pull.Base == op.NewBase:
	case r.rollBack || pull.State != forge.Open || pull.Fork || !r.owns(pull.Branch):
		return rolledBack("%s is still aimed at %s", pull.Link, pull.Base), nil
	default:
		err, pull.Base = client.Retarget(ctx, pull.Number, op.NewBase), op.NewBase
	}
	return track(completed("%s is aimed at %s", pull.Link, pull.Base), pull), err
}
