package standin

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Review is one reviewer's verdict.
type Review struct {
	By      *User
	Verdict forge.Review

	id      int64
	commit  string
	pending bool
	// summary has the review's id, words and time. It is on GitHub alone.
	summary *Comment
}

// NewReview describes a review. With no Verdict, it only comments.
type NewReview struct {
	Verdict forge.Review
	Summary string
	Lines   []LineComment
}

// LineComment starts a thread on the lines from First, if that is set, to Line.
type LineComment struct {
	Path        string
	First, Line int
	Body        string
}

// Review gives a verdict. Unreviewed is a review that only comments.
func (r *Repo) Review(by *User, number int, verdict forge.Review) error {
	return r.SubmitReview(by, number, NewReview{Verdict: verdict})
}

// SubmitReview gives a review, together with all that its author has drafted.
func (r *Repo) SubmitReview(by *User, number int, n NewReview) error {
	return r.actOnOpen(number, func(p *pull) error {
		p.submit(by, n)
		return nil
	})
}

// DraftReview adds line comments to a pending review, which GitHub shows to its author alone.
func (r *Repo) DraftReview(by *User, number int, lines ...LineComment) error {
	return r.actOnOpen(number, func(p *pull) error {
		p.draft(by, lines)
		return nil
	})
}

func (p *pull) newMinorReview(by *User) *Review {
	review := &Review{By: by, Verdict: forge.Unreviewed, id: p.repo.forge.nextID(), commit: p.Head}
	review.summary = &Comment{ID: review.id, Author: by, pull: p, review: review, created: time.Now()}
	p.minorReviews = append(p.minorReviews, review)
	return review
}

func (p *pull) draft(by *User, lines []LineComment) *Review {
	review := find(p.minorReviews, func(review *Review) bool { return review.pending && review.By == by })
	if review == nil {
		review = p.newMinorReview(by)
		review.pending = true
	}
	for _, line := range lines {
		p.addToThread(by, p.newThread(line), line.Body).review = review
	}
	return review
}

func (p *pull) review(by *User, verdict forge.Review) { p.submit(by, NewReview{Verdict: verdict}) }

func (p *pull) submit(by *User, n NewReview) {
	review, now := p.draft(by, n.Lines), time.Now()
	p.minorReviews = without(p.minorReviews, review)
	review.Verdict, review.commit, review.pending = cmp.Or(n.Verdict, forge.Unreviewed), p.Head, false
	review.summary.Body, review.summary.created = n.Summary, now
	p.Reviews = append(slices.Clip(p.Reviews), *review)
	onGitLab := p.repo.forge.Kind() == GitLab
	for _, c := range slicesx.Filter(p.threadComments(), func(c *Comment) bool { return c.review == review }) {
		c.updated = now
		if onGitLab { // a draft becomes a new note
			c.ID, c.created = p.repo.forge.nextID(), now
		}
		p.changed(change{what: commented, by: by, comment: c})
	}
	if onGitLab && review.Verdict != forge.Unreviewed {
		p.record(string(review.Verdict), by)
	}
	if onGitLab && n.Summary != "" {
		p.comment(by, n.Summary)
	}
	p.changed(change{what: reviewed, by: by, review: review})
}

// allReviews are in the order of their ids.
func (p *pull) allReviews() []Review {
	all := slices.Concat(p.Reviews, copies(p.minorReviews))
	slices.SortFunc(all, func(a, b Review) int { return cmp.Compare(a.id, b.id) })
	return all
}

// Summaries returns the summaries of a pull request's reviews on GitHub, oldest first.
func (r *Repo) Summaries(number int) []Comment {
	defer r.forge.lock()()
	p := cmp.Or(r.pull(number), &pull{}) // a missing pull request has none
	return slicesx.Map(p.Reviews, func(review Review) Comment { return *review.summary })
}

func (c *Comment) isSummary() bool { return c.review != nil && c.review.summary == c }

func (c *Comment) isDraft() bool { return c.review != nil && c.review.pending }

// allComments has the comments in threads and the summaries too.
func (r *Repo) allComments() []*Comment {
	all := slices.Clone(r.comments)
	for _, p := range slices.Concat(r.pulls, r.issues) {
		all = append(all, p.threadComments()...)
		for _, review := range p.allReviews() {
			all = append(all, review.summary)
		}
	}
	return all
}
