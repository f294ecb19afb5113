package standin

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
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
	if r.forge.habits.sharedNumbers {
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
