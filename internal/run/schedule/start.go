package schedule

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/run/publish"
	"github.com/agentharness/agent-harness/internal/spec"
)

// starter gives a run its next job, or ends it if it can have none.
type starter struct {
	scope
	pulls       pullLookup
	branches    Branches
	specs       Specs
	site        kinds.Site
	reader      briefing.Reader
	author      Author
	dailyTokens int64
}

// start goes on past the phases that have nothing left to do.
func (s starter) start(ctx context.Context, r *run.Run, ahead int) error {
	for run.Next(r, run.Facts{Ahead: ahead}).Action == run.StartJob {
		step, err := s.try(ctx, r)
		err = s.pulls.refuseIfDeleted(ctx, r, err)
		if refusal.Is(err) {
			err = s.halt(ctx, r, publish.Refused(err))
		} else if err == nil && step.Action == run.Halt {
			err = s.halt(ctx, r, step.Stop)
		}
		if err != nil || step.Action == run.Wait {
			return err
		}
	}
	return nil
}

// try gathers the facts, cheapest first, and queues a job unless one of them calls for another step.
func (s starter) try(ctx context.Context, r *run.Run) (run.Step, error) {
	facts, parents, err := s.stackFacts(ctx, r)
	if err != nil {
		return run.Step{}, err
	} else if run.Next(r, facts).Action != run.StartJob {
		return next(ctx, r, facts), nil
	}
	head, snapshot, err := s.startOf(ctx, r, parents)
	if err != nil {
		return run.Step{}, err
	}
	today, err := s.lease.TokensToday(ctx)
	if err != nil {
		return run.Step{}, err
	}
	facts.MaxTokens, facts.DailyCapReached = snapshot.Config.Run.MaxTokens, s.dailyTokens > 0 && today >= s.dailyTokens
	step := next(ctx, r, facts)
	if step.Action == run.StartJob {
		return step, s.queue(ctx, r, head, snapshot, facts.SpentBeside)
	} else if step.Stop.Cause == job.TokenLimit {
		r.Limits.Tokens = facts.MaxTokens
	}
	return step, nil
}

// stackFacts also returns the pull requests that have the work of the layers below a run.
func (s starter) stackFacts(ctx context.Context, r *run.Run) (facts run.Facts, parents []int, err error) {
	if repair := r.Request.Repair; repair != nil {
		facts.SpentBeside = repair.Spent
	}
	if r.Layer == nil {
		return facts, nil, nil
	}
	runs, err := s.lease.RunsOf(ctx, r.Conversation())
	for _, other := range runs {
		if other.Layer != nil && other.Layer.Stack == r.Layer.Stack && other.ID != r.ID {
			facts.SpentBeside += other.Usage.Tokens
		}
	}
	if err != nil || !r.Unopened() {
		return facts, nil, err
	}
	for _, id := range r.Layer.Below {
		below := run.Latest(runs, id)
		facts.Below = append(facts.Below, below)
		parents = slicesx.AppendNew(parents, below.PullWithWork())
	}
	if len(parents) > 1 && run.Next(r, facts).Action == run.StartJob {
		facts.Unmerged, err = s.anyUnmerged(ctx, parents)
	}
	return facts, parents, err
}

// anyUnmerged asks the forge only about pull requests that ended too long ago to be remembered.
func (s starter) anyUnmerged(ctx context.Context, numbers []int) (unmerged bool, err error) {
	for _, number := range numbers {
		p := s.chains.Graph[number]
		if number == 0 {
			continue
		} else if p == nil {
			pull, err := s.pulls.read(ctx, number)
			if err != nil {
				return false, err
			}
			p = &graph.PR{Pull: pull}
		}
		if p.IsOpen() {
			unmerged = true
		} else if p.State == forge.Closed {
			return false, refuseEnded(p)
		}
	}
	return unmerged, nil
}

// startOf returns the head of a run's branch, or of the one that it will be made from.
func (s starter) startOf(ctx context.Context, r *run.Run, parents []int) (string, *repository.Snapshot, error) {
	if r.Unopened() {
		if parents != nil {
			r.Layer.On = slices.Max(parents)
		}
		base, err := s.branches.aim(ctx, r)
		return base.Head, base.Snapshot, err
	}
	if r.Conversation().IsIssue() && r.ReadOnly {
		return s.branches.HeadToRead(ctx, forge.Pull{})
	}
	pull, err := s.pulls.read(ctx, r.Pull.Number)
	if err != nil {
		return "", nil, err
	}
	r.Pull = pull
	if r.ReadOnly {
		return s.branches.HeadToRead(ctx, pull)
	}
	head, snapshot, err := s.branches.Head(ctx, r.Pull)
	if err == nil {
		err = s.repo.CheckBranch(ctx, forge.ForAgentWork, pull.Branch, false)
	}
	return head, snapshot, err
}

func (s starter) queue(ctx context.Context, r *run.Run, head string, snapshot *repository.Snapshot, spentBeside int64) error {
	settings := snapshot.Config.Run
	source := briefing.Source{Forge: s.reader, Bots: settings.TrustedBots, Runs: s.runsAbout}
	facts, err := source.Gather(ctx, s.specs.openPulls(r.Pull, spec.FolderAt(r.Request.Spec)), r.Pull.Conversation(), r.Conversation())
	if err != nil {
		return s.pulls.asMissing(ctx, r.Conversation(), err)
	}
	publisher, err := s.specs.publisher(ctx, r)
	if err != nil {
		return err
	}
	start, err := onto(ctx, s.site, r, head)
	if err != nil {
		return err
	}
	in := kinds.Input{Run: r, RepoName: s.lease.Repo.CacheName(), Site: s.site, Spent: spentBeside, Facts: facts, Head: head, BaseHead: snapshot.Heads[r.Pull.Base]}
	if r.Unopened() {
		in.Template = readTemplate(ctx, s.repo, snapshot, s.author.TemplatePlaces())
	}
	j, err := publisher.NextJob(ctx, start, snapshot.Heads, in)
	if err != nil {
		return err
	} else if j == nil {
		return s.lease.SaveRun(ctx, r)
	}
	j.Trunk = snapshot.Heads[snapshot.Default]
	j.Warmup = kinds.Warmup(j.Trunk, settings)
	return s.lease.QueueJob(ctx, r, *j, settings.Labels)
}

// runsAbout lists the runs that were asked for in a conversation, or have opened it. The latter ended after it was opened.
func (s starter) runsAbout(ctx context.Context, in forge.Conversation) ([]*run.Run, error) {
	p := s.chains.Graph[in.Pull]
	if p == nil || p.Askers == nil {
		return s.lease.RunsOf(ctx, in)
	}
	runs, err := s.lease.RunsSince(ctx, p.CreatedAt.Add(-clockSkew))
	return slices.DeleteFunc(runs, func(r *run.Run) bool { return !r.Concerns(in) }), err
}

// halt ends a run that is between jobs, and keeps the work that it was to go on from.
func (s starter) halt(ctx context.Context, r *run.Run, stop *job.Stop) error {
	if work := r.Halt(stop); work != nil {
		publisher, err := s.specs.publisher(ctx, r)
		if err == nil {
			err = publisher.Stop(ctx, r, *work, stop)
		}
		if err != nil {
			return err
		}
	}
	return s.lease.SaveRun(ctx, r)
}
