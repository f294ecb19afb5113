package checkout

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
)

type verdictReader interface {
	Readiness(ctx context.Context, number int) (forge.Readiness, error)
	Reviews(ctx context.Context, number int) ([]forge.PullReview, error)
}

// LogReport lists branches, each after the one that it stands on.
type LogReport struct {
	// FromForge is false if the forge was not asked, or did not answer.
	FromForge bool            `json:"live"`
	Branches  []*LoggedBranch `json:"branches"`

	askErr error
}

// PushState compares a branch with the remote's.
type PushState string

// The states of a branch.
const (
	Pushed    PushState = "pushed"
	NotPushed PushState = "not pushed"
	// Changed means that submit has something to push.
	Changed PushState = "changed"
	// Behind means that the remote has commits that the branch has never held.
	Behind PushState = "behind"
	// RemoteOnly is a branch that others here stand on.
	RemoteOnly PushState = "remote only"
)

// LoggedBranch is a branch and its pull request.
type LoggedBranch struct {
	Branch string `json:"branch"`
	// Parent is an earlier branch of the list, or a trunk.
	Parent  string `json:"parent"`
	Current bool   `json:"current"`
	Head    string `json:"head"`
	// Commits counts its own.
	Commits      int       `json:"commits"`
	Push         PushState `json:"push"`
	NeedsRestack bool      `json:"needsRestack"`

	Pull      *forge.Pull         `json:"pull,omitempty"`
	Checks    []forge.CheckResult `json:"checks,omitempty"`
	Review    forge.Review        `json:"review,omitempty"`
	Conflicts bool                `json:"conflicts,omitempty"`

	subject, base string
}

// Log describes the current branch's chain; with none, every chain. It fetches nothing, and does without the forge if it must.
func (c *Checkout) Log(ctx context.Context) (report LogReport, err error) {
	report.Branches = []*LoggedBranch{}
	if err := c.requireRemote(); err != nil && len(c.remotes) > 0 {
		return report, err
	}
	t := &tree{Checkout: c}
	t.current, err = c.Git.Branch(ctx)
	if err != nil {
		return report, err
	}
	t.tips, err = c.heads(ctx)
	if err != nil {
		return report, err
	}
	limited, cancel := context.WithTimeout(ctx, forgeTimeout)
	defer cancel()
	client, askErr := t.tryWithForge(limited)
	report.FromForge, report.askErr = askErr == nil, askErr
	if askErr != nil && ctx.Err() == nil && !errors.Is(askErr, errNoForge) {
		c.warnf("pull requests are left out: %v", askErr)
	}
	if askErr != nil {
		if err := t.readNodes(ctx); err != nil {
			return report, err
		}
	}
	chainNodes := t.chainNodes()
	if err := t.findOwn(ctx, chainNodes); err != nil {
		return report, err
	}
	for _, n := range slices.DeleteFunc(chainNodes, func(n *node) bool { return !t.worthDrawing(n) }) {
		entry, err := t.describe(ctx, n)
		if err != nil {
			return report, err
		}
		report.Branches = append(report.Branches, entry)
	}
	c.addVerdicts(limited, client, report.Branches)
	return report, ctx.Err()
}

func (t *tree) tryWithForge(ctx context.Context) (verdictReader, error) {
	client, err := t.Forge(ctx)
	if err != nil {
		return nil, err
	}
	err = t.readOpenPulls(ctx, client)
	if err == nil {
		err = t.readWithForge(ctx, client)
	}
	if err != nil {
		t.pulls = nil
	}
	return client, err
}

func (t *tree) worthDrawing(n *node) bool {
	switch n.kind {
	case localBranch:
		return len(n.history) > 0 || n.name == t.current || n.pull != nil || n.isMerged()
	case remoteBranch:
		return len(n.own) > 0 && slices.ContainsFunc(t.withDescendants(n), func(above *node) bool { return above.kind == localBranch })
	default:
		return false
	}
}

func (t *tree) describe(ctx context.Context, n *node) (entry *LoggedBranch, err error) {
	entry = &LoggedBranch{Branch: n.name, Current: n.name == t.current, Head: n.head, Commits: len(n.own), Pull: n.pull}
	if n.isMerged() || n.isClosed() {
		entry.Pull = n.ended
	}
	entry.base, err = t.baseName(ctx, n)
	if err != nil {
		return nil, err
	}
	entry.Parent = entry.base
	if base := n.base(); base != nil {
		entry.Parent = base.name
	}
	if len(n.own) > 0 {
		entry.subject = n.own[0].Subject()
		entry.NeedsRestack, err = t.needsRestack(ctx, n)
		if err != nil {
			return nil, err
		}
	}
	entry.Push, err = t.pushState(ctx, n)
	return entry, err
}

func (t *tree) pushState(ctx context.Context, n *node) (PushState, error) {
	switch {
	case n.kind == remoteBranch:
		return RemoteOnly, nil
	case n.pull != nil && n.pull.Head == n.head && (n.remote == "" || !slices.Contains(n.published, n.head)):
		return Pushed, nil // from elsewhere
	case n.pull != nil && !slices.Contains(n.published, n.pull.Head) && !n.hasBeenAt(n.pull.Head) && !n.commits[n.pull.Head]:
		return Behind, nil // since the last fetch
	case n.remote == "" && n.pull == nil:
		return NotPushed, nil
	case n.remote == "":
		return Changed, nil
	case n.remote == n.head:
		return Pushed, nil
	}
	unseen, err := t.unseenCommits(ctx, n.branch)
	if len(unseen) > 0 {
		return Behind, err
	}
	return Changed, err
}

// addVerdicts asks for the checks and reviews of the open pull requests, side by side.
func (c *Checkout) addVerdicts(ctx context.Context, client verdictReader, branches []*LoggedBranch) {
	const atOnce = 6
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, b := range branches {
		if b.Pull == nil || b.Pull.State != forge.Open {
			continue
		}
		group.Go(func() error {
			ready, err := client.Readiness(ctx, b.Pull.Number)
			b.Checks, b.Conflicts = ready.Checks, ready.Conflicts
			return err
		})
		group.Go(func() error {
			reviews, err := client.Reviews(ctx, b.Pull.Number)
			if err == nil {
				b.Review = forge.SumUp(reviews)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		c.warnf("some checks and reviews are left out: %v", err)
	}
}
