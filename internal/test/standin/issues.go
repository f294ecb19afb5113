package standin

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// OpenIssue opens a plain issue and returns its number.
func (r *Repo) OpenIssue(by *User, title, body string) int {
	defer r.forge.lock()()
	now := time.Now()
	issue := &pull{
		Pull: Pull{Number: r.nextNumber(r.issues), Title: title, Body: body, Author: by, State: forge.Open},
		id:   r.forge.nextID(), repo: r, isIssue: true, created: now, updated: now,
	}
	r.issues = append(r.issues, issue)
	return issue.Number
}

func (r *Repo) nextNumber(ofItsKind []*pull) int {
	if r.forge.quirks.sharedNumbers {
		return len(r.pulls) + len(r.issues) + 1
	}
	return len(ofItsKind) + 1
}

func numbered(all []*pull, number int) *pull {
	if i, found := slices.BinarySearchFunc(all, number, func(p *pull, number int) int { return p.Number - number }); found {
		return all[i]
	}
	return nil
}

func (r *Repo) conversation(c forge.Conversation) *pull {
	if c.IsIssue() {
		return numbered(r.issues, c.Issue)
	}
	return r.pull(c.Pull)
}

func (r *Repo) actOnIssue(number int, do func(*pull)) error {
	return r.actIn(forge.Conversation{Issue: number}, func(p *pull) error {
		do(p)
		return nil
	})
}

// LabelIssue adds a label, or takes it off and adds it again. It asks for no role, as a template does not.
func (r *Repo) LabelIssue(by *User, number int, label string) error {
	return r.actOnIssue(number, func(p *pull) {
		p.Labels = adding(p.Labels, label)
		p.recordEvent(timelineEvent{name: "labeled", by: by, label: label})
		p.changed(change{what: issueLabeled, by: by, label: label})
	})
}

// UnlabelIssue takes a label off.
func (r *Repo) UnlabelIssue(by *User, number int, label string) error {
	return r.actOnIssue(number, func(p *pull) {
		p.Labels, p.updated = without(p.Labels, label), time.Now()
		p.recordEvent(timelineEvent{name: "unlabeled", by: by, label: label})
	})
}

// AssignIssue adds an assignee, which an App cannot be.
func (r *Repo) AssignIssue(by *User, number int, to *User) error {
	if to.Bot && r.forge.Kind() == GitHub {
		return errNotOnThisKind
	}
	return r.actOnIssue(number, func(p *pull) {
		p.assigned = append(p.assigned, to)
		p.recordEvent(timelineEvent{name: "assigned", by: by, assignee: to})
		p.changed(change{what: issueAssigned, by: by, assignee: to})
	})
}

// EditIssue replaces an issue's title and text.
func (r *Repo) EditIssue(by *User, number int, title, body string) error {
	return r.actOnIssue(number, func(p *pull) {
		p.updated = time.Now()
		if title != p.Title {
			p.record("renamed", by)
		}
		if body != p.Body {
			p.edited = p.updated
			if r.forge.Kind() == GitLab {
				p.record("described", by)
			}
		}
		p.Title, p.Body = title, body
	})
}

// CloseIssue closes an issue.
func (r *Repo) CloseIssue(number int) error {
	return r.actOnIssue(number, func(p *pull) { p.State = forge.Closed })
}

// MakeConfidential hides an issue from outsiders, as only GitLab can.
func (r *Repo) MakeConfidential(number int) error {
	return r.actOnIssue(number, func(p *pull) { p.confidential = true })
}

// IssueReactions returns the reactions to the issue itself.
func (r *Repo) IssueReactions(number int) (reactions []Reaction) {
	_ = r.actOnIssue(number, func(p *pull) { reactions = p.reactions }) // a missing issue has none
	return reactions
}

// openByUpdate has the last changed first.
func openByUpdate(all []*pull) []*pull {
	open := slicesx.Filter(all, func(p *pull) bool { return p.State == forge.Open })
	slices.SortStableFunc(open, func(a, b *pull) int { return byUpdate(b, a) })
	return open
}
