package checkout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	// recentPulls is how far back all pull requests are listed. Older ones are asked for branch by branch.
	recentPulls = 30 * 24 * time.Hour
	clockSkew   = time.Hour
)

// treeForge is what a tree asks of a forge.
type treeForge interface {
	pullReader
	Info(ctx context.Context) (forge.RepoInfo, error)
	Rules(ctx context.Context, defaultBranch string, only ...string) (forge.Rules, error)
}

// notePulls keeps the first copy of each pull request, and none from a fork.
func (t *tree) notePulls(pulls []forge.Pull) {
	all := slicesx.UniqueBy(slices.Concat(t.pulls, pulls), func(pull forge.Pull) int { return pull.Number })
	t.pulls = slices.DeleteFunc(all, func(pull forge.Pull) bool { return pull.Fork })
}

// readWithForge reads the nodes with what the forge knows of the current chain. Each answer can change which branches are in that.
func (t *tree) readWithForge(ctx context.Context, client treeForge) error {
	if err := t.readNodes(ctx); err != nil {
		return err
	}
	ended, err := t.endedPulls(ctx, client)
	if err != nil {
		return err
	}
	known := len(t.pulls)
	t.notePulls(ended)
	if len(t.pulls) > known {
		if err := t.readNodes(ctx); err != nil {
			return err
		}
	}
	trunks, err := t.trunksByRule(ctx, client)
	if err != nil || len(trunks) == 0 {
		return err
	}
	t.forgeTrunks = append(t.forgeTrunks, trunks...)
	return t.readNodes(ctx)
}

// endedPulls lists at least the ended pull requests that may have had commits of the chain.
func (t *tree) endedPulls(ctx context.Context, client treeForge) ([]forge.Pull, error) {
	horizon, since := time.Now().Add(-recentPulls), time.Now()
	var old []string
	for _, n := range t.chainNodes() {
		for _, commit := range n.history {
			if commit.AuthorDate().Before(since) {
				since = commit.AuthorDate()
			}
		}
		if n.pull == nil && len(n.history) > 0 && n.history[0].AuthorDate().Before(horizon) && (len(n.published) > 0 || n.tracked == n.upstream) {
			old = append(old, n.upstream)
		}
	}
	if since.Before(horizon) {
		since = horizon
	}
	pulls, err := client.PullsUpdatedSince(ctx, since.Add(-clockSkew))
	if err != nil {
		return nil, err
	}
	for _, branch := range old {
		if slices.ContainsFunc(pulls, func(pull forge.Pull) bool { return pull.Branch == branch && !pull.Fork }) {
			continue
		}
		ended, err := client.PullsFrom(ctx, branch)
		if err != nil {
			return nil, err
		}
		pulls = append(pulls, ended...)
	}
	return pulls, nil
}

// trunksByRule reads the rules of the chain's branches and bases, and lists those that a rule makes trunks.
func (t *tree) trunksByRule(ctx context.Context, client treeForge) (trunks []string, err error) {
	var branches []string
	for _, n := range t.chainNodes() {
		branches = append(branches, n.upstream)
		if pull := cmp.Or(n.pull, n.ended); pull != nil {
			branches = append(branches, pull.Base)
		}
	}
	branches = slices.DeleteFunc(slicesx.Union(branches), func(name string) bool { return t.IsTrunk(name) || t.tips.remote[name] == "" })
	if len(branches) == 0 {
		return nil, nil
	}
	t.rules, err = client.Rules(ctx, t.defaultBranch, branches...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(branches, func(name string) bool { return !t.rules.Of(name).Trunk }), nil
}

// readOpenPulls notes the default branch and the open pull requests.
func (t *tree) readOpenPulls(ctx context.Context, client treeForge) error {
	info, err := client.Info(ctx)
	if err != nil {
		return err
	}
	t.defaultBranch, t.forgeTrunks = info.DefaultBranch, append(t.forgeTrunks, info.DefaultBranch)
	open, err := client.OpenPulls(ctx)
	t.notePulls(open)
	return err
}
