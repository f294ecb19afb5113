package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
)

const (
	// stepsPerWatch is more than one pass can need. It only ends a loop that a fault would make.
	stepsPerWatch = 12
	// settleTime is how long the last reason is left up while a pull request is settling.
	settleTime = time.Minute
)

// work is the runs and landings that are under way, or whose end is yet to be told.
type work struct {
	runs     []*run.Run
	landings []*land.Landing
}

func (s *Watches) readWork(ctx context.Context) (w work, err error) {
	w.runs, err = s.Ledger.OpenRuns(ctx)
	if err == nil {
		w.landings, err = s.Ledger.OpenLandings(ctx)
	}
	return w, err
}

func (k work) repairOf(w *Watch) *run.Run {
	repair := w.Repairing()
	return slicesx.Find(k.runs, func(r *run.Run) bool { return repair != nil && r.ID == repair.ID })
}

func (k work) landingOf(w *Watch) *land.Landing {
	return slicesx.Find(k.landings, func(l *land.Landing) bool { return l.ID == w.Landing })
}

// Advance takes the steps that Next decides on, until all watches wait. One chain's failure does not hold up the others.
func (s *Watches) Advance(ctx context.Context) error {
	watches, err := s.load(ctx)
	if len(watches) == 0 {
		return err
	}
	if _, err := s.settle(ctx); err != nil {
		return err
	}
	work, err := s.readWork(ctx)
	if err != nil {
		return err
	}
	var errs []error
	failed, dropped := map[int]error{}, map[int]bool{}
	for range stepsPerWatch * len(watches) {
		step, found := s.decide(work, failed, dropped)
		if !found {
			return errors.Join(append(errs, s.scheduleNext(ctx, failed))...)
		}
		zerolog.Ctx(ctx).Debug().Int("pr", step.Pull).Str("step", string(step.Do)).Str("reason", string(step.Reason.State)).Msg("A watch's next step")
		err := s.take(ctx, step, work)
		dropped[step.Pull] = dropped[step.Pull] || step.Do == DropRepair
		if err == nil && step.Do != Look {
			work, err = s.readWork(ctx)
			if err != nil { // other chains would seem to have no run or landing
				clear(s.steps)
				return errors.Join(append(errs, err)...)
			}
		}
		if _, limited := errors.AsType[*forge.RateLimitError](err); limited || ctx.Err() != nil {
			clear(s.steps)
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			failed[step.Pull], errs = err, append(errs, fmt.Errorf("watch of %s: %w", step.PR.Link, err))
		}
	}
	clear(s.steps)
	return errors.Join(append(errs, errors.New("the watches do not come to rest"))...)
}

// decide returns the first step that is to be taken. Nothing is done, or merged, on the word of an earlier pass.
func (s *Watches) decide(k work, failed map[int]error, dropped map[int]bool) (Step, bool) {
	clear(s.steps)
	for _, root := range s.Branches.Graph().Trees() {
		c := s.chainOf(root, k, dropped)
		if slices.ContainsFunc(c.Members, func(m *Member) bool { return failed[m.PR.Number] != nil }) {
			continue
		}
		for _, step := range Next(c) {
			if needsLook := step.Do != "" && step.Do != DropRepair || step.ActiveLanding != nil; needsLook && !s.looked[step.Pull] {
				step.Do = Look
			}
			if step.Do != "" {
				return step, true
			}
			s.steps[step.Pull] = step
		}
	}
	return Step{}, false
}

func (s *Watches) chainOf(root *graph.Node, k work, dropped map[int]bool) Chain {
	c := Chain{Trunk: root.Onto, Now: s.Now()}
	members := map[*graph.Node]*Member{}
	for _, n := range root.Walk() {
		m := &Member{Watch: s.byPull[n.PR.Number], PR: n.PR, Parent: members[n.Parent]}
		m.Busy = slices.ContainsFunc(k.runs, func(r *run.Run) bool { return r.MayPushTo(n.PR.Number) })
		members[n], c.Members = m, append(c.Members, m)
		if m.Watch == nil {
			continue
		}
		if s.looked[m.Pull] && !c.Now.Before(m.LookAt) {
			m.LookAt = c.Now.Add(shortestPause) // a slow pass looks once all the same
		}
		if r := k.repairOf(m.Watch); r != nil {
			m.Droppable = r.State == run.Active && r.Pushing == nil && !dropped[m.Pull]
		}
		if l := k.landingOf(m.Watch); l != nil && l.Active() {
			m.ActiveLanding = l
		}
	}
	return c
}

