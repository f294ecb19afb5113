package land

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Facts are what is known of the next step, once it is restacked.
type Facts struct {
	forge.Readiness
	Files
	Pushes
	// Askers are the users whose approvals do not count.
	Askers []forge.User
	// Unfollowed are the gaps that AddFollowers has found.
	Unfollowed []Gap
	// HoldsTrunk is set if its head holds the trunk's.
	HoldsTrunk bool
	// MayPush is set if the bot may give it a new head.
	MayPush bool
	Now     time.Time
}

// Discounted lists the users whose approvals of a pull request do not count towards a rule.
func Discounted(p *graph.PR, settings config.Land) []forge.User {
	if settings.AskerMayApprove {
		return nil
	}
	return p.Askers
}

// Decision has one of Wait, Stop and Action. With none, the next step is to be merged on Basis.
type Decision struct {
	Wait   *Wait
	Stop   *Stop
	Action Action
	Basis  Basis
}

func waitFor(what Awaited) Decision { return Decision{Wait: &Wait{For: what}} }

// Judge decides what to do with the next step. Silence is not success: it is merged
// only once all of its checks have passed, and they leave out no CI that applies.
func (l *Landing) Judge(f Facts) Decision {
	s := l.Next()
	red := f.ChecksIn(forge.Failure)
	switch {
	case f.State != forge.Open || f.Head != s.Head || f.Base != l.Trunk:
		return waitFor(ForForge) // it lags, or the next look at the chain shows what changed
	case f.Queued:
		return waitFor(ForQueue)
	case s.Queued && l.Wait.For == ForQueueResult && f.Now.Sub(l.WaitAt) >= queueLag:
		return Decision{Stop: s.stop(LeftQueue, "")}
	case s.Queued:
		return waitFor(ForQueueResult)
	case len(red) > 0:
		return Decision{Stop: &Stop{Cause: RedCheck, Link: s.Link, Checks: red}}
	}
	wait, gaps := s.unmet(f.Readiness, f.Askers), l.Gaps(f)
	catchUp, start := l.needsCatchUp(f, wait != nil), l.start(f, gaps)
	switch {
	case catchUp && s.CatchUps >= MaxCatchUps:
		return Decision{Stop: s.stop(TrunkKeptMoving, "")}
	case catchUp:
		return Decision{Action: CatchUp}
	case start != 0:
		return Decision{Action: start}
	case wait != nil:
		return Decision{Wait: wait}
	case len(gaps) > 0 && l.mayYetClose(f, gaps):
		return Decision{Wait: &Wait{For: ForNewChecks, Checks: gapNames(gaps)}}
	case !f.Ready():
		return waitFor(ForForge)
	case len(gaps) > 0 && !l.NoChecks:
		return Decision{Stop: &Stop{Cause: Unchecked, Link: s.Link, Gaps: gaps}}
	case len(gaps) > 0:
		return Decision{Basis: OnOrder}
	case checkNames(f.Checks) == nil && f.hasCI():
		return Decision{Basis: NoneApplies}
	}
	return Decision{}
}

// hasCI reports whether the repository uses the forge's own.
func (f Facts) hasCI() bool {
	return f.CI == forge.CINoneApplies || f.CI == forge.CIUnstarted || len(f.OnTrunk)+len(f.OnHead) > 0
}

func gapNames(gaps []Gap) (names []string) {
	for _, gap := range gaps {
		if gap.Name != "" {
			names = append(names, gap.Name)
		}
	}
	return names
}

// unmet lists what people or CI have yet to do. Each check counts, required or not.
func (s *Step) unmet(r forge.Readiness, askers []forge.User) *Wait {
	wait := Wait{For: ForRules, Approvals: r.MissingWithout(askers), Changes: r.ChangesRequested, Draft: r.Draft}
	wait.NotAskers = wait.Approvals > 0 && len(askers) > 0
	pending := r.ChecksIn(forge.Pending)
	for _, check := range pending {
		wait.Checks, wait.Detail = append(wait.Checks, check.Name), cmp.Or(wait.Detail, check.Detail)
	}
	wait.runsOnly = len(pending) > 0 && !slices.ContainsFunc(pending, func(c forge.CheckResult) bool { return c.Source != forge.FromRun })
	present := checkNames(r.Checks)
	for _, run := range cmp.Or(r.Workflows, &forge.Workflows{}).Runs {
		present = append(present, run.Name) // a run that has passed is no check
	}
	for _, name := range s.Red {
		if !slices.Contains(present, name) {
			wait.Checks = append(wait.Checks, name)
		}
	}
	if wait.Checks != nil || wait.Approvals > 0 || wait.Changes || wait.Draft {
		return &wait
	}
	wait.Other = r.Blocked
	if wait.Other != "" && !r.Behind && !r.Conflicts {
		return &wait
	}
	return nil
}

// needsCatchUp is sparing, since each restack costs a run of CI and may cost the approvals.
func (l *Landing) needsCatchUp(f Facts, waitsAnyway bool) bool {
	s := l.Next()
	switch {
	case f.HoldsTrunk:
		return false
	case f.Conflicts:
		return true // it may be in progress files alone; if not, the restack says how to mend it
	case f.Behind:
		return s.CatchUps == 0 && !s.Rewritten || !waitsAnyway
	}
	return false
}
