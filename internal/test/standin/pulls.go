package standin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Pull is a pull request at one moment.
type Pull struct {
	Number      int
	Title, Body string
	Author      *User
	State       forge.PullState
	Draft       bool
	Labels      []string
	Base        string
	Branch      string
	Head        string
	// Landed is the tip of Base after the merge, even where the API does not say.
	Landed  string
	Reviews []Review
	// Assignees and Reviewers are logins. The latter have been asked for a review.
	Assignees, Reviewers []string
	// QuickActions are those that GitLab found in comments, such as "/merge".
	QuickActions []string
}

// pull is a pull request or, without branches, a plain issue.
type pull struct {
	Pull
	isIssue, confidential   bool
	id                      int64
	repo, source            *Repo
	created, updated, ended time.Time
	mergedBy                *User
	method                  Method
	squash                  bool // GitLab's box for it is ticked
	stack                   []*pull
	merges                  []*asyncMerge
	unknownAnswers          int
	threads                 []*thread
	queueBranch             string
	timeline                []timelineEvent
	// minorReviews are the reviews that decide nothing: pending ones, and those that GitHub makes of a lone line comment.
	minorReviews []*Review
	assigned     []*User
	edited       time.Time // an issue's text
	reactions    []Reaction
	// versions are the heads that it has had.
	versions []version
}

type version struct {
	id   int64
	head string
	at   time.Time
}

type timelineEvent struct {
	id       int64
	name     string
	by       *User
	at       time.Time
	label    string
	assignee *User
}

// Why a forge refuses something. Each protocol has its own words for these.
var (
	errNotOpen       = errors.New("the pull request is not open")
	errMerged        = errors.New("the pull request is merged")
	errNoBase        = errors.New("the base branch does not exist")
	errNoBranch      = errors.New("the head branch does not exist")
	errRewritten     = errors.New("the head branch was force-pushed")
	errNoCommits     = errors.New("the base has all the commits")
	errDuplicate     = errors.New("another open pull request has the same branches")
	errStacked       = errors.New("the pull request is in a native stack")
	errUnmergeable   = errors.New("the pull request cannot be merged")
	errNotOnThisKind = errors.New("this forge has no such feature")
)

// NewPull describes a pull request to open.
type NewPull struct {
	Branch string
	Base   string // DefaultBranch if empty
	Title  string // the subject of its last commit if empty
	Body   string
	Draft  bool
	Fork   *Repo // where Branch is, if not in the same repository
}

// Open opens a pull request and returns its number.
func (r *Repo) Open(by *User, n NewPull) (int, error) {
	defer r.forge.lock()()
	p, err := r.open(by, n)
	if err != nil {
		return 0, err
	}
	return p.Number, nil
}

func (r *Repo) open(by *User, n NewPull) (*pull, error) {
	source := cmp.Or(n.Fork, r)
	if source.branches[n.Branch] == "" {
		if err := source.notice(by); err != nil {
			return nil, err
		}
	}
	p := &pull{
		Pull: Pull{Number: r.nextNumber(r.pulls), Body: n.Body, Author: by, State: forge.Open, Draft: n.Draft, Base: cmp.Or(n.Base, DefaultBranch), Branch: n.Branch},
		id:   r.forge.nextID(), repo: r, source: source, created: time.Now(),
	}
	p.Head = source.branches[n.Branch]
	if p.Head == "" {
		return nil, errNoBranch
	}
	p.Title = cmp.Or(n.Title, r.forge.history[p.Head].subject)
	if err := p.checkBase(p.Base); err != nil {
		return nil, err
	}
	r.pulls, p.versions = append(r.pulls, p), []version{{p.id, p.Head, p.created}}
	p.changed(change{what: opened, by: by})
	return p, r.writeHeadRefs(p)
}

func (p *pull) checkBase(base string) error {
	r := p.repo
	switch {
	case r.forge.quirks.strict && r.branches[base] == "":
		return errNoBase
	case r.forge.quirks.strict && r.forge.history.contains(r.branches[base], p.source.branches[p.Branch]), p.source == r && base == p.Branch:
		return errNoCommits
	case slices.ContainsFunc(r.pulls, func(other *pull) bool {
		return other != p && other.State == forge.Open && other.source == p.source && other.Branch == p.Branch && other.Base == base
	}):
		return errDuplicate
	}
	return nil
}

func byUpdate(a, b *pull) int { return a.updated.Compare(b.updated) }

func (r *Repo) pull(number int) *pull { return numbered(r.pulls, number) }

// Pulls returns the pull requests of every state, oldest first.
func (r *Repo) Pulls() []Pull {
	defer r.forge.lock()()
	return slicesx.Map(r.pulls, func(p *pull) Pull { return p.Pull })
}

// Pull returns a pull request, or the zero value if there is none of that number.
func (r *Repo) Pull(number int) Pull {
	defer r.forge.lock()()
	if p := r.pull(number); p != nil {
		return p.Pull // its slices are replaced, never changed in place
	}
	return Pull{}
}

