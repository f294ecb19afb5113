package checkout

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// PullReport lists the branches of the chain, from the bottom.
type PullReport struct {
	DryRun   bool           `json:"dryRun"`
	Branches []PulledBranch `json:"branches"`

	remote string
}

// PulledBranch did not move if From is To.
type PulledBranch struct {
	Branch string `json:"branch"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Kept counts the unpushed commits that were copied to the new head.
	Kept int `json:"kept"`
	// Note says why a branch that differs from the remote's was left alone.
	Note string `json:"note,omitempty"`
}

// Pull brings each local branch of the current chain up to date with the remote;
// from a trunk, those of every chain. It works out all new heads first, so
// after a conflict or a refusal no branch and no file has changed.
func (c *Checkout) Pull(ctx context.Context, dryRun bool) (PullReport, error) {
	report := PullReport{DryRun: dryRun, Branches: []PulledBranch{}, remote: c.Git.Remote}
	unlock, err := c.lock(ctx)
	if err != nil {
		return report, err
	}
	defer unlock()
	current, err := c.idleBranch(ctx)
	if err != nil {
		return report, err
	}
	if err := requireClean(ctx, c.Git); err != nil {
		return report, err
	}
	all, trunks, err := c.fetchBranches(ctx)
	if err != nil {
		return report, err
	}
	// A run's kept work is carried to the new head when it is retried.
	all = slices.DeleteFunc(all, func(b *branch) bool { return b.name != current && b.isKeptWork() })
	chain, err := c.chainOf(ctx, current, all, trunks)
	if err != nil {
		return report, err
	}
	if err := c.catchUp(ctx, chain, current, trunks, dryRun); err != nil {
		return report, err
	}
	for _, b := range chain {
		report.Branches = append(report.Branches, PulledBranch{Branch: b.name, From: b.head, To: b.next, Kept: b.kept, Note: b.note})
	}
	return report, nil
}

// pullCurrent is Pull for one branch, whose working tree may have changes to other files.
func (c *Checkout) pullCurrent(ctx context.Context, current string) (*branch, error) {
	all, trunks, err := c.fetchBranches(ctx)
	i := slices.IndexFunc(all, func(b *branch) bool { return b.name == current })
	if err != nil || i < 0 {
		return &branch{upstream: current}, err
	}
	if b := all[i]; b.upstream != b.name && b.upstream != b.tracked {
		b.upstream, b.remote, b.before = b.name, "", "" // it was renamed, and git would push it under the new name
	}
	if c.IsTrunk(current) {
		trunks = nil // its own unpushed commits are to be kept too
	}
	return all[i], c.catchUp(ctx, all[i:i+1], current, trunks, false)
}

func (c *Checkout) catchUp(ctx context.Context, chain []*branch, current string, trunks []string, dryRun bool) error {
	plan := pullPlanner{Checkout: c, store: c.Git.Store(), current: current, trunks: trunks}
	defer plan.store.Close()
	for i, b := range chain {
		if err := plan.place(ctx, b, chain[:i]); err != nil {
			return err
		}
	}
	return c.moveEverywhere(ctx, "harness pull", slicesx.Filter(chain, (*branch).moves), dryRun)
}

func (r PullReport) print(p *printer) {
	switch moved := slices.ContainsFunc(r.Branches, func(b PulledBranch) bool { return b.From != b.To }); {
	case !moved:
		p.linef("There is nothing new at %s for this chain.", r.remote)
	case r.DryRun:
		p.linef("This is what harness pull would do:")
	default:
		p.linef("Brought up to date with %s:", r.remote)
	}
	for _, b := range r.Branches {
		switch move := fmt.Sprintf("%.7s → %.7s", b.From, b.To); {
		case b.Note != "":
			p.row(b.Branch, "left alone: "+b.Note)
		case b.From == b.To:
			p.row(b.Branch, "unchanged")
		case b.Kept > 0:
			p.row(b.Branch, move+", with your "+english.Plural(b.Kept, "unpushed commit", "")+" on top")
		default:
			p.row(b.Branch, move)
		}
	}
}
