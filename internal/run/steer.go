package run

import (
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Steer is what a writer added to a run while that was under way.
type Steer struct {
	// ID names its command, so that repeating that adds nothing.
	ID   string `json:"id"`
	By   string `json:"by"`
	Text string `json:"text"`
	// Path and Line are where it was written, if that was on a file of the pull request.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (s Steer) place() string {
	switch {
	case s.Path == "":
		return ""
	case s.Line == 0:
		return fmt.Sprintf("(Written on %q in the pull request.)\n", s.Path)
	}
	return fmt.Sprintf("(Written at line %d of %q in the pull request.)\n", s.Line, s.Path)
}

// Steering is a run's steers, oldest first, and how far they have got.
type Steering struct {
	Steers []Steer `json:"steers,omitempty"`
	// Followed counts the steers that the run's work follows.
	Followed int `json:"heard,omitempty"`
	// HandedBack is how many there were when finished work last went back to a runner for their sake.
	HandedBack int `json:"handedBack,omitempty"`
}

// Has reports whether a command has added its steer.
func (s Steering) Has(id string) bool {
	return slices.ContainsFunc(s.Steers, func(steer Steer) bool { return steer.ID == id })
}

// Texts is what agents are given of the steers.
func (s Steering) Texts() []string {
	return slicesx.Map(s.Steers, func(steer Steer) string { return steer.place() + steer.Text })
}

// Owed reports whether the work has yet to follow a steer.
func (s Steering) Owed() bool { return s.Followed < len(s.Steers) }

// Overtakes reports whether a job that followed so many may have ended before the last steer could
// reach it. If it was handed back with all of them, its runner does not follow steers.
func (s Steering) Overtakes(followed int) bool { return max(followed, s.HandedBack) < len(s.Steers) }
