package forge

import (
	"fmt"
	"time"
)

// PullState is where a pull request is in its life.
type PullState string

// The states of a pull request.
const (
	Open   PullState = "open"
	Merged PullState = "merged"
	Closed PullState = "closed"
)

// Pull is a pull request or a merge request.
type Pull struct {
	Number int       `json:"number"`
	Link   string    `json:"link"` // how a comment refers to it: #7 or !7
	Title  string    `json:"title"`
	URL    string    `json:"url"`
	Author User      `json:"author"`
	State  PullState `json:"state"`
	Draft  bool      `json:"draft,omitempty"`
	Labels []string  `json:"labels,omitempty"`
	// Body is only in what the API has just answered, since it is never stored.
	Body string `json:"-"`

	Base   string `json:"base"`   // the branch that it is aimed at
	Branch string `json:"branch"` // its head branch, in another repository if Fork is set
	Fork   bool   `json:"fork,omitempty"`
	// Head may lag behind the branch. It stops moving when the pull request ends.
	Head string `json:"head"`
	// HeadRef is a read-only ref of the base repository that outlives Branch.
	HeadRef string `json:"headRef"`
	// Landed is the commit that merging left at the tip of Base. It is empty
	// before the merge, and where the forge does not say.
	Landed string `json:"landed,omitempty"`
	// NativeStack is set when the forge restacks this pull request itself.
	NativeStack bool `json:"nativeStack,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	MergedAt  time.Time `json:"mergedAt,omitzero"`
}

// Review sums up the latest verdict of each reviewer.
type Review string

// The states of a review.
const (
	Unreviewed       Review = "awaiting review"
	Approved         Review = "approved"
	ChangesRequested Review = "changes requested"
)

// ErrPullExists means that the pull request is open already. PullsFrom finds it.
var ErrPullExists = fmt.Errorf("the branch has an open pull request already: %w", ErrRejected)

// MaxTitleRunes is where adapters cut a title, which leaves room for a draft's prefix.
const MaxTitleRunes = 240

// NewPull describes a pull request between two branches of one repository.
type NewPull struct {
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Draft  bool   `json:"draft,omitempty"`
}
