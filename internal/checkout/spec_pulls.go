package checkout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/spec"
)

// forgeTimeout is how long a command that can do without the forge waits for it.
const forgeTimeout = 30 * time.Second

// specPulls is what the forge says of a spec's pull requests.
type specPulls struct {
	Pulls []spec.ForgePull
	// askErr says why the forge told nothing. It is nil if the forge answered.
	askErr error
}

// askAboutPulls never fails: without a token it finds none, and any other cause is also a warning.
func (c *Checkout) askAboutPulls(ctx context.Context, s *spec.Spec) specPulls {
	ctx, cancel := context.WithTimeout(ctx, forgeTimeout)
	defer cancel()
	var onForge specPulls
	client, err := c.Forge(ctx)
	if err == nil {
		onForge.Pulls, err = c.pullsOf(ctx, client, s)
	}
	if err != nil {
		if !errors.Is(err, errNoForge) {
			c.warnf("pull requests are as last recorded: %v", err)
		}
		return specPulls{askErr: err}
	}
	return onForge
}

// briefingFacts never fails either. It has all of the current branch's pull request, and the comments on the other open ones of pulls.
func (c *Checkout) briefingFacts(ctx context.Context, onForge specPulls) briefing.Facts {
	if onForge.askErr != nil {
		return briefing.Facts{}
	}
	ctx, cancel := context.WithTimeout(ctx, forgeTimeout)
	defer cancel()
	facts, err := c.gatherFacts(ctx, onForge.Pulls)
	if err != nil && !errors.Is(err, errNoForge) {
		c.warnf("the pull requests' texts and comments are left out: %v", err)
	}
	return facts
}

func (c *Checkout) gatherFacts(ctx context.Context, pulls []spec.ForgePull) (facts briefing.Facts, err error) {
	client, err := c.Forge(ctx)
	if err != nil {
		return facts, err
	}
	own, err := c.currentPull(ctx, client)
	if err != nil {
		return facts, err
	}
	source := briefing.Source{Forge: client, Bots: c.Config.Run.TrustedBots}
	facts, err = source.Gather(ctx, pulls, own.Conversation())
	for _, pull := range pulls {
		if err == nil && pull.State == forge.Open && pull.Number != own.Number {
			var comments []forge.Comment
			comments, err = source.Comments(ctx, pull.Conversation())
			facts.Comments = append(facts.Comments, comments...)
		}
	}
	return facts, err
}

// currentPull is zero unless the current branch has an open one.
func (c *Checkout) currentPull(ctx context.Context, client pullReader) (forge.Pull, error) {
	branch, err := c.Git.Branch(ctx)
	if err != nil || branch == "" || c.IsTrunk(branch) {
		return forge.Pull{}, err
	}
	pulls, err := client.PullsFrom(ctx, branch)
	return slicesx.Find(pulls, func(p forge.Pull) bool { return p.State == forge.Open }), err
}

// baseHead is the head of the branch which the current one is aimed at: its pull request's base, or else the trunk.
func (c *Checkout) baseHead(ctx context.Context, facts briefing.Facts) (string, error) {
	heads, err := c.heads(ctx)
	base := cmp.Or(facts.Base, c.Trunk)
	return cmp.Or(heads.remote[base], heads.local[base]), err
}

// pullsOf finds the pull requests that the spec records, and those from its branches that it does not.
func (c *Checkout) pullsOf(ctx context.Context, client pullReader, s *spec.Spec) ([]spec.ForgePull, error) {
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

func (n specPulls) pulls() []forge.Pull {
	return slicesx.Map(n.Pulls, func(pull spec.ForgePull) forge.Pull { return pull.Pull })
}
