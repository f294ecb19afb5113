package watch

import "github.com/agentharness/agent-harness/chain/graph"

// State is how a watched pull request stands.
type State string

// The states. Each names the fields of a Reason that go with it.
const (
	// Settling lasts a moment: a restack is owed, or the forge has yet to catch up.
	Settling     State = "settling"
	Repairing    State = "repairing"     // Cause, About, Attempt, Of
	Rerunning    State = "rerunning"     // About
	AwaitsOthers State = "awaits-others" // About has failed, and Checks have not ended
	BaseFails    State = "base-fails"    // About
	NotItsTurn   State = "not-its-turn"  // Other has a run or a landing
	Waiting      State = "waiting"       // the fields from Checks on; Other is its parent
	Ready        State = "ready"
	Landing      State = "landing" // Detail is what that waits for
	LandedByHand State = "landed-by-hand"

	NothingToChange State = "nothing-to-change" // Cause, About
	Braked          State = "braked"            // Cause, About, Brake
	NotOurs         State = "not-ours"          // Cause, About
	LeftAlone       State = "left-alone"        // Verdict
	NotRestacked    State = "not-restacked"
	Retargeted      State = "retargeted" // Other is its trunk now
	Refused         State = "refused"    // Detail
	Delayed         State = "delayed"    // Detail
)

// Reason says what a watch does for a pull request, or why it does nothing.
type Reason struct {
	State State
	Cause Cause
	// About names checks, reviewers or files, as Cause has it.
	About       []string
	Attempt, Of int
	Brake       Brake
	Verdict     graph.Verdict
	Other       string
	// Detail is finished Markdown.
	Detail string

	// Checks are under way. Red are those that have not passed, and start no repair.
	Checks, Red []string
	Draft       bool
	// Objectors have requested changes, and Changes is the forge's word that someone has.
	Objectors []string
	Changes   bool
	// Unapproved means that no writer has approved its diff. Lapsed are those who approved another.
	Unapproved bool
	Lapsed     []string
	// Approvals is how many more the forge's rules want.
	Approvals int
}

func (r Reason) awaitsReview() bool {
	return r.Objectors != nil || r.Changes || r.Unapproved || r.Approvals > 0
}
