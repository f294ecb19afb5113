package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// SubmitOptions are the flags of harness submit.
type SubmitOptions struct{ Draft, DryRun bool }

// SubmitReport lists the branches of the chain, from the bottom. It has none if submit stopped before it changed anything.
type SubmitReport struct {
	DryRun   bool               `json:"dryRun"`
	Branches []*SubmittedBranch `json:"branches"`

	failed bool
}

// SubmittedBranch says what was done for a branch or, in a dry run, what would be.
type SubmittedBranch struct {
	Branch    string      `json:"branch"`
	Base      string      `json:"base,omitempty"`
	Title     string      `json:"title,omitempty"`
	Pull      *forge.Pull `json:"pull,omitempty"`
	Restacked bool        `json:"restacked"`
	Pushed    bool        `json:"pushed"`
	Opened    bool        `json:"opened"`
	// Retargeted and Reworded are about a pull request that was open already.
	Retargeted bool `json:"retargeted"`
	Reworded   bool `json:"reworded"`
	// Note says why the branch was left alone.
	Note string `json:"note,omitempty"`
}

// submission is one run of submit.
type submission struct {
	*tree
	SubmitOptions
	client submitForge
	// selected are the branches that get a pull request, parents first.
	selected []*node
	entries  map[*node]*SubmittedBranch
}

// Submit restacks and pushes the branches below and above the current one, and gives each a pull request.
// It works out all new heads first, so after a conflict or a refusal nothing has changed. What it does
// it reads from git and the forge each time, so after any later failure it can be repeated.
func (c *Checkout) Submit(ctx context.Context, options SubmitOptions) (report SubmitReport, err error) {
	report.DryRun = options.DryRun
	err = c.withMemory(ctx, func(m *memory) error {
		s := &submission{tree: &tree{Checkout: c}, SubmitOptions: options, entries: map[*node]*SubmittedBranch{}}
		if err := s.read(ctx); err != nil {
			return err
		}
		entries, err := s.plan(ctx)
		if err != nil {
			return err
		}
		if err := s.moveBranches(ctx); err != nil {
			return err
		}
		report.Branches = entries
		if err := s.publish(ctx, m); err != nil {
			report.failed = true
			return fmt.Errorf("%w\nRepeat %s to do the rest", err, c.command("submit"))
		}
		return nil
	})
	return report, err
}

// read fetches, and reads the tree with all that the forge knows.
func (s *submission) read(ctx context.Context) (err error) {
	s.current, err = s.branchToCommitTo(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.refuseTrunk(), s.requireRemote()); err != nil {
		return err
	}
	s.client, err = s.Forge(ctx)
	if err != nil {
		return err
	}
	if err := s.readOpenPulls(ctx, s.client); err != nil {
		return err
	}
	if err := s.fetch(ctx); err != nil {
		return err
	}
	if s.trunkHeads(heads{remote: s.tips.remote}) == nil {
		return refusal.Errorf("%s has no branch %s to aim a pull request at. Push that first.", s.Git.Remote, s.Trunk)
	}
	if err := s.readWithForge(ctx, s.client); err != nil {
		return err
	}
	if err := s.refuseTrunk(); err != nil {
		return err
	}
	return s.fetchMerged(ctx)
}

func (s *submission) refuseTrunk() error {
	if !s.IsTrunk(s.current) {
		return nil
	}
	if s.rules.Of != nil && s.rules.Of(s.current).Hidden {
		return refusal.Errorf("%s is protected by a rule that your token may not read, so it counts as a trunk, and harness never pushes one.", s.current)
	}
	return refusal.Errorf("%s is a trunk, and harness never pushes one. Switch to a branch of the chain, or start one with git switch -c NAME.", s.current)
}

// fetch also gets the trunks and bases, which a single-branch clone lacks.
func (s *submission) fetch(ctx context.Context) (err error) {
	earlier, err := s.heads(ctx)
	if err != nil {
		return err
	}
	onRemote, err := s.Git.AskForBranches(ctx)
	if err != nil {
		return err
	}
	also := append([]string{s.Trunk}, s.forgeTrunks...)
	for _, pull := range s.pulls {
		if earlier.local[pull.Branch] != "" {
			also = append(also, pull.Base)
		}
	}
	if err := s.Git.FetchRemote(ctx, also...); err != nil {
		return err
	}
	s.before = earlier.remote
	s.tips, err = s.heads(ctx)
	maps.DeleteFunc(s.tips.remote, func(name, _ string) bool { return onRemote[name] == "" })
	return err
}

// fetchMerged gets the final heads of merged pull requests, where their branches went before a fetch saw them.
func (s *submission) fetchMerged(ctx context.Context) error {
	fetched := false
	for _, n := range s.nodes {
		if n.kind != mergedPull || n.head != "" {
			continue
		}
		if err := s.Git.FetchCommits(ctx, n.ended.HeadRef); err != nil {
			return fmt.Errorf("fetch the commits of %s, which has merged: %w", n.ended.Link, err)
		}
		fetched = true
	}
	if !fetched {
		return nil
	}
	return s.readNodes(ctx)
}

func (s *submission) moveBranches(ctx context.Context) error {
	var moving []*branch
	for _, n := range s.selected {
		if n.moves() {
			moving = append(moving, n.branch)
		}
	}
	if changes, err := s.Git.Status(ctx); err != nil {
		return err
	} else if slices.ContainsFunc(changes, func(c git.Change) bool { return !c.Untracked() }) {
		s.warnf("uncommitted changes are not submitted")
	}
	if moving == nil {
		return nil
	}
	return s.moveEverywhere(ctx, "harness submit", moving, s.DryRun)
}

func (r SubmitReport) print(p *printer) {
	switch {
	case r.failed:
		p.linef("Submitted only in part:")
	case !slices.ContainsFunc(r.Branches, func(b *SubmittedBranch) bool { return b.actions(false) != nil }):
		p.linef("There is nothing new to submit.")
	case r.DryRun:
		p.linef("This is what harness submit would do:")
	default:
		p.linef("Submitted:")
	}
	for _, b := range r.Branches {
		text, address := strings.Join(b.actions(r.DryRun), ", "), ""
		switch {
		case b.Note != "":
			text = "left alone: " + b.Note
		case text == "" && r.failed:
			text = "nothing done"
		case text == "":
			text = "unchanged"
		}
		if b.Pull != nil {
			address = b.Pull.URL
		} else if b.Opened {
			address = shortTitle(b.Title)
		}
		p.row(b.Branch, text, address)
	}
}

func (b *SubmittedBranch) actions(dryRun bool) (text []string) {
	for _, action := range []struct {
		done       bool
		verb, rest string
	}{
		{b.Restacked, "restack", ""}, {b.Pushed, "push", ""}, {b.Opened, "open", " on " + b.Base},
		{b.Retargeted, "retarget", " to " + b.Base}, {b.Reworded, "reword", ""},
	} {
		if action.done && dryRun {
			text = append(text, action.verb+action.rest)
		} else if action.done {
			text = append(text, action.verb+"ed"+action.rest)
		}
	}
	return text
}
