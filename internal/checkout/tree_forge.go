package checkout

import (
	"context"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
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

// notePulls keeps the first word on each pull request, and none from a fork.
func (t *tree) notePulls(pulls []forge.Pull) {
	known := map[int]bool{}
	t.pulls = slices.DeleteFunc(append(append([]forge.Pull{}, t.pulls...), pulls...), func(pull forge.Pull) bool {
		again := known[pull.Number]
		known[pull.Number] = true
		return again || pull.Fork
	})
}

// consult adds to a grown tree what the forge knows of the current chain: which of its
// branches are trunks by a rule, and which pull requests have ended. It must then grow again.
func (t *tree) consult(ctx context.Context, client treeForge, defaultBranch string) (err error) {
	horizon, since := time.Now().Add(-recentPulls), time.Now()
	var branches, old []string
	for _, n := range t.family() {
		branches = append(branches, n.upstream)
		if n.pull != nil {
			branches = append(branches, n.pull.Base)
		}
		for _, commit := range n.line {
			if commit.AuthorDate().Before(since) {
				since = commit.AuthorDate()
			}
		}
		if n.pull == nil && len(n.line) > 0 && n.line[0].AuthorDate().Before(horizon) && (len(n.published) > 0 || n.tracked == n.upstream) {
			old = append(old, n.upstream)
		}
	}
	if branches == nil {
		return nil
	}
	if since.Before(horizon) {
		since = horizon
	}
	recent, err := client.PullsUpdatedSince(ctx, since.Add(-clockSkew))
	if err != nil {
		return err
	}
	for _, branch := range old {
		if slices.ContainsFunc(recent, func(pull forge.Pull) bool { return pull.Branch == branch && !pull.Fork }) {
			continue
		}
		ended, err := client.PullsFrom(ctx, branch)
		if err != nil {
			return err
		}
		recent = append(recent, ended...)
	}
	t.notePulls(recent)
	slices.Sort(branches)
	branches = slices.DeleteFunc(slices.Compact(branches), func(name string) bool { return t.IsTrunk(name) || t.heads.remote[name] == "" })
	if len(branches) == 0 {
		return nil
	}
	t.rules, err = client.Rules(ctx, defaultBranch, branches...)
	if err == nil {
		t.forgeTrunks = append(t.forgeTrunks, slices.DeleteFunc(branches, func(name string) bool { return !t.rules.Of(name).Trunk })...)
	}
	return err
}

// askForge notes the default branch and the open pull requests.
func (t *tree) askForge(ctx context.Context, client treeForge) (forge.RepoInfo, error) {
	info, err := client.Info(ctx)
	if err != nil {
		return info, err
	}
	t.forgeTrunks = append(t.forgeTrunks, info.DefaultBranch)
	open, err := client.OpenPulls(ctx)
	t.notePulls(open)
	return info, err
}
