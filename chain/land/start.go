package land

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Action is what the bot does to get the next step further.
type Action int

// The actions. Each but CatchUp is to start CI.
const (
	// CatchUp restacks it onto the head of the trunk, since the forge would not merge it as it is.
	CatchUp Action = iota + 1
	// StartCI asks the forge, and leaves the head alone.
	StartCI
	// Restack is CatchUp, for the sake of a new head.
	Restack
	// EmptyCommit makes a new head where a restack would make none, or none that starts CI.
	EmptyCommit
)

// Start is what the forge answered when it was asked to start CI for a head.
type Start struct {
	Head  string        `json:"head"`
	State forge.CIState `json:"state"`
}

const notAsked forge.CIState = "not-asked"

func (s *Step) started() forge.CIState {
	if s.Start.Head != s.Head {
		return notAsked
	}
	return s.Start.State
}

// Performed notes an action. answer is what the forge said to a StartCI.
func (s *Step) Performed(action Action, answer forge.CIState, now time.Time) {
	switch action {
	case CatchUp:
		s.CatchUps++
	case Restack, EmptyCommit:
		s.Restarted = true
	case StartCI:
		s.Start = Start{s.Head, answer}
		if answer == forge.CIBegun {
			s.expectChecks(now)
		}
	}
}

// start returns what would close some of the gaps and is due, or zero. It makes one new head
// for a step, and a second only if the first could not have started CI.
func (l *Landing) start(f Facts, gaps []Gap) Action {
	s := l.Next()
	due := slicesx.Filter(gaps, func(gap Gap) bool {
		at, startable := l.startsAt(f, gap)
		return startable && !f.Now.Before(at)
	})
	has := func(why Reason) bool { return slices.ContainsFunc(due, func(gap Gap) bool { return gap.Why == why }) }
	switch {
	case len(due) == 0 || f.Draft:
		return 0
	case has(NoPipeline) && s.started() == notAsked:
		return StartCI
	case !f.MayPush || s.Barred != "":
		return 0
	case !f.HoldsTrunk && !s.Restarted && (!f.OwnHead || !l.NoChecks):
		return Restack
	case !f.OwnHead || f.SkipsCI || has(SkippedJobs):
		return EmptyCommit
	}
	return 0
}

// startsAt is when a gap has had its time to close by itself, if the bot can do anything for it.
func (l *Landing) startsAt(f Facts, gap Gap) (at time.Time, startable bool) {
	s := l.Next()
	switch gap.Why {
	case NoPipeline:
		return s.FreshAt.Add(StartDelay), s.started() == notAsked || s.started() == forge.CIUnstarted
	case NotRun, NotRunYet:
		switch {
		case f.SkipsCI, f.Retargeted && gap.Why == NotRun:
			return time.Time{}, true
		case f.Retargeted:
			return s.FreshAt.Add(StartDelay), true
		}
		return s.FreshAt.Add(Grace), true
	case SkippedJobs:
		if f.Retargeted {
			return time.Time{}, true
		}
		return s.FreshAt.Add(StartDelay), true // marking it ready may start a run
	case Silent, NeverReported, Expected:
		// One that waits for other checks may yet come.
		at := slices.MaxFunc([]time.Time{s.FreshAt.Add(StartDelay), s.BusyAt.Add(Grace)}, time.Time.Compare)
		return at, (f.Retargeted || f.SkipsCI) && (gap.Why == Expected || !l.NoChecks)
	default:
		return time.Time{}, false
	}
}

// mayYetClose reports whether gaps are too young to be given up on. Whoever has
// ordered a merge without checks has seen the silence that came before the order.
func (l *Landing) mayYetClose(f Facts, gaps []Gap) bool {
	s := l.Next()
	since := slices.MaxFunc([]time.Time{s.FreshAt, s.BusyAt}, time.Time.Compare)
	startable := slices.ContainsFunc(gaps, func(gap Gap) bool {
		_, startable := l.startsAt(f, gap)
		return startable
	})
	if l.NoChecks && !startable && since.Before(l.Order.CreatedAt.Add(time.Second)) { // forges cut the order's time to seconds
		return false
	}
	return f.Now.Sub(since) < Grace
}
