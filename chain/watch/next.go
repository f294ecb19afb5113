package watch

import (
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	// MaxCheckWait is how long a failed check waits for the others.
	MaxCheckWait = 5 * time.Minute
	// rerunLag is how long a forge may still show a failure that it runs again.
	rerunLag = time.Minute
)

// Chain is all that a decision rests on.
type Chain struct {
	// Members are its open pull requests, each before its children.
	Members []*Member
	// Trunk is the branch that its bottom belongs on.
	Trunk string
	Now   time.Time
}

// Member is one pull request of a chain. Watch is nil if it is not watched.
type Member struct {
	*Watch
	PR     *graph.PR
	Parent *Member
	// Busy is set while a run may push to it, and Droppable while that is its repair, and has not begun to.
	Busy, Droppable bool
	// ActiveLanding is its watch's landing, while that is active.
	ActiveLanding *land.Landing
}

// Action is something that is done for a watch.
type Action string

// The actions. With none, it waits.
const (
	Look        Action = "look"
	Rerun       Action = "run the failed checks again"
	ReadFailure Action = "read the output of the failed checks"
	Restack     Action = "restack"
	StartRepair Action = "start a repair"
	DropRepair  Action = "drop the repair"
	PullBrake   Action = "pull the brake"
	Land        Action = "begin a landing"
	Withdraw    Action = "withdraw the landing"
)

// Step is what comes next for one watched pull request, and why.
type Step struct {
	*Member
	Do     Action
	Reason Reason
	// Failed are the checks of a Rerun or a ReadFailure, and Repair is the one to start, without its id.
	Failed []Check
	Repair Repair
	// Until is when time alone changes the decision, if it does.
	Until time.Time
	// MayMerge lets its landing merge the head that was seen.
	MayMerge bool
}

// Next decides for each watched pull request of a chain, from the bottom up. Whoever takes a step asks again.
// One of them at a time has the turn to be pushed to or merged.
func Next(c Chain) (steps []Step) {
	turn := slicesx.Find(c.Members, func(m *Member) bool { return m.Watch != nil && m.Repairing() != nil })
	for _, m := range c.Members {
		if m.Watch == nil {
			continue
		}
		step := c.next(m)
		wantsTurn := step.MayMerge || slices.Contains([]Action{ReadFailure, Restack, StartRepair, Land}, step.Do)
		if wantsTurn && turn != nil && turn != m {
			step, wantsTurn = wait(Reason{State: NotItsTurn, Other: turn.PR.Link}), false
		}
		keepsLanding := m.ActiveLanding != nil && (step.MayMerge || step.Reason.State == Settling)
		if m.ActiveLanding != nil && !keepsLanding {
			step.Do = Withdraw
		}
		// A landing that waits for a rule of the forge's may do so for hours.
		waitsLong := keepsLanding && m.ActiveLanding.Wait.For == land.ForRules && m.ActiveLanding.Wait.Other != ""
		if turn == nil && (wantsTurn || keepsLanding) && !waitsLong {
			turn = m
		}
		step.Member = m
		steps = append(steps, step)
	}
	return steps
}

func wait(reason Reason) Step { return Step{Reason: reason} }

func (c Chain) next(m *Member) Step {
	p, seen := m.PR, m.Seen
	if repair := m.Repairing(); repair != nil && m.Droppable && m.overtakes(*repair) {
		return Step{Do: DropRepair, Reason: m.repairing(*repair, len(m.Repairs))}
	} else if !c.Now.Before(m.LookAt) || seen.Head != p.Head || seen.Base != p.Base {
		return Step{Do: Look, Reason: Reason{State: Settling}}
	} else if repair != nil {
		return wait(m.repairing(*repair, len(m.Repairs)))
	}

	switch busy := m.orBelow(func(m *Member) bool { return m.Busy }); {
	case p.Deferred:
		return wait(Reason{State: LandedByHand})
	case slices.Contains([]graph.Verdict{graph.Skipped, graph.Native, graph.Misconfigured}, seen.Hold):
		return wait(Reason{State: LeftAlone, Verdict: seen.Hold})
	case p.Paused:
		return wait(Reason{State: LeftAlone, Verdict: graph.Paused})
	case seen.Lags || m.orBelow(func(m *Member) bool { return m.PR.Recheck || m.PR.Intent != nil }) != nil:
		return wait(Reason{State: Settling})
	case busy != nil:
		return wait(Reason{State: NotItsTurn, Other: busy.PR.Link})
	case seen.Queued:
		return c.towardsMerge(m)
	case p.Verdict == graph.Conflict:
		return m.repair(Repair{Cause: Conflict, About: p.Conflicts, Failure: seen.Onto + " " + strings.Join(p.Conflicts, " ")})
	case p.Verdict.Stops():
		return wait(Reason{State: LeftAlone, Verdict: p.Verdict})
	case seen.Conflicts:
		return m.restack(Conflict)
	case seen.Requests != nil && m.MayRepair && seen.Hold == "":
		return c.onReviews(m)
	case slices.ContainsFunc(seen.Checks, Check.failed):
		return c.onFailures(m)
	}
	return c.towardsMerge(m)
}

