package schedule

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/store"
)

// keepTimeout is how long the push of kept work is tried, before that stays on the server.
const keepTimeout = 10 * time.Minute

// reporter tells people how a run stands, in its comment and its check.
type reporter struct {
	scope
	forge    Reporter
	site     kinds.Site
	kept     keptWork
	notes    notes
	missions Missions
	// address is the server's public one. The rest are Runs.Ended, Runs.delays and Runs.AtWork.
	address string
	ended   func(*run.Run)
	delays  map[string]error
	atWork  *bool
}

func (p reporter) report(ctx context.Context, r *run.Run, at place) error {
	ended := run.Next(r, run.Facts{}).Action == run.Report
	switch {
	case r.Layer != nil && ended:
		return p.reportLayerEnd(ctx, r, at.lastOfStack)
	case ended:
		return p.reportEnd(ctx, r)
	case at.lastOfStack:
		return p.reportStack(ctx, r)
	case r.Layer != nil:
		return nil // the last open layer of a stack writes its comment
	}
	return p.atPace(ctx, r.CreatedAt, r.ShownAt, func() error { return p.reportProgress(ctx, r, at.ahead) })
}

func (p reporter) finalComment(r *run.Run, delay error) string {
	return render.Run(r, render.RunStatus{Wording: kinds.Of(r).Wording, Site: p.address, Delay: delay})
}

func (p reporter) status(ctx context.Context, r *run.Run, ahead int) (render.RunStatus, error) {
	status := render.RunStatus{Wording: kinds.Of(r).Wording, Site: p.address, Delay: p.delays[r.ID]}
	if r.Job == "" {
		status.RunsAhead = ahead
		return status, nil
	}
	j, err := p.lease.Job(ctx, r.Job)
	if err != nil {
		return status, err
	}
	status.Running, status.JobsAhead, status.Labels, status.Progress = j.State != store.Queued, j.Ahead, j.Labels, j.Progress
	status.ShortOfDisk, err = p.lease.WaitsForDisk(ctx, j)
	return status, err
}

func (p reporter) reportProgress(ctx context.Context, r *run.Run, ahead int) error {
	status, err := p.status(ctx, r, ahead)
	if err != nil {
		return err
	}
	text := render.Run(r, status)
	if err := p.site.Board.PutAtStage(ctx, r.Conversation(), ReplyKey(r.ID), comment.UnderWay, text); err != nil {
		return err
	}
	r.ShownAt = time.Now()
	if r.ReadOnly { // its check would take the place of a verdict
		return p.lease.SaveRun(ctx, r)
	}
	isNew := !slices.Contains(r.CheckCommits, r.Pull.Head)
	if isNew {
		r.CheckCommits = append(r.CheckCommits, r.Pull.Head)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(r.Pull.Head+text)))
	if err := p.lease.SaveRun(ctx, r); err != nil || digest == r.CheckDigest {
		return err
	}
	check := render.RunCheck(r, r.Pull.Head, text)
	check.OnlySummary = !isNew && r.CheckDigest != ""
	if err := ignorePermanent(ctx, r, p.forge.SetCheck(ctx, check)); err != nil {
		return err
	}
	r.CheckDigest = digest
	return p.lease.SaveRun(ctx, r)
}

// finishRun does what is owed between a run's end and its last comment.
func (p reporter) finishRun(ctx context.Context, r *run.Run) error {
	if err := p.kept.push(ctx, r); err != nil {
		if p.lease.Repo.Failures == 0 || time.Since(r.EndedAt) < keepTimeout {
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Str("run", r.ID).Msg("The kept work cannot be pushed, and stays on the server")
	}
	if finish := kinds.Of(r).Finish; finish != nil {
		if err := finish(ctx, p.site, r); err != nil {
			return err
		}
	}
	if err := p.notifyOwners(ctx, r); err != nil {
		return err
	}
	if err := p.postQuestion(ctx, r); err != nil {
		return err
	}
	return p.missions.readyAfter(ctx, r)
}

// postQuestion is for work that was handed over, whose asker is not watching a checklist.
func (p reporter) postQuestion(ctx context.Context, r *run.Run) error {
	in, key := r.Conversation(), "question-"+r.ID
	if !r.HasQuestion() || r.ReadOnly || !kinds.Of(r).PostsQuestion && !in.IsIssue() {
		return nil
	}
	if err := p.site.Board.RouteToThread(ctx, key, forge.Comment{Conversation: in, Thread: r.InThread}); err != nil {
		return err
	}
	return p.site.Board.Put(ctx, in, key, render.AgentAsks(r))
}

func (p reporter) reportEnd(ctx context.Context, r *run.Run) error {
	delay := p.finishRun(ctx, r)
	if delay != nil && p.lease.Repo.Failures == 0 {
		return delay
	}
	text := p.finalComment(r, delay)
	if err := errors.Join(delay, p.site.Board.Put(ctx, r.Conversation(), ReplyKey(r.ID), text)); err != nil {
		return err
	}
	if r.CheckCommits != nil || r.State == run.Done && !r.ReadOnly {
		r.CheckCommits = slicesx.AppendNew(r.CheckCommits, r.Pull.Head)
	}
	for _, commit := range r.CheckCommits {
		if err := p.setCheck(ctx, r, commit, text); err != nil {
			return err
		}
	}
	return p.markReported(ctx, r)
}

func (p reporter) markReported(ctx context.Context, r *run.Run) error {
	if r.Kept == nil || r.Kept.Branch != "" {
		if err := p.repo.PinRefs(ctx, map[string]string{r.Ref(): ""}); err != nil {
			return err
		}
	}
	if r.Request.Absorb != nil {
		if err := p.repo.PinRefs(ctx, map[string]string{r.CheckRef(): ""}); err != nil {
			return err
		}
	}
	zerolog.Ctx(ctx).Info().Str("run", r.ID).Str("state", string(r.State)).Int64("tokens", r.Usage.Tokens).Msg("A run ended")
	r.Reported = true
	if err := p.lease.SaveRun(ctx, r); err != nil {
		return err
	}
	p.ended(r)
	return nil
}

// setCheck is a courtesy: without the permission for it, the comment still says all.
func (p reporter) setCheck(ctx context.Context, r *run.Run, commit, text string) error {
	return ignorePermanent(ctx, r, p.forge.SetCheck(ctx, render.RunCheck(r, commit, text)))
}

// decideLinks notes who can read the comments of new runs, and so their links. A forge
// that does not say holds nothing up: until it does, those links open only a summary.
func (p reporter) decideLinks(ctx context.Context) error {
	if due, err := p.lease.AnyLinkUndecided(ctx); !due {
		return err
	}
	info, err := p.forge.Info(ctx)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Cannot tell whether the repository is private")
		return nil
	}
	return p.lease.DecideLinks(ctx, info.Private)
}

// ignorePermanent lets go of a write that the forge will never take.
func ignorePermanent(ctx context.Context, r *run.Run, err error) error {
	if forge.Permanent(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Str("run", r.ID).Msg("The forge refused a change that the run can do without")
		return nil
	}
	return err
}
