// Package land merges a chain from the bottom up. A Landing has the rules, and Landings does the I/O.
// It is a part of the program, and no API.
package land

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	// Timeout is how long one pull request may take to become ready and be merged.
	Timeout = 24 * time.Hour
	// Grace is how long the checks of a fresh head have to appear.
	Grace = time.Minute
	// StartDelay is how long CI has to start by itself, where the bot can start it.
	StartDelay = 15 * time.Second
	// MaxCatchUps is how often one pull request is brought onto a trunk that keeps moving.
	MaxCatchUps = 5

	// queueLag is how long a forge may show a pull request as neither queued nor merged.
	queueLag = 3 * time.Second
	// runLag is how long a run may take to end after its last job. No webhook tells of that.
	runLag       = 5 * time.Second
	shortestPoll = time.Second
	longestPoll  = 2 * time.Minute
)

// Landing is one writer's order to merge a chain. It is stored as JSON.
type Landing struct {
	ID string `json:"id"`
	// Order is the comment that gave it, without its text.
	Order forge.Comment `json:"order"`
	Trunk string        `json:"trunk"`
	Steps []*Step       `json:"steps"`
	Options
	// Watched is set if a watch began it. Related are then the pull requests on which a cancel ends that.
	Watched bool  `json:"watched,omitempty"`
	Related []int `json:"kin,omitempty"`
	// Baseline is nil until RecordBaseline.
	Baseline *Baseline `json:"precedent,omitempty"`
	// Cautions are the rules that its restacks will trip.
	Cautions []graph.Caution `json:"cautions,omitempty"`
	// Held are all pull requests that have been in its chain. Their restacks are put off until it ends.
	Held []int `json:"held,omitempty"`

	// TurnAt is when the turn of the next step began.
	TurnAt time.Time `json:"turnAt"`
	Wait   Wait      `json:"wait,omitzero"`
	WaitAt time.Time `json:"waitAt,omitzero"`

	Stop *Stop `json:"stop,omitempty"`
	// StillQueued means that it stopped, and the forge would not take the next step out of its queue.
	StillQueued bool `json:"stillQueued,omitempty"`
	// ClosedAt is when all that its end calls for was done.
	ClosedAt time.Time `json:"closedAt,omitzero"`
}

// Options are how a landing was ordered.
type Options struct {
	Method forge.Method `json:"method,omitempty"`
	// NoChecks merges where the bot would ask about CI that has given no verdict.
	NoChecks bool `json:"noChecks,omitempty"`
}

// Basis is why a pull request is merged without the verdict of CI.
type Basis string

// The bases. One whose CI has passed, or in a repository that has none, needs none.
const (
	NoneApplies Basis = "none-applies"
	OnOrder     Basis = "on-order"
)

// Step is one pull request of a landing.
type Step struct {
	Number int    `json:"number"`
	Link   string `json:"link"`
	Branch string `json:"branch"`
	// Head is the only commit that may be merged. It follows the bot's own restacks.
	Head string `json:"head"`
	// FreshAt is the last time that something may have started checks.
	FreshAt time.Time `json:"freshAt"`
	// Busy is set while a check is under way, and BusyAt is when the last one was seen to end.
	Busy   bool      `json:"busy,omitempty"`
	BusyAt time.Time `json:"busyAt,omitzero"`
	// Checks names the outside checks that its head must have, and Final those that it had at the last look.
	Checks []string `json:"checks,omitempty"`
	Final  []string `json:"final,omitempty"`
	// Red names the checks that had failed when the landing began. A restack drops their verdicts, which must not pass for a mend.
	Red []string `json:"red,omitempty"`

	// WasDraft is set if the landing has seen it as a draft.
	WasDraft bool `json:"wasDraft,omitempty"`
	// Disabled says of the paths of some workflows whether they are switched off.
	Disabled map[string]bool `json:"disabled,omitempty"`
	Start    Start           `json:"start,omitzero"`
	// Restarted means that it was given a new head to start CI.
	Restarted bool `json:"restarted,omitempty"`
	// Barred says, in Markdown, which rules forbid an empty commit.
	Barred string `json:"barred,omitempty"`
	Basis  Basis  `json:"basis,omitempty"`

	// Native is set once it has been seen in a stack that the forge rebases itself.
	Native  bool    `json:"native,omitempty"`
	Request Request `json:"request,omitzero"`

	Rewritten bool `json:"rewritten,omitempty"`
	CatchUps  int  `json:"catchUps,omitempty"`
	// Asked is set before the forge is asked to merge it, and stays unless the forge says no.
	Asked  bool `json:"asked,omitempty"`
	Queued bool `json:"queued,omitempty"`
	Merged bool `json:"merged,omitempty"`
}