// act does something to a pull request under the lock.
func (r *Repo) act(number int, do func(*pull) error) error {
	return r.actIn(forge.Conversation{Pull: number}, do)
}

// actIn is act for a pull request or an issue.
func (r *Repo) actIn(c forge.Conversation, do func(*pull) error) error {
	defer r.forge.lock()()
	p := r.conversation(c)
	if p == nil {
		return fmt.Errorf("%s has no %s", r.name, c.Name())
	}
	if err := do(p); err != nil {
		return fmt.Errorf("%s: %w", c.Name(), err)
	}
	return nil
}

// actOnOpen is act for what needs an open pull request.
func (r *Repo) actOnOpen(number int, do func(*pull) error) error {
	return r.act(number, func(p *pull) error {
		if p.State != forge.Open {
			return errNotOpen
		}
		return do(p)
	})
}

func (p *pull) changed(c change) {
	p.updated = time.Now()
	c.pull = p
	p.repo.emit(c)
}

func (p *pull) record(event string, by *User) { p.recordEvent(timelineEvent{name: event, by: by}) }

func (p *pull) recordEvent(e timelineEvent) {
	e.id, e.at = p.repo.forge.nextID(), time.Now()
	p.timeline = append(p.timeline, e)
}

// Close closes a pull request without merging it.
func (r *Repo) Close(by *User, number int) error {
	return r.actOnOpen(number, func(p *pull) error {
		p.close(by)
		return p.dequeue(by)
	})
}

func (p *pull) close(by *User) {
	p.State, p.ended = forge.Closed, time.Now()
	p.record("closed", by)
	p.changed(change{what: closed, by: by})
}

// Reopen opens a closed pull request again.
func (r *Repo) Reopen(by *User, number int) error {
	return r.act(number, func(p *pull) error { return p.reopen(by) })
}

func (p *pull) reopen(by *User) error {
	f := p.repo.forge
	tip := p.source.branches[p.Branch]
	switch {
	case p.State == forge.Open:
		return nil
	case p.State == forge.Merged:
		return errMerged
	case tip == "":
		return errNoBranch
	case f.quirks.strict && !f.history.contains(tip, p.Head):
		return errRewritten
	}
	if err := p.checkBase(p.Base); err != nil {
		return err
	}
	p.State, p.ended, p.Head = forge.Open, time.Time{}, tip
	p.record("reopened", by)
	p.changed(change{what: reopened, by: by})
	return p.repo.writeHeadRefs(p)
}

// Retarget changes a pull request's base.
func (r *Repo) Retarget(by *User, number int, base string) error {
	return r.act(number, func(p *pull) error { return p.retarget(by, base) })
}

func (p *pull) retarget(by *User, base string) error {
	switch {
	case p.State != forge.Open:
		return errNotOpen
	case p.stack != nil:
		return errStacked
	case p.Base == base:
		return nil
	}
	if err := p.checkBase(base); err != nil {
		return err
	}
	p.setBase(by, base, "base_ref_changed")
	return nil
}

func (p *pull) setBase(by *User, base, event string) {
	former := p.Base
	p.Base = base
	if p.repo.forge.quirks.projectWideGate && p.repo.rules.Gate.DismissStale { // GitLab does so whatever becomes of the diff
		p.dismissApprovals()
	}
	p.record(event, by)
	p.changed(change{what: retargeted, by: by, former: former})
}

// SetBody replaces a pull request's description.
func (r *Repo) SetBody(by *User, number int, body string) error {
	return r.act(number, func(p *pull) error {
		p.describe(by, p.Title, body)
		return nil
	})
}

func (p *pull) describe(by *User, title, body string) {
	if title != p.Title || body != p.Body {
		p.Title, p.Body = title, body
		p.changed(change{what: described, by: by})
	}
}

// Label adds a label.
func (r *Repo) Label(by *User, number int, label string) error {
	return r.act(number, func(p *pull) error {
		p.setLabel(by, label, labeled)
		return nil
	})
}

// Unlabel takes a label off.
func (r *Repo) Unlabel(by *User, number int, label string) error {
	return r.act(number, func(p *pull) error {
		p.setLabel(by, label, unlabeled)
		return nil
	})
}

func (p *pull) setLabel(by *User, label string, what changeKind) {
	p.Labels = without(p.Labels, label)
	if what == labeled {
		p.Labels = append(p.Labels, label)
	}
	p.changed(change{what: what, by: by, label: label})
}

// SetDraft makes a pull request a draft, or ready for review.
func (r *Repo) SetDraft(by *User, number int, draft bool) error {
	return r.actOnOpen(number, func(p *pull) error {
		p.setDraft(by, draft)
		return nil
	})
}

func (p *pull) setDraft(by *User, draft bool) {
	what := readied
	p.Draft = draft
	if draft {
		what = drafted
	} else {
		p.record("ready_for_review", by)
	}
	p.changed(change{what: what, by: by})
}
