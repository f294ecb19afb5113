package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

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
	if errors.Is(r.askErr, errNoForge) {
		p.headingf("Pull requests are left out: %v.", r.askErr)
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
