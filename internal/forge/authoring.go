package forge

import (
	"fmt"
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

// Issue is a plain issue. A confidential one has no Title and no Body.
type Issue struct {
	Number int
	Title  string
	Body   string
	URL    string
	Author User
	Open   bool
}

// MentionIssue is a sentence for a pull request's body. Every forge links it to
// the issue, and none takes it as an order to close that.
func MentionIssue(number int) string { return fmt.Sprintf("Related to #%d.", number) }

// CloseIssue is the sentence by which every forge closes the issue when the pull request merges.
func CloseIssue(number int) string { return fmt.Sprintf("Closes #%d.", number) }
