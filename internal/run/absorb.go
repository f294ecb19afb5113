package run

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Absorb asks that each hunk of a run's work go to the pull request of its chain that last wrote those lines.
type Absorb struct {
	// By must still have write access when the branches move.
	By forge.User `json:"by"`
	// Only, unless it is empty, lists the pull requests that may be given a hunk. It includes the run's own.
	Only []int `json:"only,omitempty"`
}

// Placement is what came of an Absorb.
type Placement struct {
	// Checks are the verdicts on the pull requests below the run's, at their new heads. The last may be under way.
	Checks []HeadCheck `json:"checks,omitempty"`
	// Parts go from the lowest owner up to the run's own pull request. There are none if the work stays whole.
	Parts []Part `json:"parts,omitempty"`
	// Stays says why it does, in finished Markdown, if some of it belongs below.
	Stays string `json:"stays,omitempty"`
}

// HeadCheck is the verdict on a pull request with these files.
type HeadCheck struct {
	Pull   int              `json:"pull"`
	Link   string           `json:"link"`
	Tree   string           `json:"tree"`
	Verify job.Verification `json:"verify,omitzero"`
	// Stop is set if the check came to no end.
	Stop *job.Stop `json:"stop,omitempty"`
}

// Part is what one pull request got of a run's work.
type Part struct {
	Pull int    `json:"pull"`
	Link string `json:"link"`
	Head string `json:"head"`
	// Commit has its share. It is zero if the pull request was only restacked.
	Commit Commit `json:"commit,omitzero"`
	// Places are the first of those that Commit changes, and More counts the rest.
	Places []Place          `json:"places,omitempty"`
	More   int              `json:"more,omitempty"`
	Verify job.Verification `json:"verify,omitzero"`
	// ChangedTests are the phase's changed tests that Commit changes.
	ChangedTests []ChangedTest `json:"changedTests,omitempty"`
}

// Place is a line of a file, or with no Line the whole of it.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// CheckOf returns nil if a pull request has not been checked with that tree.
func (p Placement) CheckOf(pull int, tree string) *HeadCheck {
	if i := slices.IndexFunc(p.Checks, func(c HeadCheck) bool { return c.Pull == pull && c.Tree == tree }); i >= 0 {
		return &p.Checks[i]
	}
	return nil
}

// TestsOf lists the changed tests that a pull request may hold, and reports whether it was given any of the work.
// holder is the one that the run's own is, or was merged into, and has those of all above it too.
func (p Placement) TestsOf(pull int, holder bool) (tests []ChangedTest, given bool) {
	parts := p.Parts
	i := slices.IndexFunc(parts, func(part Part) bool { return part.Pull == pull })
	if i >= 0 && holder {
		parts = parts[i:]
	} else if i >= 0 {
		parts = parts[i : i+1]
	}
	for _, part := range parts {
		tests = append(tests, part.ChangedTests...)
	}
	return tests, holder || i >= 0 && parts[0].Commit.ID != ""
}

// CheckRef is where a mirror keeps the head that is being checked, while Ref keeps the work.
func (r *Run) CheckRef() string { return "refs/harness/checks/" + r.ID }
