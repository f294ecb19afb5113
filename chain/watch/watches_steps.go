package watch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/runner/profile"
)

// comparedBytes is how much of the end of a log tells two failures apart. Its start names the machine that it ran on.
const comparedBytes = 4 << 10

var commitID = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// take stores the intent of each step before it writes anywhere else.
func (s *Watches) take(ctx context.Context, step Step, k work) error {
	switch step.Do {
	case Look:
		return s.look(ctx, step.Watch)
	case Rerun:
		return s.rerun(ctx, step)
	case ReadFailure:
		return s.readFailure(ctx, step)
	case Restack:
		return s.restack(ctx, step)
	case StartRepair:
		return s.startRepair(ctx, step)
	case DropRepair:
		return s.Runs.Cancel(ctx, k.repairOf(step.Watch))
	case PullBrake:
		return s.pullBrake(ctx, step)
	case Land:
		return s.land(ctx, step)
	case Withdraw:
		return s.Landings.Withdraw(ctx, step.ActiveLanding)
	}
	return fmt.Errorf("cannot %s", step.Do)
}

func (s *Watches) rerun(ctx context.Context, step Step) error {
	w, at := step.Watch, &step.AtHead
	redAt := at.RedAt
	at.Rerun, at.Reruns, at.RedAt = true, step.Failed, s.Now()
	if err := s.Ledger.SaveWatches(ctx, w); err != nil {
		return err
	}
	started, err := s.Forge.RerunChecks(ctx, w.Pull, w.Seen.Head, names(step.Failed))
	if forge.Permanent(err) {
		zerolog.Ctx(ctx).Info().Err(err).Int("pr", w.Pull).Msg("The forge does not let the bot run a failed check again")
	} else if err != nil {
		return err
	}
	at.Reruns = slicesx.Filter(step.Failed, func(c Check) bool { return slices.Contains(started, c.Name) })
	if len(at.Reruns) == 0 {
		at.RedAt = redAt
	}
	return s.Ledger.SaveWatches(ctx, w)
}

func (s *Watches) readFailure(ctx context.Context, step Step) error {
	head := step.Seen.Head
	failed, err := s.Forge.FailedChecks(ctx, step.Pull, head)
	if err != nil {
		return err
	}
	output := names(step.Failed)
	for _, check := range failed {
		if slices.Contains(names(step.Failed), check.Name) {
			output = append(output, check.Summary, excerpt.LastLines(check.Log, comparedBytes))
		}
	}
	text := strings.ReplaceAll(commitID.ReplaceAllString(strings.Join(output, "\n"), ""), head[:min(len(head), 7)], "")
	step.AtHead.Failure, step.AtHead.FailureOf = excerpt.Fingerprint(text), step.Failed
	return s.Ledger.SaveWatches(ctx, step.Watch)
}

// restack leaves the work to the next pass.
func (s *Watches) restack(ctx context.Context, step Step) error {
	due := graph.FollowTrunk
	if step.Parent != nil {
		due = graph.FollowParent
	}
	step.PR.Owe(due)
	step.PR.Recheck = true
	if err := s.Branches.Save(ctx); err != nil {
		return err
	}
	step.AtHead.RestackedOnto = step.Seen.Onto
	return errors.Join(s.Ledger.SaveWatches(ctx, step.Watch), s.Ledger.WakeAgain(ctx))
}

