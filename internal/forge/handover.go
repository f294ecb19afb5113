package forge

import (
	"strings"
	"time"
)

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
