package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Advance takes each landing one step on, and brings its comment up to date.
// A pass merges at most one pull request of each, so that commands get a turn in between.
func (s *Landings) Advance(ctx context.Context) error {
	landings, err := s.Ledger.OpenLandings(ctx)
	if len(landings) == 0 {
		return err
	}
	errs := []error{s.deferRestacks(ctx, landings)}
	for _, l := range landings {
		var err error
		if l.Active() {
			err = s.advance(ctx, l)
		}
		if !l.Active() {
			err = s.finish(ctx, l, landings)
		}
		err = errors.Join(err, s.report(ctx, l, err))
		if err != nil {
			errs = append(errs, fmt.Errorf("landing %s: %w", l.ID, err))
		}
	}
	return errors.Join(errs...)
}

// report stores a landing and writes its comment. Only then can it be closed.
func (s *Landings) report(ctx context.Context, l *Landing, trouble error) error {
	if err := s.Ledger.SaveLanding(ctx, l); err != nil {
		return err
	}
	if !l.Watched {
		if err := s.Chains.Board.PutAtStage(ctx, l.Order.Conversation, s.Key(l.ID), comment.StageOf(l.Active()), progress(l, trouble)); err != nil {
			return err
		}
	}
	if trouble == nil && !l.Active() {
		l.ClosedAt = time.Now().UTC()
		return s.Ledger.SaveLanding(ctx, l)
	}
	return nil
}

func (s *Landings) advance(ctx context.Context, l *Landing) error {
	if err := s.Chains.ObserveOnce(ctx, s.Ledger.WakeAgain); err != nil {
		l.Stop = l.Overdue(time.Now())
		return err
	}
	if err := s.followRebases(ctx, l); err != nil {
		return err
	}
	prs := s.Chains.Graph
	l.Stop = l.Follow(prs, s.Chains.Snapshot.Default, time.Now().UTC())
	if !l.Active() {
		return nil
	}
	if next := prs[l.Next().Number]; next.Verdict == graph.Native && !next.Recheck {
		return s.awaitRebase(ctx, l)
	}
	restacked, stop := l.Restacked(prs)
	l.Stop = cmp.Or(stop, l.Overdue(time.Now()))
	if l.Stop != nil {
		return nil
	}
	if !restacked && prs[l.Next().Number].Verdict == graph.Behind {
		return s.requestRestack(ctx, l, graph.DropParent) // a stale checkout has brought a merged parent's commits back
	} else if !restacked {
		return s.requestRestack(ctx, l, graph.NotDue)
	}
	err := s.act(forge.OneDecision(ctx), l)
	if forge.Refused(err) {
		l.Stop = &Stop{Cause: Refused, Link: l.Next().Link, Detail: err.Error()}
	}
	return err
}

func (s *Landings) act(ctx context.Context, l *Landing) error {
	if l.Baseline == nil {
		if _, err := s.readBaseline(ctx, l); err != nil {
			return err
		}
	}
	facts, err := s.facts(ctx, l)
	if err != nil {
		return err
	}
	l.Observe(facts)
	decision := l.Judge(facts)
	switch {
	case decision.Stop != nil:
		l.Stop = decision.Stop
		if l.Stop.Cause == RedCheck || l.Stop.Cause == Unchecked {
			l.Stop.Seen = DigestChecks(facts.Readiness)
		}
		return nil
	case decision.Wait != nil:
		return s.wait(ctx, l, *decision.Wait)
	case decision.Action == CatchUp && s.Chains.Graph[l.Next().Number].NativeStack:
		return s.awaitRebase(ctx, l)
	case decision.Action != 0:
		return s.perform(ctx, l, decision.Action)
	}
	l.Next().Basis = decision.Basis
	return s.merge(ctx, l)
}

