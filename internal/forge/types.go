// Package forge describes a code host in terms that are the same for all of
// them. The packages below it adapt each real one.
package forge

import "time"

// Kind names a forge in routes and stored rows.
type Kind string

// Repo identifies a repository. Forge and ID are its identity, since a name can change.
type Repo struct {
	Forge Kind   `json:"forge"`
	ID    int64  `json:"id"`
	Name  string `json:"name"` // owner/name, or the whole path under nested groups
	// Installation is the App installation that grants access, or zero.
	Installation int64 `json:"installation,omitempty"`
}

// RepoInfo is what the forge says of a repository now.
type RepoInfo struct {
	Repo
	DefaultBranch string
	CloneURL      string
	// Private is set if only those who were given access can read it. One that all of a site or an organisation can read is not.
	Private bool
}

// User is an account on a forge.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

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

// Comment is a comment in the conversation of a pull request or an issue.
type Comment struct {
	ID        int64     `json:"id"`   // grows with time within a repository
	Pull      int       `json:"pull"` // or an IssueConversation
	Author    User      `json:"author"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"createdAt"`
	Edited    bool      `json:"edited,omitempty"`
}

// Review sums up the latest verdict of each reviewer.
type Review string

// The states of a review.
const (
	Unreviewed       Review = "awaiting review"
	Approved         Review = "approved"
	ChangesRequested Review = "changes requested"
)

// StatusState is the colour of a commit status or check.
type StatusState string

// The states of a status.
const (
	Pending StatusState = "pending"
	Success StatusState = "success"
	Failure StatusState = "failure"
	// Neutral and Stopped are only written, and are no verdict. Where a forge has no such state,
	// Neutral is a success and Stopped an error.
	Neutral StatusState = "neutral"
	Stopped StatusState = "stopped"
)

// Status is a one-line verdict on a commit. Adapters shorten a long description.
type Status struct {
	Commit      string      `json:"commit"`
	Name        string      `json:"name"`
	State       StatusState `json:"state"`
	Description string      `json:"description"`
}

// Check is a status with a Markdown page, on forges that have such a thing.
type Check struct {
	Status
	// Key tells this check from others of its name on the same commit.
	Key     string
	Summary string
	// OnlySummary says that the status is set already, so a forge without such pages has nothing to do.
	OnlySummary bool
}

// Credentials let git reach a repository over HTTP.
type Credentials struct {
	Username string
	Password string
}

// Purpose says what credentials are for, so that they can be narrowed to it.
type Purpose int

const (
	// ForRestack may push people's commits, whatever files they change.
	ForRestack Purpose = iota
	// ForAgentWork may not change CI definitions, where the forge can enforce that.
	ForAgentWork
)

// Rule is a reason that a forge has to refuse a push.
type Rule string

// The rules that adapters recognise.
const (
	RuleUnknown    Rule = "unknown"
	RuleProtection Rule = "protection"
	RuleSignatures Rule = "signatures"
	RuleWorkflows  Rule = "workflows"
	RuleMergeQueue Rule = "merge-queue"
	RuleRefLimit   Rule = "ref-limit"
)
