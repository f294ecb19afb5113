package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Upstreams maps each branch to the full name of the ref that it tracks, or to "".
func (c *Checkout) Upstreams(ctx context.Context) (map[string]string, error) {
	return c.refFields(ctx, "%(refname:lstrip=2) %(upstream)", "refs/heads/")
}

// FormerHeads lists the commits that a ref has pointed at, as far as its reflog tells.
func (c *Checkout) FormerHeads(ctx context.Context, ref string) ([]string, error) {
	out, err := c.run(ctx, "rev-list", "--walk-reflogs", ref, "--")
	heads := strings.Fields(out)
	if err != nil || len(heads) == 0 {
		return nil, err
	}
	// A clone logs nothing, so where it found a branch shows only as the "before" of the oldest entry.
	if first, _ := c.Resolve(ctx, fmt.Sprintf("%s@{%d}", ref, len(heads))); first != "" {
		heads = append(heads, first)
	}
	return heads, nil
}

// CommitIDs lists the commits that tips hold and none of exclude does.
func (c *Checkout) CommitIDs(ctx context.Context, tips []string, exclude ...string) ([]string, error) {
	out, err := c.feed(ctx, joinLines(revisions(tips, exclude)), "rev-list", "--stdin")
	return strings.Fields(out), err
}

// Unpushed lists the commits of tip that are on no remote's branch, nor held by except.
func (c *Checkout) Unpushed(ctx context.Context, tip string, except ...string) ([]string, error) {
	out, err := c.run(ctx, slices.Concat([]string{"rev-list", tip, "--not", "--remotes"}, except, []string{"--"})...)
	return strings.Fields(out), err
}

// CreateBranch makes a branch at start. If start is a remote's branch of the same name, it tracks that.
func (c *Checkout) CreateBranch(ctx context.Context, branch, start string) error {
	if start == c.RemotePrefix()+branch {
		_, err := c.runTracking(ctx, []string{branch}, "branch", "--quiet", "--track", "--end-of-options", branch, start)
		return err
	}
	_, err := c.run(ctx, "branch", "--quiet", "--no-track", "--end-of-options", branch, start)
	return err
}

// DeleteBranch deletes a branch that is not checked out, merged or not.
func (c *Checkout) DeleteBranch(ctx context.Context, branch string) error {
	_, err := c.run(ctx, "branch", "--quiet", "--delete", "--force", "--end-of-options", branch)
	return err
}

// MoveBranches makes all updates or none. It touches no working tree.
func (c *Checkout) MoveBranches(ctx context.Context, reason string, updates []Update) error {
	lines := slicesx.Map(updates, func(u Update) string { return "update refs/heads/" + u.Branch + " " + u.To + " " + u.From })
	_, err := c.feed(ctx, joinLines(lines), "update-ref", "-m", reason, "--stdin")
	return err
}