// scheduleNext notes who is to be asked for a new review, and sets the time of the next pass.
func (s *Watches) scheduleNext(ctx context.Context, failed map[int]error) error {
	watches, err := s.load(ctx)
	errs := []error{err}
	var wakes []time.Time
	for _, w := range watches {
		step, decided := s.steps[w.Pull]
		changed := false
		switch {
		case failed[w.Pull] != nil:
			if w.Faults > 0 { // one failure is not worth telling
				s.steps[w.Pull] = Step{Member: &Member{Watch: w}, Reason: Reason{State: Delayed, Detail: render.Delayed("The watch", failed[w.Pull])}}
			}
			w.Faults, changed = w.Faults+1, true
		case decided:
			changed = w.Faults > 0
			if w.Land != nil && step.Reason.State == Waiting && step.PR.Verdict != graph.Behind && w.oweLapsed() {
				changed = true
			}
			w.Faults, wakes = 0, append(wakes, w.LookAt, step.Until)
		}
		if changed {
			errs = append(errs, s.Ledger.SaveWatches(ctx, w))
		}
	}
	wakes = slices.DeleteFunc(wakes, time.Time.IsZero)
	if len(wakes) > 0 {
		errs = append(errs, s.Ledger.WakeBy(ctx, slices.MinFunc(wakes, time.Time.Compare).Add(time.Millisecond)))
	}
	return errors.Join(errs...)
}

// MayMerge reports whether this pass has found that a watch's landing may merge a head.
func (s *Watches) MayMerge(pull int, head string) bool {
	step := s.steps[pull]
	return step.MayMerge && s.looked[pull] && step.Seen.Head == head
}

// settle takes in the repairs and landings that have ended, and ends the watches of pull requests that have. It reports whether there were any.
func (s *Watches) settle(ctx context.Context) (news bool, err error) {
	watches, err := s.load(ctx)
	if !slices.ContainsFunc(watches, func(w *Watch) bool { return w.Repairing() != nil || w.Landing != "" || w.Awaits != "" || s.hasEnded(w) }) {
		return false, err
	}
	work, err := s.readWork(ctx)
	if err != nil {
		return false, err
	}
	for _, w := range watches {
		if w.Repairing() != nil && work.repairOf(w) == nil {
			news, err = true, errors.Join(err, s.settleRepair(ctx, w))
		}
		if w.Awaits != "" && !slices.ContainsFunc(work.runs, func(r *run.Run) bool { return r.ID == w.Awaits && r.State == run.Active }) {
			news, err = true, errors.Join(err, s.settleAwaited(ctx, w))
		}
		if l := work.landingOf(w); w.Landing != "" && (l == nil || !l.Active()) {
			news, err = true, errors.Join(err, s.settleLanding(ctx, w))
		}
		if s.hasEnded(w) {
			news, err = true, errors.Join(err, s.end(ctx, w))
		}
	}
	return news, err
}

func (s *Watches) hasEnded(w *Watch) bool {
	p := s.Branches.Graph()[w.Pull]
	return p == nil || !p.IsOpen()
}

func (s *Watches) settleRepair(ctx context.Context, w *Watch) error {
	runs, err := s.Ledger.RunsOf(ctx, forge.Conversation{Pull: w.Pull})
	if err != nil {
		return err
	}
	r := work{runs: runs}.repairOf(w)
	if r == nil { // a crash came between storing the repair and its run
		w.Repairs = w.Repairs[:len(w.Repairs)-1]
		return s.Ledger.SaveWatches(ctx, w)
	}
	head := ""
	if p := s.Branches.Graph()[w.Pull]; p != nil {
		head = p.Head
	}
	repair, changed := w.Settle(r, head), []*Watch{w}
	delete(s.looked, w.Pull)
	if repair.Outcome == Pushed {
		w.NoteWork(r.Phases[0])
		for _, part := range r.Placement.Parts {
			if other := s.byPull[part.Pull]; other != nil && other != w {
				other.NoteWork(r.Phases[0])
				changed = append(changed, other)
			}
		}
	}
	if err := s.Ledger.SaveWatches(ctx, changed...); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Int("pr", w.Pull).Str("run", r.ID).Str("cause", string(repair.Cause)).Str("outcome", string(repair.Outcome)).Msg("A repair ended")
	s.Repaired(repair.Cause, repair.Outcome)
	return nil
}