// requestRestack has the next pass restack the next step.
func (s *Landings) requestRestack(ctx context.Context, l *Landing, due graph.Due) error {
	p := s.Chains.Graph[l.Next().Number]
	p.Owe(due)
	p.Recheck = true
	return errors.Join(s.Chains.Save(ctx), s.wait(ctx, l, Wait{For: ForRestack}))
}

func (s *Landings) wait(ctx context.Context, l *Landing, wait Wait) error {
	now := time.Now().UTC()
	l.Await(wait, now)
	next := l.NextLook(now)
	if quiet := s.Forge.QuietUntil(); quiet.After(next) {
		next = quiet
	}
	return s.Ledger.WakeBy(ctx, next)
}

// blockedBy returns what people have begun that comes before the next merge, or "".
func (s *Landings) blockedBy(ctx context.Context, l *Landing) (Awaited, error) {
	if l.Watched && !s.MayMerge(l.Next().Number, l.Next().Head) {
		return ForWatch, nil
	}
	if running, err := s.HasRun(ctx, l.Next().Number); running || err != nil {
		return ForRun, err
	}
	if waits, err := s.CommandWaits(ctx, l); waits || err != nil {
		return ForCommand, err // it may be a cancel
	}
	return "", nil
}

func (s *Landings) merge(ctx context.Context, l *Landing) (err error) {
	l.Stop, err = s.checkAllowed(ctx, l)
	if l.Stop != nil || err != nil {
		return err
	}
	if first, err := s.blockedBy(ctx, l); err != nil {
		return err
	} else if first != "" {
		return s.wait(ctx, l, Wait{For: first})
	}
	step := l.Next()
	again := step.Asked
	step.Asked, s.Chains.Graph[step.Number].Recheck = true, true
	if err := errors.Join(s.Chains.Save(ctx), s.Ledger.SaveLanding(ctx, l)); err != nil {
		return err
	}
	step.Queued, err = s.askToMerge(ctx, l)
	step.Asked = !forge.Refused(err)
	switch {
	case errors.Is(err, forge.ErrNotReady), errors.Is(err, forge.ErrHeadMoved):
		return s.wait(ctx, l, Wait{For: ForForge, Other: err.Error()})
	case err != nil:
		return err
	case step.Queued:
		return s.wait(ctx, l, Wait{For: ForQueue})
	case again || step.request() != "":
		return s.wait(ctx, l, Wait{For: ForMerge})
	}
	zerolog.Ctx(ctx).Info().Int("pr", step.Number).Str("head", step.Head).Str("for", l.Order.Author.Login).Msg("Merged a pull request")
	l.Await(Wait{For: ForMerge}, time.Now().UTC())
	return s.Ledger.WakeAgain(ctx)
}

// finish takes back what a landing has put in the queue, and has the next pass restack what it had put off.
func (s *Landings) finish(ctx context.Context, l *Landing, all []*Landing) error {
	if err := errors.Join(s.Ledger.SaveLanding(ctx, l), s.deferRestacks(ctx, all), s.dequeue(ctx, l)); err != nil {
		return err
	}
	if err := s.Chains.ObserveOnce(ctx, s.Ledger.WakeAgain); err != nil {
		return err
	}
	l.Follow(s.Chains.Graph, s.Chains.Snapshot.Default, time.Now().UTC()) // a merge may have got in before the stop
	return nil
}

func (s *Landings) dequeue(ctx context.Context, l *Landing) error {
	step := l.Next()
	if step == nil || !step.Asked {
		return nil
	}
	err := s.Forge.Dequeue(ctx, step.Number)
	if errors.Is(err, forge.ErrNotFound) {
		if err := s.Chains.ObserveOnce(ctx, s.Ledger.WakeAgain); err != nil {
			return err
		}
		if p := s.Chains.Graph[step.Number]; p == nil || !p.IsOpen() { // it was deleted, and is in no queue
			return nil
		}
	}
	l.StillQueued = forge.Refused(err) && step.Queued
	if forge.Refused(err) {
		return nil
	}
	return err
}
