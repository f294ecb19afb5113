package checkout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/spec"
)

// forgePatience is how long a command that can do without the forge waits for it.
const forgePatience = 30 * time.Second

// News is what the forge says of a spec.
type News struct {
	Pulls []spec.LivePull
	// Comments are those of writers and trusted bots on the open pull requests.
	Comments []forge.Comment
	// Unasked says why there is no news. It is nil if the forge answered.
	Unasked error
}

// News never fails: without a token there is none, and any other cause is also a warning.
func (c *Checkout) News(ctx context.Context, s *spec.Spec, withComments bool) News {
	ctx, cancel := context.WithTimeout(ctx, forgePatience)
	defer cancel()
	var news News
	client, err := c.Forge(ctx)
	if err == nil {
		news.Pulls, err = c.pullsOf(ctx, client, s)
	}
	if err != nil {
		if !errors.Is(err, errNoForge) {
			c.warnf("pull requests are as last recorded: %v", err)
		}
		return News{Unasked: err}
	}
	for _, pull := range news.Pulls {
		if !withComments || pull.State != forge.Open {
			continue
		}
		comments, err := briefing.Comments(ctx, client, pull.Conversation(), c.Config.Run.TrustedBots)
		if err != nil {
			c.warnf("the comments on %s are left out: %v", pull.Link, err)
		}
		news.Comments = append(news.Comments, comments...)
	}
	return news
}

// pullsOf finds those that the spec records, and those from its branches that it does not.
func (c *Checkout) pullsOf(ctx context.Context, client pullReader, s *spec.Spec) ([]spec.LivePull, error) {
	current, err := c.workingBranch(ctx, s.Folder)
	if err != nil {
		return nil, err
	}
	heads, err := c.heads(ctx)
	if err != nil {
		return nil, err
	}
	open, err := client.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	ours := func(branch string) bool { return branch == current || s.Owns(c.Config.Branches, branch) }
	recorded, accounted := map[int]bool{}, map[string]bool{}
	for _, pull := range s.State().PullRequests {
		recorded[pull.Number], accounted[pull.Branch] = true, true
	}
	pulls := slices.DeleteFunc(open, func(p forge.Pull) bool { return !recorded[p.Number] && (p.Fork || !ours(p.Branch)) })
	for _, pull := range pulls {
		accounted[pull.Branch] = true
	}
	maps.Copy(heads.local, heads.remote)
	for _, branch := range slices.Sorted(maps.Keys(heads.local)) {
		if ours(branch) && !accounted[branch] {
			ended, err := client.PullsFrom(ctx, branch)
			if err != nil {
				return nil, err
			}
			pulls = append(pulls, ended...)
		}
	}
	return briefing.Pulls(ctx, client, s, pulls...)
}

// workingBranch returns the current branch if its work is on this spec, whatever its name.
func (c *Checkout) workingBranch(ctx context.Context, folder spec.Folder) (string, error) {
	branch, err := c.Git.Branch(ctx)
	if err != nil || c.IsTrunk(branch) {
		return "", err
	}
	changed, err := c.changedPaths(ctx, folder)
	if !slices.ContainsFunc(changed, folder.Holds) {
		return "", err
	}
	return branch, err
}

func (n News) pulls() []forge.Pull {
	var pulls []forge.Pull
	for _, pull := range n.Pulls {
		pulls = append(pulls, pull.Pull)
	}
	return pulls
}