// overtakes reports whether someone has pushed to it since a repair began, or put it out of the bot's reach.
func (m *Member) overtakes(repair Repair) bool {
	return m.PR.Head != repair.Head || m.Seen.Queued || m.PR.Paused || slices.Contains(m.PR.Labels, graph.SkipLabel)
}

// orBelow returns the nearest member, from m down, of which something holds, or nil.
func (m *Member) orBelow(is func(*Member) bool) *Member {
	for m != nil && !is(m) {
		m = m.Parent
	}
	return m
}

func (m *Member) repairing(repair Repair, attempt int) Reason {
	return Reason{State: Repairing, Cause: repair.Cause, About: repair.About, Attempt: attempt, Of: max(attempt, m.Seen.MaxRepairs)}
}

// barred returns why the watch may not push to it, or nil.
func (m *Member) barred(cause Cause, about []string) *Reason {
	switch {
	case !m.MayRepair:
		return &Reason{State: NotOurs, Cause: cause, About: about}
	case m.Seen.Hold != "":
		return &Reason{State: LeftAlone, Verdict: m.Seen.Hold}
	}
	return nil
}

// restack comes before an agent: it may do, and else it names the conflict.
func (m *Member) restack(cause Cause) Step {
	if reason := m.barred(cause, nil); reason != nil {
		return wait(*reason)
	}
	if m.AtHead.RestackedOnto == m.Seen.Onto {
		return wait(Reason{State: NotRestacked})
	}
	return Step{Do: Restack, Reason: Reason{State: Settling}}
}

// repair applies the brakes.
func (m *Member) repair(repair Repair) Step {
	if reason := m.barred(repair.Cause, repair.About); reason != nil {
		return wait(*reason)
	}
	repair.Head = m.PR.Head
	var earlier Repair
	for _, r := range m.Repairs {
		if r.Cause == repair.Cause && r.Failure == repair.Failure && r.Outcome != Dropped {
			earlier = r
		}
	}
	stopped := Reason{State: Braked, Cause: repair.Cause, About: repair.About, Brake: m.Brake}
	switch {
	case m.Brake != "":
		return wait(stopped)
	case earlier.Outcome == NoChange && earlier.Head == repair.Head:
		return wait(Reason{State: NothingToChange, Cause: repair.Cause, About: repair.About})
	case earlier.Outcome == Failed:
		stopped.Brake = RepairFailed
	case earlier.Outcome != "":
		stopped.Brake = SameFailure
	case len(m.Repairs) >= m.Seen.MaxRepairs:
		stopped.Brake = TooMany
	case m.Seen.MaxTokens > 0 && m.Spent() >= m.Seen.MaxTokens:
		stopped.Brake = NoTokens
	case m.Refused != "":
		return wait(Reason{State: Refused, Detail: m.Refused})
	default:
		return Step{Do: StartRepair, Repair: repair, Reason: m.repairing(repair, len(m.Repairs)+1)}
	}
	return Step{Do: PullBrake, Reason: stopped}
}

// onReviews gives loose comments a moment, since a forge may publish a review in pieces.
func (c Chain) onReviews(m *Member) Step {
	repair := Repair{Cause: Review, Requests: m.Seen.Requests}
	for _, request := range repair.Requests {
		if !request.Objects && c.Now.Sub(request.At).Abs() < reviewWindow {
			return Step{Reason: Reason{State: Settling}, Until: request.At.Add(reviewWindow)}
		}
		repair.About = slicesx.AppendNew(repair.About, request.By.Login)
		repair.Failure += strings.Join(request.Keys, " ") + " "
	}
	return m.repair(repair)
}

