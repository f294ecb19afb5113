package forge

import (
	"fmt"
	"strings"
	"time"
)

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

// HandOverLabel hands an issue over to the bot, in any letter case.
const HandOverLabel = "harness"

// IsHandOverLabel reports whether a label's name is HandOverLabel.
func IsHandOverLabel(name string) bool { return strings.EqualFold(name, HandOverLabel) }

// HandOver is a way to give an issue to the bot without a word.
type HandOver string

// The ways of a hand-over.
const (
	ByLabel      HandOver = "label"
	ByAssignment HandOver = "assignment"
)

// IssueChange is an open issue in a list of those that have changed.
type IssueChange struct {
	Number    int
	UpdatedAt time.Time
	// HandedOver is set if it has the label or the bot for an assignee.
	HandedOver bool
}
