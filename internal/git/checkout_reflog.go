package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// ReflogEntry is one move of a ref.
type ReflogEntry struct {
	To      string
	At      time.Time
	Message string
}

// Committed reports whether the move made the commit, and did not just go to it.
func (e ReflogEntry) Committed() bool {
	return strings.HasPrefix(e.Message, "commit") || strings.HasPrefix(e.Message, "cherry-pick") || strings.HasPrefix(e.Message, "revert")
}

// Amended reports whether the new commit replaces the one before.
func (e ReflogEntry) Amended() bool { return strings.HasPrefix(e.Message, "commit (amend)") }

// Placed reports whether the branch was created at the commit, or reset to it.
func (e ReflogEntry) Placed() bool {
	return strings.HasPrefix(strings.ToLower(e.Message), "branch:") || strings.HasPrefix(e.Message, "reset:")
}

// CreatedFrom is the revision that the branch was created at, as it was typed, or "" if the move was another.
func (e ReflogEntry) CreatedFrom() string {
	if start, created := strings.CutPrefix(e.Message, "branch: Created from "); created {
		return start
	}
	return ""
}

// Carried reports whether the move is the work of a rebase of another branch, with --update-refs.
func (e ReflogEntry) Carried() bool { return e.Message == "rewritten during rebase" }

// RenamedFrom is the branch's name before the move, or "" if that was no renaming.
func (e ReflogEntry) RenamedFrom() string {
	rest, renamed := strings.CutPrefix(e.Message, "Branch: renamed refs/heads/")
	if !renamed {
		return ""
	}
	name, _, _ := strings.Cut(rest, " ")
	return name
}

// Reflogs maps the full name of each branch, here and at the remote, to its moves, newest first.
func (c *Checkout) Reflogs(ctx context.Context) (map[string][]ReflogEntry, error) {
	logs := map[string][]ReflogEntry{}
	out, err := c.run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gD %H %gs",
		"--glob=refs/heads/*", "--glob="+c.RemotePrefix()+"*", "--")
	for line := range strings.Lines(out) {
		ref, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "@{")
		date, rest, _ := strings.Cut(rest, "} ")
		id, message, _ := strings.Cut(rest, " ")
		if seconds, err := strconv.ParseInt(date, 10, 64); err == nil {
			logs[ref] = append(logs[ref], ReflogEntry{To: id, At: time.Unix(seconds, 0), Message: message})
		}
	}
	return logs, err
}
