package land

import (
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Awaited is a kind of thing that a landing waits for.
type Awaited string

// What a landing may wait for.
const (
	ForRestack     Awaited = "restack"
	ForRebase      Awaited = "rebase"
	ForForge       Awaited = "forge"
	ForMerge       Awaited = "merge"
	ForRun         Awaited = "run"
	ForCommand     Awaited = "command"
	ForWatch       Awaited = "watch"
	ForQueue       Awaited = "queue"
	ForQueueResult Awaited = "queue-word"
	ForNewChecks   Awaited = "new-checks"
	// ForRules covers all that the fields of a Wait list.
	ForRules Awaited = "rules"
)

// Wait is what stands before the next merge.
type Wait struct {
	For       Awaited  `json:"for"`
	Checks    []string `json:"checks,omitempty"`
	Approvals int      `json:"approvals,omitempty"`
	Changes   bool     `json:"changes,omitempty"`
	Draft     bool     `json:"draft,omitempty"`
	// NotAskers means that Approvals must come from others than those who asked for the pull request.
	NotAskers bool `json:"notAskers,omitempty"`
	// Detail says why one of Checks is held.
	Detail string `json:"detail,omitempty"`
	// Other is any further rule, in the forge's words.
	Other string `json:"other,omitempty"`

	// runsOnly is set at the one look that finds the jobs ended, but not yet their runs.
	runsOnly bool
}

// Cause is why a landing stops, or does not begin.
type Cause string

// The causes. Where one has a detail, its comment says what that is.
const (
	Cancelled       Cause = "cancelled" // the login
	Withdrawn       Cause = "withdrawn" // by its watch
	NotAllowed      Cause = "not-allowed"
	NativeStack     Cause = "native-stack"
	Pushed          Cause = "pushed" // the new head
	Closed          Cause = "closed"
	Retargeted      Cause = "retargeted"    // the new base
	MergedAside     Cause = "merged-aside"  // where to
	DeadBase        Cause = "dead-base"     // the link of the pull request that the base was for
	OpenBase        Cause = "open-base"     // the link of the pull request that the base is for
	NoMethod        Cause = "no-method"     // see Methods
	Unchecked       Cause = "unchecked"     // see Gaps
	NotRestacked    Cause = "not-restacked" // see Verdict
	RedCheck        Cause = "red-check"     // see Checks
	LeftQueue       Cause = "thrown-out"
	TrunkKeptMoving Cause = "outrun"
	Refused         Cause = "refused" // the forge's words
	TimedOut        Cause = "timed-out"
)

// Stop ends a landing short of its top.
type Stop struct {
	Cause Cause `json:"cause"`
	// Link is that of the pull request at fault.
	Link    string              `json:"link,omitempty"`
	Detail  string              `json:"detail,omitempty"`
	Verdict graph.Verdict       `json:"verdict,omitempty"`
	Checks  []forge.CheckResult `json:"checks,omitempty"`
	Gaps    []Gap               `json:"gaps,omitempty"`
	// Methods are those that would be allowed.
	Methods []forge.Method `json:"methods,omitempty"`
	// Seen is the DigestChecks of a stop that other checks would lift.
	Seen string `json:"seen,omitempty"`
	// Command is the id of the command that cancelled it.
	Command string `json:"command,omitempty"`
}

func (s *Step) stop(cause Cause, detail string) *Stop {
	return &Stop{Cause: cause, Link: s.Link, Detail: detail}
}

func (s *Step) notRestacked(verdict graph.Verdict) *Stop {
	return &Stop{Cause: NotRestacked, Link: s.Link, Verdict: verdict}
}
