package schedule

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

const replyPrefix = "reply-"

// ReplyID names the answer to a command, and the run that it starts.
func ReplyID(c forge.Comment) string {
	if c.IsIssue() {
		return fmt.Sprintf("issue%d-%s", c.Issue, c.Ref())
	}
	return fmt.Sprintf("%d-%s", c.Pull, c.Ref())
}

// ReplyKey is the key of the one comment that answers a command, and that follows its run.
func ReplyKey(id string) string { return replyPrefix + id }

// IDOfReply undoes ReplyKey.
func IDOfReply(key string) string { return strings.TrimPrefix(key, replyPrefix) }

// AskedAfter reports whether a run's command was written after a comment.
func AskedAfter(r *run.Run, c forge.Comment) bool {
	_, number, _ := strings.Cut(r.CommandID(), "-")
	number, inSeries := strings.CutPrefix(number, string(c.Series))
	id, err := strconv.ParseInt(number, 10, 64)
	if !inSeries || err != nil { // its id is of another series
		return r.AskedAt.After(c.CreatedAt)
	}
	return id > c.ID
}
