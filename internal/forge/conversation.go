package forge

import (
	"cmp"
	"fmt"
)

// Conversation is where comments are: a pull request or an issue. One of its fields has the
// number. They are apart because GitLab counts the two apart, so a number alone can mean either.
type Conversation struct {
	Pull  int `json:"pull,omitempty"`
	Issue int `json:"issue,omitempty"`
}

// Conversation is the pull request's own.
func (p Pull) Conversation() Conversation { return Conversation{Pull: p.Number} }

// IsIssue tells the two kinds apart.
func (c Conversation) IsIssue() bool { return c.Issue != 0 }

// Number is for a forge that has one series for both kinds.
func (c Conversation) Number() int { return cmp.Or(c.Pull, c.Issue) }

// Name is "pull request 7" or "issue 7".
func (c Conversation) Name() string {
	if c.IsIssue() {
		return fmt.Sprint("issue ", c.Issue)
	}
	return fmt.Sprint("pull request ", c.Pull)
}

// LogField is its key and value in the log.
func (c Conversation) LogField() (string, int) {
	if c.IsIssue() {
		return "issue", c.Issue
	}
	return "pr", c.Pull
}
