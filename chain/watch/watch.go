// Package watch looks after pull requests until they are merged: it has them repaired, and landed once they are approved.
// Next has the rules, a Watch keeps the books, and Watches does the I/O.
// It is a part of the program, and no API.
package watch

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// Order is a writer's word to watch, or to land. All pull requests that it covers have the same.
type Order struct {
	ID string `json:"id"`
	// Comment gave it, and is kept without its text.
	Comment forge.Comment `json:"comment"`
}

// Watch is what is remembered of one watched pull request. It is stored as JSON.
type Watch struct {
	Pull  int   `json:"pull"`
	Order Order `json:"order"`
	// MayRepair is set for the pull request that was commented on, the asker's and the bot's.
	MayRepair bool `json:"mayRepair,omitempty"`
	// Land is the order to merge it into Trunk, if there is one.
	Land  *Order `json:"land,omitempty"`
	Trunk string `json:"trunk,omitempty"`

	Seen      Observation `json:"seen"`
	ChangedAt time.Time   `json:"changedAt,omitzero"`
	// LookAt is when to ask the forge again. News makes it zero.
	LookAt time.Time `json:"lookAt,omitzero"`
	// Faults counts the passes in a row in which it could not be looked after.
	Faults int `json:"faults,omitempty"`

	AtHead AtHead `json:"atHead,omitzero"`
	// Checks names the outside checks that any of its heads has had.
	Checks []string `json:"checks,omitempty"`
	// Forks has, for its latest heads, the commit from which the diff of each was taken.
	Forks     []Change   `json:"forks,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	// Handled has the keys of the requests that a repair has dealt with.
	Handled []string `json:"heard,omitempty"`
	// ToAskAgain are the reviewers who are yet to be asked to look again.
	ToAskAgain []forge.User `json:"owed,omitempty"`

	// Round counts the pushes, reviews and commands of people, of which Command was the last command. Each releases the brakes.
	Round   int    `json:"round,omitempty"`
	Command string `json:"command,omitempty"`
	// Repairs are the repairs of this round. Only the last can be under way.
	Repairs []Repair `json:"repairs,omitempty"`
	Brake   Brake    `json:"brake,omitempty"`
	// Unverified and ChangedTests say that it holds an agent's work which is not verified, or only with changed tests.
	Unverified   bool `json:"unverified,omitempty"`
	ChangedTests bool `json:"changedTests,omitempty"`
	// InstalledOnTop says that some such work is verified only on top of the default branch's dependencies.
	InstalledOnTop bool `json:"installedOnTop,omitempty"`

	// Awaits is the id of the run that came with the order to land, until its end is taken in.
	Awaits string `json:"awaits,omitempty"`
	// Landing is the id of a landing that it may have begun, until the end of that is taken in.
	Landing string `json:"landing,omitempty"`
	Halt    *Halt  `json:"halt,omitempty"`
	// Refused says, in Markdown, why a repair or a landing could not begin or go on. It is tried again after the next look.
	Refused string `json:"refused,omitempty"`
}

// AtHead is what a new head voids.
type AtHead struct {
	// RedAt is when a check was first seen to have failed, or was run again.
	RedAt time.Time `json:"redAt,omitzero"`
	// Rerun is set before the forge is asked to run checks again. Reruns are the failures that it may have.
	Rerun  bool    `json:"rerun,omitempty"`
	Reruns []Check `json:"reruns,omitempty"`
	// Inherited names the checks that have failed on its base too, while that was at InheritedFrom.
	Inherited     []string `json:"inherited,omitempty"`
	InheritedFrom string   `json:"inheritedFrom,omitempty"`
	// Failure is a fingerprint of the output of the checks in FailureOf.
	Failure   string  `json:"failure,omitempty"`
	FailureOf []Check `json:"failureOf,omitempty"`
	// RestackedOnto is the head of its base for which a restack was last asked for.
	RestackedOnto string `json:"restackedOnto,omitempty"`
}

// Halt keeps a landing from being begun until a person has acted.
type Halt struct {
	Why string `json:"why"`
	// Head and Checks, where they are set, lift it as well when the head or the state of the checks changes.
	Head   string `json:"head,omitempty"`
	Checks string `json:"checks,omitempty"`
}

func (h *Halt) holds(s Observation) bool {
	return h != nil && (h.Head == "" || h.Head == s.Head) && (h.Checks == "" || h.Checks == s.ChecksDigest)
}

// Cause is what calls for a repair.
type Cause string

// The causes of a repair.
const (
	RedCheck Cause = "check"
	Review   Cause = "review"
	Conflict Cause = "conflict"
)

// Outcome is how a repair has ended.
type Outcome string

// The outcomes. One that is Dropped was overtaken by a push, or cancelled.
const (
	Pushed   Outcome = "pushed"
	NoChange Outcome = "no_change"
	Dropped  Outcome = "dropped"
	Failed   Outcome = "failed"
)

// Causes and Outcomes list them all.
var (
	Causes   = []Cause{RedCheck, Review, Conflict}
	Outcomes = []Outcome{Pushed, NoChange, Dropped, Failed}
)

// Brake is why nothing more is repaired until a person has acted.
type Brake string

// The brakes.
const (
	SameFailure  Brake = "same-failure"
	RepairFailed Brake = "repair-failed"
	TooMany      Brake = "too-many"
	NoTokens     Brake = "no-tokens"
)

// Repair is one run that a watch has started. It is stored before the run is.
type Repair struct {
	ID    string `json:"id"`
	Cause Cause  `json:"cause"`
	Head  string `json:"head"`
	// Failure is equal for two repairs of the same thing.
	Failure string `json:"failure"`
	// About names its checks, its reviewers or its files.
	About    []string  `json:"about"`
	Requests []Request `json:"requests,omitempty"`
	// Outcome is empty while it is under way.
	Outcome Outcome `json:"outcome,omitempty"`
	Tokens  int64   `json:"tokens,omitempty"`
}

// Asker is the writer with whose rights it is repaired.
func (w *Watch) Asker() forge.User { return w.Order.Comment.Author }

// AddOrder takes a further order. One that allows less than an earlier one takes nothing away.
func (w *Watch) AddOrder(order Order, mayRepair, land bool) {
	if mayRepair || !w.MayRepair {
		w.Order, w.MayRepair = order, mayRepair
	}
	if land {
		w.Land, w.Trunk = &order, ""
	}
	w.NoteCommand(order.ID)
}

// orders lists the order to watch, and the order to land if there is one.
func (w *Watch) orders() []Order {
	if w.Land == nil {
		return []Order{w.Order}
	}
	return []Order{w.Order, *w.Land}
}

// NoteCommand releases the brakes, once for each command.
func (w *Watch) NoteCommand(id string) {
	if id != w.Command {
		w.Command, w.LookAt = id, time.Time{}
		w.release()
	}
}

func (w *Watch) release() {
	w.Round++
	w.Repairs = slices.DeleteFunc(w.Repairs, func(r Repair) bool { return r.Outcome != "" })
	w.Brake, w.Halt, w.AtHead.Inherited = "", nil, nil
}

// Repairing returns the repair that is under way, or nil.
func (w *Watch) Repairing() *Repair {
	if last := len(w.Repairs) - 1; last >= 0 && w.Repairs[last].Outcome == "" {
		return &w.Repairs[last]
	}
	return nil
}

// Spent is the tokens of this round's repairs.
func (w *Watch) Spent() (tokens int64) {
	for _, r := range w.Repairs {
		tokens += r.Tokens
	}
	return tokens
}

// Settle takes in the end of the repair that was under way, given its run and the present head.
func (w *Watch) Settle(r *run.Run, head string) Repair {
	repair := w.Repairing()
	repair.Tokens = r.Usage.Tokens
	switch {
	case r.State == run.Done && len(r.Phases[0].Commits) > 0:
		repair.Outcome = Pushed
	case r.State == run.Done:
		repair.Outcome = NoChange
	case r.State == run.Cancelled || head != repair.Head:
		repair.Outcome = Dropped
	default:
		repair.Outcome = Failed
	}
	if r.State == run.Done {
		for _, request := range repair.Requests {
			w.Handled = append(w.Handled, request.Keys...)
			w.owe(request.By)
		}
	}
	repair.Requests, w.LookAt = nil, time.Time{}
	return *repair
}

// NoteWork notes how far the work is verified that a run has pushed to it.
func (w *Watch) NoteWork(work run.Phase) {
	if len(work.Commits) == 0 {
		return
	}
	w.Unverified = w.Unverified || !work.Verify.Passed || len(work.Verify.Commands) == 0
	w.ChangedTests = w.ChangedTests || work.ChangedTests != nil
	w.InstalledOnTop = w.InstalledOnTop || work.Verify.InstalledOnTop
}

func (w *Watch) owe(reviewer forge.User) {
	if !reviewer.Bot && !slices.Contains(w.ToAskAgain, reviewer) {
		w.ToAskAgain = append(w.ToAskAgain, reviewer)
	}
}
