package git

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Remotes lists the names of the repository's remotes.
func (c *Checkout) Remotes(ctx context.Context) ([]string, error) {
	// Unlike git remote, this leaves out a name that only has options, as in a user's global settings.
	keys, err := c.optional(ctx, "config", "--name-only", "--get-regexp", `^remote\..+\.url$`)
	var names []string
	for key := range strings.FieldsSeq(keys) {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url"))
	}
	return slicesx.Union(names), err
}

// UsualRemote returns the one of remotes that git's settings name for the current branch, or else for trunk, or "".
func (c *Checkout) UsualRemote(ctx context.Context, remotes []string, trunk string) (string, error) {
	branch, err := c.Branch(ctx)
	if err != nil {
		return "", err
	}
	out, err := c.optional(ctx, "config", "--null", "--get-regexp", `^(branch|remote|checkout|clone)\.`)
	settings := maps.Collect(pairs(out, "\x00", "\n"))
	own := "branch." + branch + "."
	// A branch that was started from another remote's trunk tracks that, but does not live there.
	var home string
	if settings[own+"merge"] == "refs/heads/"+branch {
		home = settings[own+"remote"]
	}
	named := []string{settings[own+"pushremote"], settings["remote.pushdefault"], home, settings["checkout.defaultremote"],
		"origin", settings[own+"remote"], settings["branch."+trunk+".remote"], settings["clone.defaultremotename"]}
	return cmp.Or(slices.DeleteFunc(named, func(name string) bool { return !slices.Contains(remotes, name) })...), err
}

// Promisor names the remote that a partial clone gets its missing files from.
func (c *Checkout) Promisor(ctx context.Context) (string, error) {
	keys, err := c.optional(ctx, "config", "--name-only", "--get-regexp", `^remote\..+\.partialclonefilter$`)
	key, _, _ := strings.Cut(keys, "\n")
	return cmp.Or(strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".partialclonefilter"), c.Remote), err
}

// RemotePrefix is where the checkout keeps what it knows of the remote's branches.
func (c *Checkout) RemotePrefix() string { return "refs/remotes/" + c.Remote + "/" }

// RemoteURLs returns the address of the remote as git uses it and as it is written, which differ under an insteadOf rule.
func (c *Checkout) RemoteURLs(ctx context.Context) ([]string, error) {
	written, err := c.Setting(ctx, "remote."+c.Remote+".url")
	if written == "" {
		return nil, err
	}
	used, err := c.run(ctx, "remote", "get-url", "--", c.Remote)
	return []string{used, written}, err
}

// FetchRemote fetches as the user has configured it, and in any case the local branches and those in also.
func (c *Checkout) FetchRemote(ctx context.Context, also ...string) error {
	local, err := c.Branches(ctx)
	if err != nil {
		return err
	}
	_, err = c.runTracking(ctx, append(slices.Sorted(maps.Keys(local)), also...), "fetch", "--quiet", "--", c.Remote)
	return err
}

// runTracking runs git as if the remote's settings took in some branches. Those of a shallow or single-branch clone have only one.
func (c *Checkout) runTracking(ctx context.Context, branches []string, args ...string) (string, error) {
	key := "remote." + c.Remote + ".fetch"
	refspecs, err := c.optional(ctx, "config", "--get-all", key)
	if err != nil {
		return "", err
	}
	var settings []string
	if !strings.Contains(refspecs, "refs/heads/*:"+c.RemotePrefix()+"*") {
		for _, branch := range branches {
			// Only a pattern may match nothing.
			settings = append(settings, "-c", key+"=+refs/heads/"+branch+"*:"+c.RemotePrefix()+branch+"*")
		}
	}
	return c.run(ctx, append(settings, args...)...)
}

// PushBranch pushes a branch, never by force, and makes it track what it was pushed to.
func (c *Checkout) PushBranch(ctx context.Context, branch, to string) error {
	_, err := c.runTracking(ctx, []string{to}, "push", "--quiet", "--set-upstream", "--", c.Remote, "refs/heads/"+branch+":refs/heads/"+to)
	return err
}

// RemoteBranches maps each branch of the remote to its head, as of the last fetch.
func (c *Checkout) RemoteBranches(ctx context.Context) (map[string]string, error) {
	heads := map[string]string{}
	if c.Remote == "" {
		return heads, nil
	}
	refs, err := c.Refs(ctx, c.RemotePrefix())
	for ref, id := range refs {
		heads[strings.TrimPrefix(ref, c.RemotePrefix())] = id
	}
	delete(heads, "HEAD")
	return heads, err
}

// RemoteDefault is the remote's default branch as of the clone, or "".
func (c *Checkout) RemoteDefault(ctx context.Context) (string, error) {
	if c.Remote == "" {
		return "", nil
	}
	ref, err := c.optional(ctx, "symbolic-ref", "--quiet", c.RemotePrefix()+"HEAD")
	return strings.TrimPrefix(ref, c.RemotePrefix()), err
}

// AskForBranches asks the remote for its branches. Unlike RemoteBranches, it has none that was deleted there.
func (c *Checkout) AskForBranches(ctx context.Context) (map[string]string, error) {
	out, err := c.run(ctx, "ls-remote", "--heads", "--", c.Remote)
	heads := map[string]string{}
	for id, name := range pairs(out, "\n", "\trefs/heads/") {
		heads[name] = id
	}
	return heads, err
}

// FetchCommits gets what a ref of the remote holds, and keeps it under no name.
func (c *Checkout) FetchCommits(ctx context.Context, ref string) error {
	_, err := c.run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", c.Remote, ref)
	return err
}

// PushUpdates is Push to the checkout's remote, with the user's hooks and credentials.
func (c *Checkout) PushUpdates(ctx context.Context, updates ...Update) error {
	branches := slicesx.Map(updates, func(u Update) string { return u.Branch })
	out, err := c.runTracking(ctx, branches, pushArguments(c.Remote, updates)...)
	err = pushFailure(out, err, updates)
	if failed, ok := errors.AsType[*Error](err); ok {
		failed.Stderr = strings.TrimSpace(out + "\n" + failed.Stderr) // a hook may give its reason on either
	}
	return err
}

// Track makes a branch track one of the remote's.
func (c *Checkout) Track(ctx context.Context, branch, upstream string) error {
	if err := c.Configure(ctx, "branch."+branch+".remote", c.Remote); err != nil {
		return err
	}
	return c.Configure(ctx, "branch."+branch+".merge", "refs/heads/"+upstream)
}

// IsShallow reports whether the clone's history is cut off.
func (c *Checkout) IsShallow(ctx context.Context) (bool, error) {
	out, err := c.run(ctx, "rev-parse", "--is-shallow-repository")
	return out == "true", err
}