// Begin pins the pull requests from the bottom of a chain up to top.
func Begin(id string, order forge.Comment, top *graph.Node, now time.Time) *Landing {
	order.Body = ""
	l := &Landing{ID: id, Order: order, Trunk: top.Root().Onto, TurnAt: now}
	for _, n := range top.Line() {
		p := n.PR
		l.Steps = append(l.Steps, &Step{Number: p.Number, Link: p.Link, Branch: p.Branch, Head: p.Head, Native: p.NativeStack, FreshAt: p.CreatedAt})
	}
	return l
}

// Next is the lowest step that is not merged, or nil.
func (l *Landing) Next() *Step {
	return slicesx.Find(l.Steps, func(s *Step) bool { return !s.Merged })
}

// Active reports whether it may still merge something.
func (l *Landing) Active() bool { return l.Stop == nil && l.Next() != nil }

// Has reports whether a pull request is one of its steps.
func (l *Landing) Has(number int) bool {
	return slices.ContainsFunc(l.Steps, func(s *Step) bool { return s.Number == number })
}

// Concerns reports whether a command in a conversation may bear on it.
func (l *Landing) Concerns(in forge.Conversation) bool {
	return l.Has(in.Pull) || in == l.Order.Conversation || slices.Contains(l.Related, in.Pull)
}

// orderedHead looks past a restack that the bot has made since the order.
func (l *Landing) orderedHead(p *graph.PR) string {
	if p.Moved != nil && p.Moved.To == p.Head && !p.Moved.Absorbed && p.Moved.At.After(l.Order.CreatedAt) {
		return p.Moved.From
	}
	return p.Head
}

// CheckAge returns a stop if a step's head is newer than the order, which may have
// reached the bot late. Without a delivery, only its committer's clock tells.
func (l *Landing) CheckAge(s *Step, pushed, committed time.Time) *Stop {
	if committed.After(l.TurnAt) {
		committed = time.Time{} // that clock is wrong
	}
	if pushed.After(l.Order.CreatedAt) || committed.After(l.Order.CreatedAt) {
		return s.stop(Pushed, s.Head)
	}
	s.expectChecks(pushed)
	s.expectChecks(committed)
	return nil
}

// Await notes what the next step waits for.
func (l *Landing) Await(wait Wait, now time.Time) {
	if wait.For != l.Wait.For || l.WaitAt.Before(l.TurnAt) {
		l.WaitAt = now
	}
	wait.runsOnly = wait.runsOnly && !slices.Equal(wait.Checks, l.Wait.Checks)
	l.Wait = wait
}

// Overdue returns the stop of a landing that has waited too long, or nil.
func (l *Landing) Overdue(now time.Time) *Stop {
	if now.Sub(l.TurnAt) < Timeout {
		return nil
	}
	return l.Next().stop(TimedOut, "")
}

// NextLook is when to ask the forge again, in case no webhook comes. The longer a wait has been, the later.
func (l *Landing) NextLook(now time.Time) time.Time {
	longest := longestPoll
	if l.Wait.runsOnly {
		longest = runLag
	}
	return now.Add(min(max(now.Sub(l.WaitAt)/4, shortestPoll), longest))
}

func (s *Step) expectChecks(at time.Time) {
	if at.After(s.FreshAt) {
		s.FreshAt = at
	}
}

// checkNames lists the checks that are not the bot's own.
func checkNames(checks []forge.CheckResult) []string {
	var names []string
	for _, check := range checks {
		if !forge.OwnStatus(check.Name) {
			names = append(names, check.Name)
		}
	}
	return names
}

// DigestChecks changes whenever CI has something new to say of a pull request.
func DigestChecks(r forge.Readiness) string {
	digest := sha256.New()
	fmt.Fprintln(digest, r.CI)
	for _, check := range r.Checks {
		if check.Source != forge.FromRun { // a landing adds the runs that follow others
			fmt.Fprintln(digest, check.Name, check.State, check.URL)
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
