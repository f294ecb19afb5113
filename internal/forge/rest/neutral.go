package rest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// SplitName splits "owner/name".
func SplitName(name string) (owner, repo string, err error) {
	owner, repo, _ = strings.Cut(name, "/")
	for _, part := range []string{owner, repo} {
		if part == "" || part == "." || part == ".." || strings.ContainsAny(part, "/?#% \t\r\n") {
			return "", "", fmt.Errorf("%q is not a repository's name in the form owner/name: %w", name, forge.ErrNotFound)
		}
	}
	return owner, repo, nil
}

// SameRepo fails if a request by name reached another repository than the one meant.
func SameRepo(want forge.Repo, id int64) error {
	if id != want.ID {
		return fmt.Errorf("the repository was renamed or deleted, and %s now names another one: %w", want.Name, forge.ErrNotFound)
	}
	return nil
}

// RulePhrase pairs a rule with a phrase, in lower case, of a forge's refusal of a push.
type RulePhrase struct {
	Phrase string
	Rule   forge.Rule
}

// RefusedBy returns the rule of the first of the phrases that git printed.
// Each phrase must hold a space, so that no branch's name can pass for it.
func RefusedBy(output string, phrases []RulePhrase) forge.Rule {
	// Forges wrap their lines, and git puts a prefix before each.
	text := strings.ToLower(excerpt.OneLine(strings.ReplaceAll(output, "remote:", "")))
	for _, known := range phrases {
		if strings.Contains(text, known.Phrase) {
			return known.Rule
		}
	}
	return forge.RuleUnknown
}

// Applied fails unless a forge that answered a change with success also made it.
func Applied(after forge.Pull, done bool) error {
	if !done {
		return fmt.Errorf("the forge left %s %s and aimed at %s: %w", after.Link, after.State, after.Base, forge.ErrRejected)
	}
	return nil
}

// PullNumber is the id of a pull request in a list.
func PullNumber(p forge.Pull) int { return p.Number }

// CommentID is the id of a comment in a list.
func CommentID(c forge.Comment) int64 { return c.ID }

// FromBranch keeps the pull requests whose head is this branch of their own
// repository. No forge's filter tells it from a fork's branch of that name.
func FromBranch(pulls []forge.Pull, branch string) []forge.Pull {
	return Distinct(slices.DeleteFunc(pulls, func(p forge.Pull) bool { return p.Fork || p.Branch != branch }), PullNumber)
}

// UpdatedSince reads a list that has the last changed first, as far back as since.
func UpdatedSince(list Pages[forge.Pull], since time.Time) ([]forge.Pull, error) {
	since = since.Truncate(time.Second) // as the forge's times are
	pulls, err := list.While(func(p forge.Pull) bool { return !p.UpdatedAt.Before(since) })
	return Distinct(pulls, PullNumber), err
}

// Title makes a title that every forge takes.
func Title(title string) string { return excerpt.Line(title, forge.MaxTitleRunes) }

// DraftPrefix is how a forge marks a draft in its title.
type DraftPrefix struct {
	Written string
	// Known matches each spelling of it.
	Known *regexp.Regexp
}

// Title gives a title the prefix, or takes it off.
func (p DraftPrefix) Title(title string, draft bool) string {
	title = p.Known.ReplaceAllString(title, "")
	if draft {
		return p.Written + Title(title)
	}
	return title
}

// SubmittedAt dates a line comment by its review, if it was drafted earlier: nobody else could read it until then.
func SubmittedAt(at time.Time, c forge.Comment) forge.Comment {
	if at.After(c.CreatedAt) {
		c.CreatedAt = at
	}
	return c
}

// ByTime sorts comments whose ids do not tell their age.
func ByTime(comments []forge.Comment) []forge.Comment {
	slices.SortStableFunc(comments, func(a, b forge.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return comments
}

// Added fails unless a forge that answered an addition with success also made it. They skip in silence what they will not add.
func Added(err error, name string, after []string) error {
	if err == nil && !slices.ContainsFunc(after, func(other string) bool { return strings.EqualFold(other, name) }) {
		return fmt.Errorf("the forge left it out: %w", forge.ErrRejected)
	}
	return err
}