func (c Chain) onFailures(m *Member) Step {
	seen, at := m.Seen, m.AtHead
	rerunning := func(check Check) bool {
		return c.Now.Sub(at.RedAt) < rerunLag && slices.ContainsFunc(at.Reruns, check.sameAttempt)
	}
	inherited := func(check Check) bool { return slices.Contains(at.Inherited, check.Name) }
	failed := slicesx.Filter(seen.Checks, Check.failed)
	own := slicesx.Filter(failed, func(check Check) bool {
		return check.OnBase == forge.Success || check.OnBase != forge.Failure && !inherited(check)
	})
	others := slicesx.Filter(seen.Checks, func(check Check) bool {
		return !check.Idle && (check.State == forge.Pending || check.failed() && check.OnBase == forge.Pending)
	})
	barred := m.barred(RedCheck, names(own))

	switch {
	case len(own) == 0:
		return wait(Reason{State: BaseFails, About: names(failed)})
	case barred != nil:
		return wait(*barred)
	case slices.ContainsFunc(own, inherited) && seen.Onto != at.InheritedFrom && seen.Fork != seen.Onto && at.RestackedOnto != seen.Onto:
		return m.restack(RedCheck) // the base has been mended
	case slices.ContainsFunc(own, rerunning):
		return Step{Reason: Reason{State: Rerunning, About: names(at.Reruns)}, Until: at.RedAt.Add(rerunLag)}
	case len(others) > 0 && c.Now.Sub(at.RedAt) < MaxCheckWait:
		return Step{Reason: Reason{State: AwaitsOthers, About: names(own), Checks: names(others)}, Until: at.RedAt.Add(MaxCheckWait)}
	case !at.Rerun && slices.ContainsFunc(own, func(check Check) bool { return check.Source != forge.FromOutside }):
		return Step{Do: Rerun, Failed: own, Reason: Reason{State: Rerunning, About: names(own)}}
	case m.Brake == "" && !slices.EqualFunc(own, at.FailureOf, Check.sameAttempt):
		return Step{Do: ReadFailure, Failed: own, Reason: Reason{State: Settling}}
	}
	return m.repair(Repair{Cause: RedCheck, About: names(own), Failure: at.Failure})
}

// towardsMerge leaves a required check that has not begun to the landing, which can start it.
func (c Chain) towardsMerge(m *Member) Step {
	seen := m.Seen
	reason := Reason{State: Waiting, Objectors: seen.Objectors, Changes: seen.ChangesRequested, Approvals: seen.MissingApprovals, Draft: seen.Draft,
		Unapproved: !m.Approved(), Red: names(slicesx.Filter(seen.Checks, func(check Check) bool { return check.State == forge.Failure }))}
	reason.Lapsed = slicesx.Map(m.lapsed(), func(a *Approval) string { return a.By.Login })
	if m.Parent != nil {
		reason.Other = m.Parent.PR.Link
	}
	unmet := reason.awaitsReview() || reason.Draft || reason.Red != nil || reason.Other != ""
	reason.Checks = names(slicesx.Filter(seen.Checks, func(check Check) bool { return check.State == forge.Pending && (unmet || check.Source != "") }))

	switch {
	case seen.Queued && m.ActiveLanding == nil:
		return wait(Reason{State: LeftAlone, Verdict: graph.Queued})
	case m.Land != nil && c.Trunk != m.Trunk:
		return wait(Reason{State: Retargeted, Other: c.Trunk})
	case unmet || reason.Checks != nil && m.ActiveLanding == nil:
		return wait(reason)
	case m.Land == nil:
		return wait(Reason{State: Ready})
	case m.ActiveLanding != nil:
		return Step{MayMerge: true, Reason: Reason{State: Landing, Detail: m.ActiveLanding.Wait.Text()}}
	case m.Halt.holds(seen):
		return wait(Reason{State: Refused, Detail: m.Halt.Why})
	case m.Refused != "":
		return wait(Reason{State: Refused, Detail: m.Refused})
	}
	return Step{Do: Land, Reason: Reason{State: Landing}}
}
