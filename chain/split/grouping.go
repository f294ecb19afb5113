// Package split cuts a pull request's commits into a chain, and reads and writes
// the text in which a person edits that. Only the splitter files do I/O.
// It is a part of the program, and no API.
package split

import (
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/spec"
)

// The limits keep a grouping within one comment.
const (
	MaxCommits = 500
	MaxParts   = 50
	MaxBytes   = 256 << 10

	maxSubjectBytes = 72
	maxTitleBytes   = 200
	maxBranchBytes  = 200
)

// Commit is one commit of the pull request.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`

	Message string   `json:"-"`
	Paths   []string `json:"-"`
	// Spec has the tasks that it may name, or is nil.
	Spec *spec.Spec `json:"-"`
}

// Part is one pull request of the chain.
type Part struct {
	Branch  string   `json:"branch"`
	Title   string   `json:"title"`
	Commits []Commit `json:"commits"`
}

// Grouping is a chain, from the bottom up, that has each commit up to Head once.
type Grouping struct {
	Head  string `json:"head"`
	Parts []Part `json:"parts"`
}

// Commits lists the commits of all parts, in their order.
func (g Grouping) Commits() (all []Commit) {
	for _, part := range g.Parts {
		all = append(all, part.Commits...)
	}
	return all
}

// Text is the form that Parse reads.
func (g Grouping) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "head %s\n", render.Short(g.Head))
	for _, part := range g.Parts {
		fmt.Fprintf(&text, "\npr %s %s\n", part.Branch, part.Title)
		for _, c := range part.Commits {
			fmt.Fprintf(&text, "  %s\n", c)
		}
	}
	return text.String()
}

func (c Commit) String() string {
	return strings.TrimSpace(render.Short(c.ID) + " " + clip(c.Subject, maxSubjectBytes))
}

// clip makes one line of valid text. The ellipsis counts, so that a second clip changes nothing.
func clip(text string, most int) string {
	text = excerpt.OneLine(strings.ToValidUTF8(text, "?"))
	if len(text) > most {
		return excerpt.Start(text, most-len("…"))
	}
	return text
}
