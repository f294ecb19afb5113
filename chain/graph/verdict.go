package graph

import "slices"

// Verdict is what a plan says of one PR.
type Verdict string

// The verdicts. Those from Waiting on mean that a restack is still owed.
const (
	UpToDate    Verdict = "up-to-date"
	Behind      Verdict = "behind"
	Orphaned    Verdict = "parent-closed"
	DeadBase    Verdict = "dead-base"
	RulesHidden Verdict = "rules-hidden"
	// TrunkConflict is that of a chain's bottom, which no restack has tried to bring onto its trunk.
	TrunkConflict Verdict = "trunk-conflict"
	Moves         Verdict = "moves"

	Waiting       Verdict = "waiting"
	Deferred      Verdict = "deferred"
	Conflict      Verdict = "conflict"
	InDoubt       Verdict = "in-doubt"
	Ahead         Verdict = "ahead"
	Emptied       Verdict = "nothing-left"
	Refused       Verdict = "refused"
	Barred        Verdict = "barred"
	BaseGone      Verdict = "base-gone"
	Cyclic        Verdict = "cycle"
	TooLong       Verdict = "too-long"
	Misconfigured Verdict = "bad-settings"

	Native    Verdict = "native-stack"
	Skipped   Verdict = "skipped"
	Forked    Verdict = "fork"
	Shared    Verdict = "shared-branch"
	Untrusted Verdict = "untrusted"
	Queued    Verdict = "queued"
	Protected Verdict = "protected"
	Secrets   Verdict = "secrets"
	Paused    Verdict = "paused"
)

// Stops reports whether the PR is owed a restack that it did not get.
func (v Verdict) Stops() bool {
	return !slices.Contains([]Verdict{"", UpToDate, Behind, Orphaned, DeadBase, RulesHidden, TrunkConflict, Moves}, v)
}
