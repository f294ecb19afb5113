package forge

import (
	"slices"
	"time"
)

// PullReview is one review that was submitted. One that only comments is Unreviewed.
type PullReview struct {
	// ID tells it from the others of its pull request.
	ID     int64
	Author User
	State  Review
	// Commit is the head that was reviewed. It is empty, and SubmittedAt zero, where the forge does not tell.
	Commit      string
	SubmittedAt time.Time
	// Dismissed takes back its author's verdicts up to here.
	Dismissed bool
}

// CurrentVerdicts picks the verdict of each reviewer that still counts. Reviews are oldest first.
func CurrentVerdicts(reviews []PullReview) (current []PullReview) {
	for _, review := range reviews {
		if review.State == Unreviewed && !review.Dismissed {
			continue
		}
		current = slices.DeleteFunc(current, func(earlier PullReview) bool { return earlier.Author.ID == review.Author.ID })
		if !review.Dismissed {
			current = append(current, review)
		}
	}
	return current
}

// SumUp lets one objection outweigh any number of approvals.
func SumUp(reviews []PullReview) Review {
	sum := Unreviewed
	for _, review := range CurrentVerdicts(reviews) {
		if sum != ChangesRequested {
			sum = review.State
		}
	}
	return sum
}

// ApprovalRule is a rule that wants approvals, with those that count towards it.
type ApprovalRule struct {
	Required int
	// By has the ids of their authors.
	By []int64
}

// MissingWithout is how many approvals would be missing if those of some people did not count.
func (r Readiness) MissingWithout(people []User) int {
	missing := r.MissingApprovals
	for _, rule := range r.Approvals {
		others := slices.DeleteFunc(slices.Clone(rule.By), func(id int64) bool {
			return slices.ContainsFunc(people, func(person User) bool { return person.ID == id })
		})
		if len(others) < len(rule.By) {
			missing = max(missing, rule.Required-len(others))
		}
	}
	return missing
}

// Thread is a reviewer's remark and the answers to it.
type Thread struct {
	ID string // for Reply
	// Path is empty for a thread on the whole pull request.
	Path string
	// Line is as the reviewer saw it or where the forge has moved it since, and zero for a whole file.
	Line     int
	Comments []Comment // oldest first, and never none
}