func (s *Watches) startRepair(ctx context.Context, step Step) error {
	w, repair := step.Watch, step.Repair
	settings, err := s.Branches.Observe(ctx)
	if err != nil {
		return err
	}
	repair.ID = s.newID(w, "repair")
	scope := scopeOf(repair, w.Spent())
	kind, subject := kinds.Resolve, render.ResolveSubject(step.PR.Base)
	if repair.Cause != Conflict {
		kind, subject = kinds.Fix, render.FixSubject(len(scope.Checks), len(scope.Threads)+len(scope.Summaries))
	}
	r := kinds.New(repair.ID, kind, step.PR.Pull, run.Request{By: w.Asker(), Agent: profile.Name(settings.Agents.Default), Repair: scope})
	r.CreatedAt, r.Subject, r.Notice = s.Now().UTC(), subject, w.repairNotice(step.Reason)
	if kind == kinds.Fix {
		r.Request.Absorb, err = s.absorbers(ctx, step)
		if err != nil {
			return err
		}
	}

	w.Repairs = append(w.Repairs, repair)
	if err := s.Ledger.SaveWatches(ctx, w); err != nil {
		return err
	}
	err = s.Runs.Add(ctx, w.Asker(), r.CreatedAt, r)
	if refusal.Is(err) {
		w.Repairs, w.Refused = w.Repairs[:len(w.Repairs)-1], render.Refusal(err)
		return s.Ledger.SaveWatches(ctx, w)
	} else if err == nil {
		zerolog.Ctx(ctx).Info().Int("pr", w.Pull).Str("run", r.ID).Str("cause", string(repair.Cause)).Str("for", w.Asker().Login).Msg("Started a repair")
	}
	return err
}

// scopeOf gives the agent what the rules have picked, and nothing else that is held against the pull request.
func scopeOf(repair Repair, spent int64) *run.Repair {
	scope := &run.Repair{Head: repair.Head, Spent: spent}
	if repair.Cause == RedCheck {
		scope.Checks = repair.About
	}
	for _, request := range repair.Requests {
		scope.Threads = append(scope.Threads, request.Threads...)
		if request.Summary != "" || request.Threads == nil {
			scope.Summaries = append(scope.Summaries, run.Summary{By: request.By, Text: excerpt.Start(request.Summary, run.MaxSummaryBytes)})
		}
	}
	scope.Threads = slicesx.Union(scope.Threads)
	return scope
}

// absorbers lets a repair go to the pull requests below that a watch may repair, on the word of someone who can still write.
func (s *Watches) absorbers(ctx context.Context, step Step) (*run.Absorb, error) {
	absorb := &run.Absorb{By: step.Asker(), Only: []int{step.Pull}}
	for m := step.Parent; m != nil; m = m.Parent {
		if m.Watch == nil || !m.MayRepair || m.Seen.Queued {
			continue
		}
		if writes, err := s.canWrite(ctx, m.Asker()); err != nil {
			return nil, err
		} else if writes {
			absorb.Only = append(absorb.Only, m.Pull)
		}
	}
	if len(absorb.Only) == 1 {
		return nil, nil
	}
	return absorb, nil
}

// pullBrake comments first: the key makes that safe to repeat.
func (s *Watches) pullBrake(ctx context.Context, step Step) error {
	w := step.Watch
	if len(w.Repairs) > 0 {
		if err := s.Board.Put(ctx, step.PR.Conversation(), "watch-"+w.Repairs[len(w.Repairs)-1].ID, w.brakeComment(step.Reason)); err != nil {
			return err
		}
	}
	w.Brake = step.Reason.Brake
	return s.Ledger.SaveWatches(ctx, w)
}

func (s *Watches) land(ctx context.Context, step Step) error {
	w := step.Watch
	w.Landing = s.newID(w, "watch")
	related, err := s.In(ctx, step.PR.Conversation())
	if err != nil {
		return err
	}
	order := land.WatchOrder{ID: w.Landing, Order: w.Land.Comment, Pull: w.Pull, Checks: w.Checks,
		Related: slicesx.Map(related, func(p *graph.PR) int { return p.Number })}
	if err := s.Ledger.SaveWatches(ctx, w); err != nil {
		return err
	}
	l, err := s.Landings.BeginWatched(ctx, order)
	if err != nil || l.Stop == nil {
		return err
	}
	w.Landing, w.Refused = "", land.StopCause(l)
	return s.Ledger.SaveWatches(ctx, w)
}

// newID has the time in it, so that a database from a backup gives none twice.
func (s *Watches) newID(w *Watch, what string) string {
	return fmt.Sprintf("%d-%s-%s", w.Pull, what, strconv.FormatInt(s.Now().UnixMilli(), 36))
}
