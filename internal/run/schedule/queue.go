package schedule

import (
	"context"
	"errors"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Queue gives a job to the first run of each branch, if it has none.
func (s *Runs) Queue(ctx context.Context) error {
	if due, err := s.Lease.AnyRunLacksJob(ctx); !due {
		return err
	}
	return s.each(ctx, func(r *run.Run, at place) error {
		for r.State == run.Active && r.Job == "" && at.ahead == 0 {
			stop, err := s.queue(ctx, r)
			if errors.Is(err, errNotYet) {
				return s.refuseIfDeleted(ctx, r, nil) // nothing was missing
			}
			err = s.refuseIfDeleted(ctx, r, err)
			if refusal.Is(err) {
				stop, err = &job.Stop{Cause: run.CannotGoOn, Detail: render.Refusal(err)}, nil
			}
			if stop != nil && err == nil {
				err = s.stop(ctx, r, stop)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Runs) queue(ctx context.Context, r *run.Run) (*job.Stop, error) {
	if r.Unopened() {
		if stop, err := s.findParent(ctx, r); stop != nil || err != nil {
			return stop, err
		}
	}
	head, snapshot, err := s.startOf(ctx, r)
	if err != nil {
		return nil, err
	}
	spent, err := s.spentBeside(ctx, r)
	if err != nil {
		return nil, err
	}
	if stop, err := s.overBudget(ctx, r, spent, snapshot.Config.Run.MaxTokens); stop != nil || err != nil {
		return stop, err
	}
	in := kinds.Input{Git: s.Repo.Mirror, Config: snapshot.Config, By: s.Repo.By, Run: r, Spent: spent, Pulls: s.livePulls(r.Pull, spec.FolderAt(r.Request.Spec)),
		RepoName: s.Lease.Repo.CacheName()}
	in.Comments, err = briefing.Comments(ctx, s.Forge.Comments, r.Conversation(), snapshot.Config.Run.TrustedBots)
	if err != nil {
		return nil, s.asMissing(ctx, r.Conversation(), err)
	}
	publisher, err := s.publisher(ctx, r)
	if err != nil {
		return nil, err
	}
	in.Site = s.site()
	onto, err := s.onto(ctx, r, head)
	if err != nil {
		return nil, err
	}
	in.Work, err = publisher.Resume(ctx, r, onto, snapshot.Heads)
	if err != nil {
		return nil, err
	}
	j, err := publisher.NextJob(ctx, in)
	if err != nil {
		return nil, err
	}
	if j == nil {
		r.PassOver(head)
		return nil, s.Lease.SaveRun(ctx, r)
	}
	j.Warmup = kinds.Warmup(snapshot.Heads[snapshot.Default], snapshot.Config.Run)
	if err := s.Repo.Mirror.SetRefs(ctx, map[string]string{j.Ref: j.Start}); err != nil {
		return nil, err
	}
	return nil, s.Lease.QueueJob(ctx, r, *j, snapshot.Config.Run.Labels)
}

// startOf returns the head of a run's branch, or of the one that it will be made from.
func (s *Runs) startOf(ctx context.Context, r *run.Run) (string, *repository.Snapshot, error) {
	if r.Unopened() {
		g, err := s.groundOf(ctx, r)
		return g.Head, g.Snapshot, err
	}
	pull, err := s.readPull(ctx, r.Pull.Number)
	if err != nil {
		return "", nil, err
	}
	r.Pull = pull
	head, snapshot, err := s.Head(ctx, r.Pull)
	if err == nil {
		err = s.Repo.CheckBranch(ctx, forge.ForAgentWork, pull.Branch, false)
	}
	return head, snapshot, err
}

// spentBeside counts the tokens of the other layers of a run's stack.
func (s *Runs) spentBeside(ctx context.Context, r *run.Run) (spent int64, err error) {
	if r.Layer == nil {
		return 0, nil
	}
	layers, err := s.stackOf(ctx, r)
	for _, other := range layers {
		if other != r {
			spent += other.Usage.Tokens
		}
	}
	return spent, err
}

func (s *Runs) overBudget(ctx context.Context, r *run.Run, spentBeside, maxTokens int64) (*job.Stop, error) {
	if maxTokens > 0 && spentBeside+r.Usage.Tokens >= maxTokens {
		r.Limits.Tokens = maxTokens
		return &job.Stop{Cause: job.TokenLimit}, nil
	}
	spent, err := s.Lease.TokensToday(ctx)
	if s.Policy.DailyTokens > 0 && spent >= s.Policy.DailyTokens {
		return &job.Stop{Cause: run.DailyCap}, err
	}
	return nil, err
}
