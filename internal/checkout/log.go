package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// LogReport lists branches, each after the one that it stands on.
type LogReport struct {
	// Live is false if the forge was not asked, or did not answer.
	Live     bool            `json:"live"`
	Branches []*LoggedBranch `json:"branches"`

	unasked error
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
	patient, cancel := context.WithTimeout(ctx, forgePatience)
	defer cancel()
	client, unasked := t.consultIfAble(patient)
	report.Live, report.unasked = unasked == nil, unasked
	if unasked != nil && ctx.Err() == nil && !errors.Is(unasked, errNoForge) {
		c.warnf("pull requests are left out: %v", unasked)
	}
	if unasked != nil {
		if err := t.grow(ctx); err != nil {
			return report, err
		}
	}
	family := t.family()
	if err := t.findOwn(ctx, family); err != nil {
		return report, err
	}
	for _, n := range slices.DeleteFunc(family, func(n *node) bool { return !t.worthDrawing(n) }) {
		entry, err := t.describe(ctx, n)
		if err != nil {
			return report, err
		}
		report.Branches = append(report.Branches, entry)
	}
	c.addVerdicts(patient, client, report.Branches)
	return report, ctx.Err()
}

func (t *tree) consultIfAble(ctx context.Context) (forge.Client, error) {
	client, err := t.Forge(ctx)
	if err != nil {
		return nil, err
	}
	info, err := t.askForge(ctx, client)
	if err == nil {
		err = t.consult(ctx, client, info.DefaultBranch)
	}
	if err != nil {
		t.pulls = nil
	}
	return client, err
}

func (t *tree) worthDrawing(n *node) bool {
	switch n.kind {
	case localBranch:
		return len(n.line) > 0 || n.name == t.current || n.pull != nil || n.isMerged()
	case remoteBranch:
		return len(n.own) > 0 && slices.ContainsFunc(t.from(n), func(above *node) bool { return above.kind == localBranch })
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
	unseen, err := t.neverHeld(ctx, n.branch)
	if len(unseen) > 0 {
		return Behind, err
	}
	return Changed, err
}

// addVerdicts asks for the checks and reviews of the open pull requests, side by side.
func (c *Checkout) addVerdicts(ctx context.Context, client forge.Client, branches []*LoggedBranch) {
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

func (r LogReport) print(p *printer) {
	if len(r.Branches) == 0 {
		p.linef("No branch here has commits that the trunk lacks.")
		return
	}
	children := map[string][]*LoggedBranch{}
	var trunks []string
	for _, b := range r.Branches {
		if children[b.Parent] == nil && !slices.ContainsFunc(r.Branches, func(other *LoggedBranch) bool { return other.Branch == b.Parent }) {
			trunks = append(trunks, b.Parent)
		}
		children[b.Parent] = append(children[b.Parent], b)
	}
	for _, trunk := range trunks {
		p.row(trunk, "", "", "")
		drawAbove(p, children, trunk, "")
	}
	if errors.Is(r.unasked, errNoForge) {
		p.headingf("Pull requests are left out: %v.", r.unasked)
	}
}

// drawAbove indents only at a fork, so that a long chain stays narrow. The child with the most above it goes straight on.
func drawAbove(p *printer, children map[string][]*LoggedBranch, parent, margin string) {
	siblings := slices.SortedStableFunc(slices.Values(children[parent]), func(a, b *LoggedBranch) int {
		return cmp.Or(countAbove(children, a.Branch)-countAbove(children, b.Branch), min(a.Commits, 1)-min(b.Commits, 1))
	})
	for i, b := range siblings {
		joint, above, dot := "", margin, "○ "
		if i < len(siblings)-1 {
			joint, above = "├─", margin+"│ "
		}
		if b.Current {
			dot = "● "
		}
		link, title := "", b.subject
		if b.Pull != nil {
			link, title = b.Pull.Link, b.Pull.Title
		}
		p.row(margin+joint+dot+b.Branch, link, excerpt.Line(title, maxLogTitle), strings.Join(b.facts(), ", "))
		drawAbove(p, children, b.Branch, above)
	}
}

const maxLogTitle = 50

func countAbove(children map[string][]*LoggedBranch, parent string) (count int) {
	for _, b := range children[parent] {
		count += 1 + countAbove(children, b.Branch)
	}
	return count
}

var pushWords = map[PushState]string{Changed: "changed since its push", Behind: "needs a pull"}

func (b *LoggedBranch) facts() []string {
	open := b.Pull != nil && b.Pull.State == forge.Open
	var facts []string
	add := func(applies bool, fact string) {
		if applies && fact != "" {
			facts = append(facts, fact)
		}
	}
	switch {
	case b.Pull != nil && b.Pull.State == forge.Merged:
		return []string{"merged"}
	case b.Commits == 0 && b.Push != Behind:
		return []string{"no commits of its own"}
	}
	add(true, cmp.Or(pushWords[b.Push], string(b.Push)))
	add(b.NeedsRestack, "needs a restack")
	add(b.Pull != nil && !open, "closed")
	if open {
		add(b.Pull.Base != b.base, "aimed at "+b.Pull.Base)
		add(b.Pull.Draft, "draft")
		add(b.Conflicts, "has conflicts")
		add(true, checkWords(b.Checks))
		add(true, string(b.Review))
	}
	return facts
}

func checkWords(checks []forge.CheckResult) string {
	var failed []string
	pending := 0
	for _, check := range checks {
		switch check.State {
		case forge.Failure:
			failed = append(failed, excerpt.Line(check.Name, maxLogTitle))
		case forge.Pending:
			pending++
		default:
		}
	}
	switch {
	case failed != nil:
		return "checks fail (" + document.Some(failed) + ")"
	case pending > 0:
		return fmt.Sprintf("checks pending (%d of %d)", pending, len(checks))
	case len(checks) > 0:
		return "checks pass"
	}
	return ""
}
