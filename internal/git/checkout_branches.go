package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// OriginPrefix is where a checkout keeps what it knows of the branches of origin.
const OriginPrefix = "refs/remotes/origin/"

// OriginURLs returns the address of origin as git uses it and as it is
// written, which differ under an insteadOf rule. Without an origin there are none.
func (c *Checkout) OriginURLs(ctx context.Context) ([]string, error) {
	written, err := c.Setting(ctx, "remote.origin.url")
	if written == "" {
		return nil, err
	}
	used, err := c.run(ctx, "remote", "get-url", "origin")
	return []string{used, written}, err
}

// FetchOrigin fetches as the user has configured it, and in any case the local branches and those in also.
func (c *Checkout) FetchOrigin(ctx context.Context, also ...string) error {
	local, err := c.Branches(ctx)
	if err != nil {
		return err
	}
	return c.following(ctx, append(slices.Sorted(maps.Keys(local)), also...), "fetch", "--quiet", "origin")
}

// following runs git as if origin's settings took in some branches. Those of a shallow or single-branch clone have only one.
func (c *Checkout) following(ctx context.Context, branches []string, args ...string) error {
	refspecs, err := c.optional(ctx, "config", "--get-all", "remote.origin.fetch")
	if err != nil {
		return err
	}
	var settings []string
	if !strings.Contains(refspecs, "refs/heads/*:"+OriginPrefix+"*") {
		for _, branch := range branches {
			// Only a pattern may match nothing.
			settings = append(settings, "-c", "remote.origin.fetch=+refs/heads/"+branch+"*:"+OriginPrefix+branch+"*")
		}
	}
	_, err = c.run(ctx, append(settings, args...)...)
	return err
}

// PushOrigin pushes a branch, never by force, and makes it track what it was pushed to.
func (c *Checkout) PushOrigin(ctx context.Context, branch, to string) error {
	return c.following(ctx, []string{to}, "push", "--quiet", "--set-upstream", "origin", "refs/heads/"+branch+":refs/heads/"+to)
}

// OriginBranches maps each branch of origin to its head, as of the last fetch.
func (c *Checkout) OriginBranches(ctx context.Context) (map[string]string, error) {
	heads, err := c.refFields(ctx, "%(refname:lstrip=3) %(objectname)", OriginPrefix)
	delete(heads, "HEAD")
	return heads, err
}

// OriginDefault is origin's default branch as of the clone, or "".
func (c *Checkout) OriginDefault(ctx context.Context) (string, error) {
	ref, err := c.optional(ctx, "symbolic-ref", "--quiet", OriginPrefix+"HEAD")
	return strings.TrimPrefix(ref, OriginPrefix), err
}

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
	out, err := c.feed(ctx, revisions(tips, exclude), "rev-list", "--stdin")
	return strings.Fields(out), err
}

// Unpushed lists the commits of tip that are on no remote's branch, nor held by except.
func (c *Checkout) Unpushed(ctx context.Context, tip string, except ...string) ([]string, error) {
	out, err := c.run(ctx, slices.Concat([]string{"rev-list", tip, "--not", "--remotes"}, except, []string{"--"})...)
	return strings.Fields(out), err
}

// CreateBranch makes a branch at start. If start is a remote's branch of the same name, it tracks that.
func (c *Checkout) CreateBranch(ctx context.Context, branch, start string) error {
	if start == OriginPrefix+branch {
		return c.following(ctx, []string{branch}, "branch", "--quiet", "--track", "--end-of-options", branch, start)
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
	var lines []string
	for _, u := range updates {
		lines = append(lines, "update refs/heads/"+u.Branch+" "+u.To+" "+u.From)
	}
	_, err := c.feed(ctx, lines, "update-ref", "-m", reason, "--stdin")
	return err
}
