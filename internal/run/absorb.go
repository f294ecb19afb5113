package run

import "github.com/agentharness/agent-harness/internal/forge"

// Absorb asks that each hunk of a run's work go to the pull request of its chain that last wrote those lines.
type Absorb struct {
	// By must still have write access when the branches move.
	By forge.User `json:"by"`
	// Only, unless it is empty, lists the pull requests that may be given a hunk. It includes the run's own.
	Only []int `json:"only,omitempty"`
}
