package checkout

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// UseRemote chooses the remote, and with it the trunk. Without a name it takes the only one, or the one
// that git's settings name. If that leaves none, only the commands that need a remote fail.
func (c *Checkout) UseRemote(ctx context.Context, name string) (err error) {
	c.remotes, err = c.Git.Remotes(ctx)
	c.remoteFlag = name != ""
	switch {
	case err != nil:
		return err
	case c.remoteFlag && !slices.Contains(c.remotes, name):
		return refusal.Errorf("There is no remote named %s. See git remote -v.", document.Quote(name))
	case c.remoteFlag:
		c.Git.Remote = name
	case len(c.remotes) == 1:
		c.Git.Remote = c.remotes[0]
	case len(c.remotes) > 1:
		c.Git.Remote, err = c.configuredRemote(ctx)
	}
	if err == nil {
		c.Trunk, err = c.findTrunk(ctx)
	}
	return err
}

func (c *Checkout) configuredRemote(ctx context.Context) (string, error) {
	trunk, err := c.findTrunk(ctx) // among the branches here
	if err != nil {
		return "", err
	}
	return c.Git.UsualRemote(ctx, c.remotes, trunk)
}

func (c *Checkout) requireRemote() error {
	switch {
	case c.Git.Remote != "":
		return nil
	case len(c.remotes) == 0:
		return refusal.Errorf("This repository has no remote. Add one with git remote add.")
	}
	return refusal.Errorf("Git's settings do not say which remote is meant: %s. Give --remote NAME, or set remote.pushDefault.", strings.Join(c.remotes, ", "))
}

// command is one of harness's own, as advice gives it.
func (c *Checkout) command(name string) string {
	if c.remoteFlag {
		return shellWords("harness", name, "--remote", c.Git.Remote)
	}
	return "harness " + name
}

// shellWords quotes words for a person to paste into a shell.
func shellWords(words ...string) string {
	return strings.Join(slicesx.Map(words, render.ShellWord), " ")
}