func (s *Watches) settleAwaited(ctx context.Context, w *Watch) error {
	runs, err := s.Ledger.RunsOf(ctx, forge.Conversation{Pull: w.Pull})
	if err != nil {
		return err
	}
	if r := run.Latest(runs, w.Awaits); r != nil && r.Layer == nil {
		for _, phase := range r.Phases {
			w.NoteWork(phase)
		}
		if r.Stop != nil {
			w.Halt = &Halt{Why: stoppedShort(r.ID)}
		}
	}
	w.Awaits = ""
	return s.Ledger.SaveWatches(ctx, w)
}

func (s *Watches) settleLanding(ctx context.Context, w *Watch) (err error) {
	var recent work
	recent.landings, err = s.Ledger.RecentLandings(ctx)
	if err != nil {
		return err
	}
	if l := recent.landingOf(w); l != nil && l.Stop != nil && l.Next() != nil {
		switch l.Stop.Cause {
		case land.Unchecked, land.RedCheck, land.LeftQueue, land.TrunkKeptMoving, land.Refused:
			w.Halt, w.LookAt = &Halt{Head: l.Next().Head, Checks: l.Stop.Seen, Why: land.StopCause(l)}, time.Time{}
		case land.Withdrawn, land.TimedOut:
		default:
			w.Refused = land.StopCause(l)
		}
	}
	w.Landing = ""
	return s.Ledger.SaveWatches(ctx, w)
}

// Report comes last in a pass. It asks for reviews, and has the next pass write the chain comments whose reasons have changed.
func (s *Watches) Report(ctx context.Context) error {
	again, err := s.settle(ctx)
	if err != nil {
		return err
	}
	var errs []error
	changed := false
	for _, p := range s.Branches.Graph().All() {
		w, note := s.byPull[p.Number], p.Watch
		if step, decided := s.steps[p.Number]; w == nil {
			note = nil
		} else if decided && (note == nil || step.Reason.State != Settling || s.Now().Sub(w.ChangedAt) >= settleTime) {
			if step.Reason.State == Landing && step.ActiveLanding != nil {
				step.Reason.Detail = s.awaits(ctx, w, step.Reason.Detail)
			}
			note = w.note(step.Reason)
		}
		if note != p.Watch && (note == nil || p.Watch == nil || *note != *p.Watch) {
			p.Watch, p.Recheck, changed = note, p.Recheck || p.IsOpen(), true
		}
		if w != nil {
			errs = append(errs, s.askAgain(ctx, w))
		}
	}
	if changed {
		errs = append(errs, s.Branches.Save(ctx))
	}
	if changed || again {
		errs = append(errs, s.Ledger.WakeAgain(ctx))
	}
	return errors.Join(errs...)
}

// awaits has what a landing waits for after its step in this pass.
func (s *Watches) awaits(ctx context.Context, w *Watch, before string) string {
	landings, _ := s.Ledger.OpenLandings(ctx) // without them, the earlier words stand
	if l := (work{landings: landings}).landingOf(w); l != nil {
		return l.Wait.Text()
	}
	return before
}

// askAgain lets go of a request that the forge will not take, as one to the author is.
func (s *Watches) askAgain(ctx context.Context, w *Watch) error {
	for len(w.ToAskAgain) > 0 {
		err := s.Forge.RequestReviewAgain(ctx, w.Pull, w.ToAskAgain[0].Login)
		if forge.Permanent(err) {
			zerolog.Ctx(ctx).Info().Err(err).Int("pr", w.Pull).Msg("The forge does not take the request for a new review")
		} else if err != nil {
			return err
		}
		w.ToAskAgain = w.ToAskAgain[1:]
		if err := s.Ledger.SaveWatches(ctx, w); err != nil {
			return err
		}
	}
	return nil
}
